// The events of one episode: transcripts that follow the cursor, lists of results, and one event in full.

const BEHIND = 30;
const AHEAD = 8;
const RESULT_ROWS = 50;
const MOST_MATCHES = 2000;

const ORIGINS = {
  prompt: ["note", "A prompt, which the harness sent to the model."],
  harness: ["warn", "The harness's own note, which the referee only stored."],
  terminal: ["warn", "The seat's terminal, which the referee only stored."],
  command: ["warn", "A command that the seat was given, which the referee only stored."],
  "agent's claim": ["warn", "The agent's own claim, which the referee only stored."],
};

function drawRow(name, attributes, { type, claim, tag, summary }, labels) {
  const code = type.startsWith("tool.") || tag === "terminal" || tag === "command";
  const meta = el("span.meta", labels, el("span", type), tag && el("span.tag", tag));
  return el(
    `${name}.event.${claim ? "claim" : "fact"}${code ? ".code" : ""}`,
    attributes,
    meta,
    el("span.words", summary),
  );
}

class Log {
  constructor(page, order) {
    const { id, replay } = page;
    Object.assign(this, { page, order, id, size: replay.page, timeline: replay.timeline, pages: [] });
    this.pageCount = Math.ceil(order.seqs.length / this.size);
  }

  async load(number) {
    return (this.pages[number] = await load(`${this.id}/events-${number}`));
  }

  async loadAll() {
    for (let number = this.pageCount - 1; number >= 0 && !this.page.left; number--) await this.load(number);
  }

  async row(seq) {
    return (await this.load(Math.floor(seq / this.size)))[seq % this.size];
  }

  labels(seq, named) {
    const lane = this.timeline.seats[this.timeline.lane[seq]]?.name ?? "referee";
    return [el("time", clock(this.order.time(seq))), named && el("span", lane)];
  }

  // The first events that hold all of `words`, or null once `wanted` says that nobody is waiting.
  async search(words, visible, wanted) {
    const found = [];
    const text = (row) => [row.type, row.summary, ...row.fields.map((field) => field[1])].join("\n");
    for (let number = 0; number < this.pageCount && found.length < MOST_MATCHES; number++) {
      const rows = await this.load(number);
      if (!wanted()) return null;
      found.push(...rows.filter((row) => visible(row.seq) && holdsAll(text(row), words)).map((row) => row.seq));
    }
    return found.slice(0, MOST_MATCHES);
  }

  drawResults(seqs) {
    const list = el("div.events");
    const draw = (seq) => {
      const holder = el("div");
      const link = { ...this.page.evidenceLink(seq), "data-seq": seq };
      const current = () => ({ "aria-current": seq === this.page.opened && "true" });
      return busy(
        holder,
        this.row(seq).then((row) => fill(holder, drawRow("a", { ...link, ...current() }, row, this.labels(seq, true)))),
      );
    };
    return el("div.results", list, showMore(list, this.order.sorted(seqs), draw, RESULT_ROWS));
  }

  // For paper: every event of the page's view in one list, with an agent's text uncut.
  drawAll() {
    const rows = this.page.steps.map((seq) => this.pages[Math.floor(seq / this.size)]?.[seq % this.size]);
    const whole = (row) => (row.tag && row.fields.find(([name]) => name === "text")?.[1]) || row.summary;
    const draw = (row) =>
      drawRow("div", {}, { ...row, summary: whole(row) }, [this.labels(row.seq, true), el("span", `event ${row.seq}`)]);
    return [
      el("h2", "Events"),
      rows.includes(undefined) && notice("Some events are not loaded yet. To print them all, use the Print button."),
      rows.filter(Boolean).map(draw),
    ];
  }

