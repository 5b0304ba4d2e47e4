// The list of episodes, which every number of a season leads to.

const LIST_ROWS = 100;
const EPISODE_COLUMNS = [["Task"], ["Game"], ["Role", "Entrant", "Score", "Cost"], ["Status"], ["Start"]];
const FINDING_KEYS = ["section", "finding", "row", "column"];

// The places of the seats that the query is about.
function seatsAsked({ seats }, query) {
  const fits = (key, value) => !query.get(key) || query.get(key) === value;
  const opposed = (at) =>
    !query.get("opponent") || seats.some((other, place) => place !== at && fits("opponent", other[1]));
  return seats.flatMap(([role, entrant], at) =>
    fits("role", role) && fits("entrant", entrant) && opposed(at) ? at : [],
  );
}

function greatest(field) {
  return (episode, query) => {
    const values = seatsAsked(episode, query).flatMap((at) => episode[field][at] ?? []);
    return values.length ? Math.max(...values) : null;
  };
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
    el("td", episode.division.replace(/^\S+/, episode.game)),
    el("td", seats),
    el("td", statusBadge(episode.status), episode.reason && el("div.quiet.reason", episode.reason), copy),
    el("td.quiet", dated(episode.created)),
  );
}

// The filters that have no menu.
function filterChips(query, behind) {
  const chip = (words, keys) => {
    const link = el("a.chip", { title: "Remove this filter" }, `${words} ✕`);
    const aim = () => link.setAttribute("href", addressWith(Object.fromEntries(keys.map((key) => [key, null]))));
    link.addEventListener("click", aim);
    aim();
    return link;
  };
  const keys = ["role", "opponent", "condition"].filter((key) => query.get(key));
  return el(
    "div.chips",
    behind && chip(behind.words, FINDING_KEYS),
    keys.map((key) => chip(`${key}: ${query.get(key)}`, [key])),
    query.get("first") && chip(`among the first ${query.get("first")} episodes`, ["first"]),
  );
}

async function episodesPage(index, query) {
  const episodes = await load("episodes");
  const behind = query.has("finding") && behindFinding(await load(withInterval("findings")), query);
  const list = searchableList({
    noun: "episode",
    items: episodes.toReversed(),
    text: ({ id, task, division, condition, status, reason, seats, copy_of: copied }) =>
      [
        id,
        task,
        division,
        condition,
        status,
        reason,
        copied && "copy",
        ...seats.flatMap((seat) => seat.slice(0, 2)),
      ].join("\n"),
    columns: EPISODE_COLUMNS,
    orders: {
      start: (episode) => episode.created,
      task: (episode) => episode.task,
      game: (episode) => episode.division,
      entrant: (episode) => episode.seats.map((seat) => seat[1]).join(" "),
      score: greatest("scores"),
      cost: greatest("costs"),
      status: (episode) => episode.status,
    },
    usual: "-start",
    filters: {
      game: (episode) => [episode.division],
      task: (episode) => [episode.task],
      entrant: (episode) => episode.seats.map((seat) => seat[1]),
      status: (episode) => [episode.status, episode.counted ? "counted" : ""],
    },
    fits: (episode, asked) =>
      seatsAsked(episode, asked).length > 0 &&
      (!asked.get("condition") || asked.get("condition") === episode.condition) &&
      (!asked.get("first") || episode.place <= Number(asked.get("first"))) &&
      (!behind || behind.ids.has(episode.id)),
    drawRow: episodeRow,
    step: LIST_ROWS,
    extra: filterChips(query, behind),
  });
  const saving = later("episodes-files", (files) => saveButtons("Episodes", files, "Save all"));
  return [seasonHeading(index, "Episodes"), el("div.card", list, saving)];
}
