// A season's figures. Python draws each chart, and these scripts put it in the page and offer its files.

const GRID_ROWS = 50;
const PIXELS_TO_A_POINT = 1.7;
const FILE_KINDS = { svg: "SVG", pdf: "PDF", png: "PNG", csv: "CSV", tex: "LaTeX" };
const SERVED_ONLY = ["pdf", "png"];

const episodesLink = (opens, ...children) => el("a", { href: address("episodes", opens) }, children);
const markAddress = ({ opens, episode }) => (episode ? address(`episode/${episode}`) : address("episodes", opens));

function svgElement(node) {
  if (!Array.isArray(node)) return node;
  const [tag, attributes, ...children] = node;
  if (tag !== "a") return svg(tag, attributes, children.map(svgElement));
  const { words } = attributes;
  return svg(
    "a",
    { href: markAddress(attributes), "aria-label": words },
    svg("title", words),
    children.map(svgElement),
  );
}

function drawChart(title, files) {
  if (files.undrawn) return el("p.quiet.undrawn", files.undrawn);
  const draw = ([, { viewBox }, ...children]) => {
    const style = { width: `${PIXELS_TO_A_POINT * viewBox.split(" ")[2]}px` };
    return svg("svg.plot", { viewBox, style, role: "group", "aria-label": title }, children.map(svgElement));
  };
  return el("div.chart", later(`${files.name}-page`, draw));
}

async function saveFile({ name, stem }, ending) {
  const { text, base64 } = await reload(`${name}-${ending}`);
  const content = text ?? Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  el("a", { href, download: `${stem}.${ending}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function saveButtons(title, files, words = "Save") {
  const problem = el("span");
  const button = (ending) => {
    const onclick = () => busy(fill(problem), saveFile(files, ending));
    const label = `Save ${title} as ${FILE_KINDS[ending]}`;
    return el("button", { type: "button", "aria-label": label, onclick }, FILE_KINDS[ending]);
  };
  const endings = files.endings.filter((ending) => SERVED || !SERVED_ONLY.includes(ending));
  return endings.length > 0 && el("div.saving", el("span.quiet", words), endings.map(button), problem);
}

// A cell that carries its heading, for a narrow page, where a row wraps and the headings are hidden.
const labelled = (kind, label, ...children) => el(kind, { "data-label": label }, children);

function drawRanking({ title, caption, columns, rows, terms, files }) {
  const head = el("tr", headings(["Rank", "Entrant"]), headings(["Score", "90% interval", ...columns], "th.number"));
  const drawCell = (row) => (cell, at) =>
    labelled(
      "td.number",
      columns[at],
      cell && row.behind[at] ? episodesLink(row.behind[at], cell.text) : (cell?.text ?? "–"),
    );
  const body = rows.map((row) =>
    el(
      "tr",
      labelled("td.quiet", "Rank", row.rank),
      el("th", { scope: "row" }, episodesLink(row.opens, row.name), row.provisional && " *"),
      labelled("td.number.strong", "Score", episodesLink(row.counted, row.text)),
      labelled("td.number.quiet", "90% interval", episodesLink(row.counted, row.interval)),
      row.cells.map(drawCell(row)),
    ),
  );
  const table = scrolling(title, el("table.wrapping", el("thead", head), el("tbody", body)));
  const both = el("div.beside", el("div", table, definitions(terms)), drawChart(title, files));
  return figure("wide.ranking", title, caption, both, saveButtons(title, files));
}

// For a grid that is too large to draw.
function gridTable({ title, corner, columns, rows }) {
  const drawCell = (cell, at) =>
    labelled("td.number", columns[at], cell && el("a", { href: markAddress(cell), title: cell.detail }, cell.text));
  const body = el("tbody");
  const drawRow = ([name, cells]) => el("tr", el("th", { scope: "row" }, name), cells.map(drawCell));
  const more = showMore(body, rows, drawRow, GRID_ROWS);
  const head = el("thead", el("tr", headings([corner]), headings(columns, "th.number")));
  return [scrolling(title, el("table.wrapping.many", head, body)), more];
}

function drawFigure(item) {
  const { kind, title, caption, files } = item;
  if (kind === "later") return later(item.document, (items) => items.map(drawFigure));
  if (kind === "ranking") return drawRanking(item);
  const table = kind === "grid" && files.undrawn !== "" && gridTable(item);
  const classes = `${table ? "wide" : "narrow"}.${kind === "grid" ? "grid" : "plotted"}`;
  return figure(classes, title, caption, drawChart(title, files), table, saveButtons(title, files));
}
