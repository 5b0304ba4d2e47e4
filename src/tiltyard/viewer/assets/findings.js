// The report: for each set of episodes, its conditions, its findings, and the episodes that need a look.

const FINDING_ROWS = 40;
const REMARK_ROWS = 15;
// More columns than this do not fit across paper.
const MOST_PRINTED_COLUMNS = 7;

function intervalBar({ low, value, high, too_few: tooFew }) {
  return el(
    "span.interval",
    { "aria-hidden": "true" },
    low != null && !tooFew && el("span.range", { style: { left: percent(low), right: percent(1 - high) } }),
    el("span.dot", { style: { left: percent(value) } }),
  );
}

function findingCell(cell, column, opens) {
  if (!cell) return labelled("td.number.quiet", column.name, "–");
  const [, value, rest] = cell.text.match(/^(.*?)( \[.*| n=.*| \d+\/\d+.*)?$/s);
  const words = [el("span.strong", value), rest && el("span.quiet", rest)];
  const bar = column.unit === "share" && intervalBar(cell);
  return labelled("td.number.finding", column.name, opens ? episodesLink(opens, words) : words, bar);
}

function drawFinding(section, { id, title, note, keys, columns, rows }, files) {
  const opens = (labels, cell, column) =>
    section.episode_sets[cell?.episodes] && { section: section.title, finding: id, row: labels.join(", "), column };
  const drawRow = ({ labels, cells }) =>
    el(
      "tr",
      { "data-key": labels.join(", ") },
      labels.map((label) => el("th", { scope: "row" }, label)),
      cells.map((cell, at) => findingCell(cell, columns[at], opens(labels, cell, columns[at].name))),
    );
  const body = el("tbody");
  const more = showMore(body, rows, drawRow, FINDING_ROWS);
  const names = columns.map((column) => column.name);
  const head = el("thead", el("tr", headings(keys), headings(names, "th.number")));
  const many = keys.length + columns.length > MOST_PRINTED_COLUMNS ? ".many" : "";
  const table = scrolling(title, el(`table.findings.wrapping${many}`, head, body));
  return figure(
    columns.length > 2 ? "wide" : "half",
    title,
    note,
    table,
    more,
    saveButtons(`${title}, the table,`, files),
  );
}

// The episodes that one cell of the findings rests on, and the words for that cell.
function behindFinding({ sections }, query) {
  const { section, episodes } = sections.find((each) => each.section.title === query.get("section")) ?? {};
  for (const { id, title, columns, rows } of section?.findings ?? []) {
    const row = rows.find(({ labels }) => id === query.get("finding") && labels.join(", ") === query.get("row"));
    const cell = row?.cells[columns.findIndex(({ name }) => name === query.get("column"))];
    if (!cell) continue;
    const runs = (section.episode_sets[cell.episodes] ?? "").split(",").filter(Boolean);
    const pairs = runs
      .map((run) => run.split("-").map(Number))
      .flatMap((ends) => episodes.slice(ends[0], ends.at(-1) + 1));
    const words = `${title}, ${query.get("row")}, ${query.get("column")}: ${cell.text}`;
    return { ids: new Set(pairs.map(([, episode]) => episode)), words };
  }
  return { ids: new Set(), words: "A number that is not in the findings" };
}

function drawRemarks(title, caption, { section, episodes, lists }) {
  const name = title.toLowerCase();
  const [remarks, ids] = [section[name], new Map(episodes)];
  if (!remarks.length) return null;
  const what = ({ kind, cause, reason }) => kind ?? (cause === reason ? cause : `${cause} (${reason})`);
  const drawRow = (remark) => {
    const { bundle, task, role, entrant, kind, detail, events, last_lines: lines } = remark;
    const href = address(`episode/${ids.get(bundle)}`, { event: events[0], at: "end" });
    const leads = events.length ? `Event ${events[0]}, which shows it` : "The whole episode";
    return el(
      "tr",
      el("th", { scope: "row" }, task),
      el("td", `${entrant} as ${role}`),
      el("td", toned(kind ? "warn" : "bad", what(remark))),
      el("td.detail", detail, lines && el("pre.claim", lines)),
      el("td", el("a", { href, "aria-label": `${leads}: ${entrant} on ${task}`, title: bundle }, leads)),
    );
  };
  const orders = { task: (each) => each.task, entrant: (each) => each.entrant, cause: what };
  const list = searchableList({
    prefix: `${section.title} ${name} `.replace(/\W+/g, "-"),
    noun: name.slice(0, -1),
    items: remarks,
    text: (each) =>
      [each.bundle, each.task, each.role, each.entrant, what(each), each.detail, each.last_lines].join("\n"),
    columns: [["Task"], ["Entrant"], ["Cause"], ["Detail"], ["Opens"]],
    orders,
    usual: "task",
    filters: Object.fromEntries(Object.entries(orders).map(([key, value]) => [key, (each) => [value(each)]])),
    drawRow,
    step: REMARK_ROWS,
  });
  const count = remarks.length.toLocaleString("en");
  return figure("wide", `${title} (${count})`, caption, list, saveButtons(title, lists[name], "Save all"));
}

function drawSection(page) {
  const { section, tables, charts, lists } = page;
  const counts = Object.entries(section.episodes).map(([status, count]) => `${count} ${status}`);
  const conditions = definitions(section.conditions.map(({ name, values }) => [name, values.join("; ")]));
  return el(
    "section",
    { "data-key": section.title },
    el("h2.capital", section.title, el("span.aside.quiet", counts.join(" · "))),
    el("div.figures", charts.flat().map(drawFigure)),
    el(
      "div.figures",
      figure("wide.conditions", "Conditions", "", conditions, saveButtons("Conditions", lists.conditions)),
      section.findings.map((finding, at) => drawFinding(section, finding, tables[at])),
      drawRemarks("Flags", "Swapped models, and successes that an agent claimed and the referee did not see.", page),
      drawRemarks("Failures", "Where no event shows the cause, as when a seat did nothing, the link says so.", page),
    ),
    notesList(section.notes),
  );
}

function findingsPage(index) {
  const draw = ({ problems, legend, sections }) => [
    el("p.quiet", sections.length ? `${legend} Each number opens its episodes.` : "No episode has ended yet."),
    problemsNotice(problems, "left out of the findings"),
    sections.map(drawSection),
  ];
  return [seasonHeading(index, "Findings"), intervalChoice(), later(withInterval("findings"), draw)];
}
