// A season's pages: the overview, each game's figures, and the list of episodes.

const LIST_ROWS = 100;

function problemsNotice(problems, what) {
  const list = el("ul");
  const more = showMore(list, problems, (problem) => el("li", problem), 5);
  return problems.length > 0 && notice(el("strong", `${counted(problems.length, "bundle")} ${what}`), list, more);
}

function seasonHeading(index, title) {
  const counts = Object.entries(index.statuses).map(([status, count]) => `${count.toLocaleString("en")} ${status}`);
  const total = Object.values(index.statuses).reduce((sum, count) => sum + count, 0);
  return [
    el(
      "div.heading",
      el("p.eyebrow", index.title),
      el("h1", title),
      el("p.quiet", [counted(total, "episode"), ...counts, `${index.rules} rules`].join(" · ")),
    ),
    problemsNotice(index.problems, "did not open"),
  ];
}

function readingPage(index) {
  const read = Object.values(index.statuses).reduce((sum, count) => sum + count, index.problems.length);
  const words = `Checking and scoring ${counted(index.unread, "more bundle")}…`;
  return [
    seasonHeading(index, "Standings"),
    el("label.card.reading", words, el("progress", { max: read + index.unread, value: read })),
    index.first.length > 0 &&
      figure("wide", "The first episodes", "", episodeTable(el("tbody", index.first.map(episodeRow)))),
  ];
}

function divisionFigures(division, whole) {
  return [
    el("div.figures", division.headline.map(drawFigure)),
    division.notes.length > 0 &&
      el(
        "ul.notes",
        division.notes.map((note) => el("li", note)),
      ),
    whole && el("div.figures", division.figures.map(drawFigure)),
  ];
}

function standingsPage(index, divisions, wanted) {
  if (!divisions.length) return [seasonHeading(index, "Standings"), el("p.quiet", "There is no episode to show yet.")];
  const chosen = divisions.length === 1 ? divisions[0] : divisions.find((division) => division.id === wanted);
  if (chosen) return [seasonHeading(index, `${chosen.title} standings`), divisionFigures(chosen, true)];
  return [
    seasonHeading(index, "Standings"),
    el("p.quiet", "Each game is ranked by itself. No score is blended with another game's."),
    divisions.map((division) =>
      el(
        "section",
        el("h2", division.title, el("a.aside", { href: address("", { game: division.id }) }, "All figures")),
        divisionFigures(division, false),
      ),
    ),
  ];
}

function isSelected(episode, query) {
  const fits = (key, value) => !query.has(key) || query.get(key) === value;
  const seated = episode.seats.some(
    ([role, entrant], at) =>
      fits("role", role) &&
      fits("entrant", entrant) &&
      (!query.has("opponent") || episode.seats.some((other, place) => place !== at && fits("opponent", other[1]))),
  );
  const words = [episode.id, episode.task, episode.status, ...episode.seats.map((seat) => seat[1])].join("\n");
  return (
    seated &&
    fits("game", episode.division) &&
    fits("task", episode.task) &&
    fits("condition", episode.condition) &&
    holdsAll(words, wordsOf(query.get("q") ?? ""))
  );
}

function episodeRow(episode) {
  const seats = episode.seats.map(([role, entrant, score, cost]) =>
    el("div.seat-line", el("span.quiet", role), el("span", entrant), el("span.strong", score), el("span.quiet", cost)),
  );
  const original = el("a", { href: address(`episode/${episode.copy_of}`) }, "another bundle");
  const copy = episode.copy_of && el("div.quiet.reason", "A copy of ", original, ", so it is counted once");
  return el(
    "tr",
    el("th", { scope: "row" }, el("a", { href: address(`episode/${episode.id}`) }, episode.task)),
    el("td", episode.game),
    el("td", seats),
    el("td", statusBadge(episode.status), episode.reason && el("div.quiet.reason", episode.reason), copy),
    el("td.quiet.number", dated(episode.created)),
  );
}

function episodeTable(body) {
  const head = el("thead", el("tr", headings(["Task", "Game", "Seats", "Status"]), headings(["Began"], "th.number")));
  return scrolling("Episodes", el("table.episodes", head, body));
}

function episodesPage(index, episodes, query) {
  const results = el("div.card");
  const chips = el("span.chips");
  function draw() {
    const chosen = episodes
      .filter((episode) => isSelected(episode, query))
      .reverse()
      .sort((a, b) => b.created.localeCompare(a.created));
    const body = el("tbody");
    const more = showMore(body, chosen, episodeRow, LIST_ROWS);
    const count = el("p.quiet", { role: "status" }, counted(chosen.length, "episode"));
    fill(results, count, episodeTable(body), more);
    const without = (key) => address("episodes", { ...Object.fromEntries(query), [key]: null });
    const filters = [...query].filter(([key]) => key !== "q");
    fill(
      chips,
      filters.map(([key, value]) =>
        el("a.chip", { href: without(key), title: "Remove this filter" }, `${key}: ${value} ✕`),
      ),
    );
  }
  function search(event) {
    query.set("q", event.target.value);
    rewriteAddress(address("episodes", Object.fromEntries(query)));
    draw();
  }
  draw();
  const label = "Search by task, entrant or status";
  const box = el("input", {
    id: "search",
    type: "search",
    value: query.get("q"),
    placeholder: label,
    "aria-label": label,
    oninput: search,
  });
  return [seasonHeading(index, "Episodes"), el("div.toolbar", box, chips), results];
}
