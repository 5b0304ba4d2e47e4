// A game's panel. Each widget is drawn once, and gives a function that brings it to an event.

// Keeps `node` showing the state that a track has at the cursor, as a link to the event that caused it.
function following(node, track, link, draw = ([, tone, text]) => [sign(tone), text]) {
  let shown = null;
  return (seq) => {
    const state = stateAt(track, seq);
    if (state === shown) return;
    shown = state;
    fill(node, state ? el(`a.toned.${state[1]}`, link(state[3]), draw(state)) : el("span.quiet", "–"));
  };
}

function drawBoard({ title, columns, rows }, link, updates) {
  const drawCell = (track) => {
    const cell = el("td");
    updates.push(following(cell, track, link));
    return cell;
  };
  const body = rows.map(([name, tracks]) => el("tr", el("th", { scope: "row" }, el("div", name)), tracks.map(drawCell)));
  const table = el("table.board", el("thead", el("tr", el("td"), headings(columns))), el("tbody", body));
  return figure("half", title, "", rows.length ? scrolling(title, table) : el("p.quiet", "Nothing yet."));
}

function drawLadder({ title, steps }, link, updates) {
  const drawStep = ([name, about, track]) => {
    const state = el("div");
    updates.push(following(state, track, link));
    return el("li", el("div", el("strong", name), el("div.quiet", about)), state);
  };
  return figure("half", title, "", el("ol.ladder", steps.map(drawStep)));
}

function diffLines(text) {
  const kind = (line) =>
    /^(@@|--- |\+\+\+ |diff )/.test(line) ? "hunk" : ({ "+": "added", "-": "removed" }[line[0]] ?? "kept");
  return text
    .replace(/\r?\n$/, "")
    .split(/\r?\n/)
    .map((line) => el(`span.line.${kind(line)}`, line || " "));
}

const drawText = (text, style) => el(`pre.${style}`, { tabindex: 0 }, style === "diff" ? diffLines(text) : text);

function drawSheet({ title, versions, style, empty }, link, updates, id) {
  const body = el("div");
  const attached = ([{ text, note }]) => [note && el("p.quiet", note), drawText(text, style)];
  let shown = null;
  updates.push((seq) => {
    const version = stateAt(versions, seq);
    if (version === shown) return;
    shown = version;
    if (!version) return fill(body, el("p.quiet", empty));
    const source = el(
      "p.source",
      el("a", link(version[0]), `Event ${version[0]}`),
      style === "claim" && el("span.tag", "agent's claim"),
    );
    fill(
      body,
      source,
      version[1] == null ? later(`${id}/attached-${version[0]}`, attached) : drawText(version[1], style),
    );
  });
  return figure("half", title, "", body);
}

const WIDGETS = { board: drawBoard, ladder: drawLadder, sheet: drawSheet, map: drawMap };

function drawPanel(widgets, link, id) {
  const updates = [];
  const node = el(
    "section.figures.panel",
    { "aria-label": "The game" },
    widgets.map((widget) => WIDGETS[widget.kind](widget, link, updates, id)),
  );
  return { node, show: (seq) => updates.forEach((update) => update(seq)) };
}