  drawEvent(row, close, links) {
    const attachment = ({ title, text, note }) => [
      el("h4", title),
      note && el("p.quiet", note),
      text && drawText(text, /^(diff --git|--- .*\r?\n\+\+\+) /.test(text) ? "diff" : "plain"),
    ];
    // The request comes first, and a command's output belongs to the request that carried it.
    const ofCall = ({ seats }) => {
      const entries = seats[this.timeline.lane[row.seq]]?.turns.flatMap((turn) => turn.entries) ?? [];
      const seqs = [...new Set([row.call, row.seq])];
      const own = seqs.flatMap((seq) => entries.filter((entry) => entry.seq === seq));
      return own.length ? own.map((entry) => drawEntry(entry)) : el("p.quiet", "It adds nothing to the conversation.");
    };
    const [happened, recorded] = [this.order.time(row.seq), this.timeline.times[row.seq]].map((time) => clock(time));
    const when = `${row.type} at ${happened}${recorded === happened ? "" : `, recorded at ${recorded}`}`;
    return [
      el("h3", `Event ${row.seq}`, el("span.aside.quiet", when), close),
      el("p", toned(...(ORIGINS[row.tag] ?? ["good", "Recorded by the referee."]))),
      el("p.source", links),
      row.attached && later(`${this.id}/attached-${row.seq}`, (items) => items.map(attachment)),
      row.call !== null && later(`${this.id}/conversations`, ofCall),
      definitions(row.fields.map(([name, text]) => [name, el("code", text)])),
    ];
  }
}

// One lane's events around the one that is open. `seqs` are all of them, in order.
class Transcript {
  constructor(log, classes, name, about, seqs) {
    Object.assign(this, { log, seqs, turn: 0, top: 0, behind: BEHIND });
    this.body = el("div.transcript", {
      tabindex: -1,
      role: "log",
      "aria-live": "off",
      "aria-label": `${name}'s events`,
    });
    this.node = el(`section.card.column.${classes}`, el("h3", name, el("span.aside.quiet", about)), this.body);
  }

  show(cursor, opened) {
    Object.assign(this, { cursor, opened, behind: BEHIND, ahead: AHEAD });
    busy(this.body, this.draw());
  }

  // Whether the reader has gone back in it.
  scrolled() {
    return this.behind > BEHIND || this.body.scrollTop < this.top - 20;
  }

  // `anchor` is the event to keep in sight: by default, the one that is open or the last before it.
  async draw(anchor) {
    const { order, page } = this.log;
    const [turn, past] = [++this.turn, order.upTo(this.seqs, this.opened)];
    const [first, last] = [Math.max(0, past - this.behind), past + this.ahead];
    const rows = await Promise.all(this.seqs.slice(first, last).map((seq) => this.log.row(seq)));
    if (turn !== this.turn) return;
    const extend = (side, text, keep) => {
      const onclick = () => ((this[side] += 100), busy(this.body, this.draw(keep)));
      return el("button.more", { type: "button", tabindex: -1, onclick }, text);
    };
    const nodes = rows.map((row) => {
      const state = { "data-seq": row.seq, tabindex: -1, "aria-current": row.seq === this.opened && "true" };
      const node = drawRow("a", { ...page.moveLink(row.seq), ...state }, row, this.log.labels(row.seq, false));
      node.classList.toggle("ahead", order.rank(row.seq) > order.rank(this.cursor));
      return node;
    });
    const focused = this.body.contains(document.activeElement) && document.activeElement.dataset.seq;
    fill(
      this.body,
      first > 0 && extend("behind", "Earlier", this.seqs[first]),
      nodes.length ? nodes : el("p.quiet", "No events."),
      last < this.seqs.length && extend("ahead", "Later", this.seqs[last - 1]),
    );
    const nodeOf = (seq) => nodes.find((node) => node.dataset.seq === String(seq));
    const kept = nodeOf(anchor ?? this.seqs[past - 1]);
    // Tab stops once in a transcript, and the up and down arrows go on from there.
    (kept ?? nodes[0])?.setAttribute("tabindex", 0);
    this.body.scrollTop = kept ? kept.offsetTop + kept.offsetHeight - 0.8 * this.body.clientHeight : 0;
    this.top = this.body.scrollTop;
    nodeOf(focused || anchor)?.focus({ preventScroll: true });
  }
}

// The first events of a long log, for as long as the rest is being checked.
function drawOpening({ game, task, entrants, megabytes, rows }) {
  return [
    el("div.heading", el("p.eyebrow", `${game} replay`), el("h1", task), el("p.quiet", entrants.join(" against "))),
    el("label.card.reading", `Checking and scoring ${megabytes.toLocaleString("en")} MB of events…`, el("progress")),
    figure(
      "wide.opening",
      "The first events",
      "",
      rows.map((row) => drawRow("div", {}, row, [])),
    ),
  ];
}
