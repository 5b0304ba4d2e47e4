// A season's pages: the overview, and each game's figures.

// The reader's choice of what an interval means. It holds from page to page, and an address may name it.
let chosenInterval = null;

function withInterval(name) {
  const known = (wanted) => index.intervals.find(([each]) => each === wanted)?.[0];
  const [[usual]] = index.intervals;
  chosenInterval = known(currentQuery().get("interval")) ?? chosenInterval ?? usual;
  return chosenInterval === usual ? name : `${name}-${chosenInterval}`;
}

function intervalChoice() {
  const choice = ([name, label]) => {
    const onchange = () => {
      rewriteAddress(addressWith({ interval: name }));
      refresh();
    };
    const checked = name === chosenInterval;
    return el(
      "label",
      el("input", { id: `interval-${name}`, type: "radio", name: "interval", checked, onchange }),
      label,
    );
  };
  const meaning = index.intervals.find(([name]) => name === chosenInterval)[2];
  const attributes = { role: "radiogroup", "aria-label": "What an interval means" };
  const parts = [el("span", "90% intervals:"), index.intervals.map(choice), el("span.quiet", `They say ${meaning}.`)];
  return el("div.intervals", attributes, parts);
}

const notesList = (notes) =>
  notes.length > 0 &&
  el(
    "ul.notes",
    notes.map((note) => el("li", note)),
  );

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
      index.progress && el("p.strong", `Episodes: ${index.progress}`),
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
      figure("wide", "The first episodes", "", el("table.episodes", el("tbody", index.first.map(episodeRow)))),
  ];
}

function divisionFigures(division, whole) {
  return [
    el("div.figures", division.headline.map(drawFigure)),
    notesList(division.notes),
    whole && el("div.figures", division.figures.map(drawFigure)),
  ];
}

function standingsPage(index, divisions, wanted) {
  if (!divisions.length) return [seasonHeading(index, "Standings"), el("p.quiet", "There is no episode to show yet.")];
  const chosen = divisions.length === 1 ? divisions[0] : divisions.find((division) => division.id === wanted);
  if (chosen)
    return [seasonHeading(index, `${chosen.title} standings`), intervalChoice(), divisionFigures(chosen, true)];
  return [
    seasonHeading(index, "Standings"),
    intervalChoice(),
    el("p.quiet", "Each game, and each swept value, is ranked by itself. No score is blended with another's."),
    el("div.figures.swept", drawFigure({ kind: "later", document: withInterval("sweeps") })),
    divisions.map((division) =>
      el(
        "section",
        { "data-key": division.id },
        el("h2", division.title, el("a.aside", { href: address("", { game: division.id }) }, "All figures")),
        divisionFigures(division, false),
      ),
    ),
  ];
}
