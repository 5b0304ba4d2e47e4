// The report: for each set of episodes, its conditions, its findings, and the episodes that need a look.

const FINDING_ROWS = 40;
const REMARK_ROWS = 15;

function findingCell(cell, column) {
  if (!cell) return el("td.number.quiet", "–");
  const [, value, rest] = cell.text.match(/^(.*?)( \[.*| n=.*| \d+\/\d+.*)?$/s);
  const bar = column.unit === "share" && intervalBar(cell.too_few ? null : cell.low, cell.value, cell.high);
  return el("td.number.finding", el("span.strong", value), rest && el("span.quiet", rest), bar);
}

function drawFinding(finding, chart) {
  const body = el("tbody");
  const drawRow = ({ labels, cells }) =>
    el(
      "tr",
      labels.map((label) => el("th", { scope: "row" }, label)),
      cells.map((cell, at) => findingCell(cell, finding.columns[at])),
    );
  const more = showMore(body, finding.rows, drawRow, FINDING_ROWS);
  const head = el(
    "thead",
    el(
      "tr",
      headings(finding.keys),
      headings(
        finding.columns.map((column) => column.name),
        "th.number",
      ),
    ),
  );
  const table = scrolling(finding.title, el("table.findings", head, body));
  return figure(
    finding.columns.length > 2 || chart ? "wide" : "half",
    finding.title,
    finding.note,
    chart && drawChart(chart),
    table,
    more,
  );
}

function drawRemarks(title, caption, remarks, episodes) {
  const drawRow = ({ bundle, task, role, entrant, cause, reason, kind, detail, events, last_lines: lines }) =>
    el(
      "tr",
      el(
        "th",
        { scope: "row" },
        el("a", { href: address(`episode/${episodes.get(bundle)}`, { event: events[0], at: "end" }) }, task),
      ),
      el("td", `${entrant} as ${role}`),
      el("td", toned(kind ? "warn" : "bad", kind ?? (cause === reason ? cause : `${cause} (${reason})`))),
      el("td.detail", detail, lines && el("pre.claim", lines)),
    );
  const body = el("tbody");
  const more = showMore(body, remarks, drawRow, REMARK_ROWS);
  const table = el("table.episodes", el("thead", el("tr", headings(["Episode", "Seat", "What", "Detail"]))), body);
  return (
    remarks.length > 0 &&
    figure("wide", `${title} (${remarks.length.toLocaleString("en")})`, caption, scrolling(title, table), more)
  );
}

function drawSection({ section, charts, episodes }) {
  const [ids, counts] = [
    new Map(episodes),
    Object.entries(section.episodes).map(([status, count]) => `${count} ${status}`),
  ];
  const conditions = section.conditions.map(({ name, values }) => [name, values.join("; ")]);
  return el(
    "section",
    el("h2.capital", section.title, el("span.aside.quiet", counts.join(" · "))),
    el(
      "div.figures",
      figure("wide.conditions", "Conditions", "", definitions(conditions)),
      section.findings.map((finding, at) => drawFinding(finding, charts[at])),
      drawRemarks(
        "Flags",
        "Swapped models, and successes that an agent claimed and the referee did not see.",
        section.flags,
        ids,
      ),
      drawRemarks("Failures", "Each opens its episode, at the event that shows the cause if one does.", section.failures, ids),
    ),
    el(
      "ul.notes",
      section.notes.map((note) => el("li", note)),
    ),
  );
}

function findingsPage(index) {
  const draw = ({ problems, legend, sections }) => [
    el("p.quiet", legend),
    problemsNotice(problems, "left out of the findings"),
    sections.map(drawSection),
  ];
  return [seasonHeading(index, "Findings"), later("findings", draw)];
}
