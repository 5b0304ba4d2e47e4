// One seat's episode as a conversation, with what the referee saw beside each turn.

const TURNS_SHOWN = 1000;
// How much of a text is shown before the rest is folded.
const UNFOLDED = /^(?:[^\n]{0,240}\n){1,10}|^.{0,600}(?:\s|$)|^.{0,600}/su;

// The text, with each of `words` marked wherever it is.
function marked(text, words) {
  if (!words.length) return text;
  const any = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
  return text.split(new RegExp(`(${any})`, "i")).map((piece, at) => (at % 2 ? el("mark", piece) : piece));
}

function drawEntry({ kind, label, text, note }, words = []) {
  const whole = text.trimEnd();
  const start = kind === "printed" ? "" : whole.match(UNFOLDED)[0];
  const [head, rest] = start && whole.length - start.length < 200 ? [whole, ""] : [start, whole.slice(start.length)];
  const open = words.some((word) => holdsAll(rest, [word]));
  const summary = `${head ? "The rest" : "What the agent printed"}: ${counted(rest.split("\n").length, "line")}`;
  return el(
    `div.entry.${kind}`,
    el("span.label", marked(label, words)),
    el(
      "div.content",
      head && el("div.text", marked(head, words)),
      rest && el("details", { open }, el("summary", summary), el("div.text", marked(rest, words))),
      (note || !whole) && el("p.quiet", note || (kind === "command" ? "No arguments." : "Empty.")),
    ),
  );
}

function drawTurn(id, role, turn, number, words) {
  const drawSeen = ([seq, time, type, summary]) =>
    drawRow("a", { href: episodeAddress(id, { event: seq }) }, { type, summary }, el("time", clock(time)));
  return el(
    "article.turn",
    { id: `turn-${number}`, "data-key": number, tabindex: -1 },
    el(
      "header",
      el("h3", el("a", { href: conversationAddress(id, { seat: role, turn: number }) }, `Turn ${number}`)),
      el("a", { href: episodeAddress(id, { event: turn.first }), title: "Open in the replay" }, clock(turn.time)),
      el("span.about", turn.about),
      turn.spent && el("span.spent", `${turn.spent} so far`),
    ),
    el(
      "div.said",
      turn.entries.map((entry) => drawEntry(entry, words)),
    ),
    el("div.seen", { role: "group", "aria-label": "What the referee saw" }, turn.seen.map(drawSeen)),
  );
}

// The number of the turn that an address names, by `turn` or by one of its events. It is null if there is no such turn.
function addressedTurn(query, turns, events) {
  if (query.has("turn")) return numberIn(query.get("turn"), 1, turns.length);
  const seq = numberIn(query.get("event"), 0, events - 1);
  const holds = ({ first, entries, seen }) =>
    first === seq ||
    entries.some((entry) => entry.seq === seq && entry.kind !== "output") ||
    seen.some(([each]) => each === seq);
  const begun = () => turns.findLastIndex(({ first }) => first <= seq) + 1;
  return seq === null ? null : turns.findIndex(holds) + 1 || begun() || 1;
}

async function conversationPage(id, query) {
  const episode = await load(`${id}/conversations`);
  const { seats, events } = episode;
  const named = seats.find(({ role }) => role === query.get("seat"));
  const seat = named ?? seats.find(({ spent }) => spent) ?? seats[0];
  const [asked, wanted] = [["turn", "event"].find((key) => query.has(key)), addressedTurn(query, seat.turns, events)];
  const list = el("div.turns");
  const draw = ([at, turn]) => drawTurn(id, seat.role, turn, at + 1, wordsOf(query.get("q") ?? ""));
  const more = showMore(list, [...seat.turns.entries()], draw, TURNS_SHOWN);
  more.show(wanted);
  list.children[wanted - 1]?.classList.add("addressed");
  const totals = [counted(seat.turns.length, "turn"), seat.spent || "No model calls", `score ${seat.score}`];
  const page = el(
    `section.card.conversation.seat-${seats.indexOf(seat) % 4}`,
    el(
      "header",
      el("div.who", el("p.eyebrow", seat.role), el("h2", seat.entrant), el("p.quiet", totals.join(" · "))),
      el("h3.referee", "What the referee saw"),
    ),
    list,
    more,
  );
  if (SERVED && episode.status === "playing") followConversation(id, episode, page);
  return [
    episodeHeading(id, episode, events, seat.role),
    query.has("seat") && !named && notice(noSuchSeat(query.get("seat"), seats)),
    asked && !wanted && notice(`There is no ${asked} "${query.get(asked)}" in this conversation.`),
    seat.problem && notice(seat.problem),
    page,
  ];
}

async function followConversation(id, shown, page) {
  await pause(POLL_MS);
  if (!page.isConnected) return;
  const { timeline, status } = await reload(`${id}/replay`).catch(() => ({}));
  if (timeline?.times.length === shown.events && status === shown.status) return followConversation(id, shown, page);
  forget((name) => name === `${id}/conversations`);
  if (page.isConnected) refresh();
}
