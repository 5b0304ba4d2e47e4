// The events of one episode: transcripts that follow the cursor, lists of results, and one event in full.

const BEHIND = 30;
const AHEAD = 8;
const RESULT_ROWS = 50;
const MOST_MATCHES = 2000;

function drawRow(tag, attributes, row, labels) {
  const kind = row.claim ? "claim" : row.type.startsWith("tool.") ? "fact.code" : "fact";
  const meta = el("span.meta", labels, el("span", row.type), row.claim && el("span.tag", "agent's claim"));
  return el(`${tag}.event.${kind}`, attributes, meta, el("span.words", row.summary));
}

class Log {
  // `link` gives the attributes of a link to an event.
  constructor(id, replay, link) {
    Object.assign(this, { id, link, size: replay.page, timeline: replay.timeline });
  }

  page(number) {
    return load(`${this.id}/events-${number}`);
  }

  async row(seq) {
    return (await this.page(Math.floor(seq / this.size)))[seq % this.size];
  }

  laneName(seq) {
    return this.timeline.seats[this.timeline.lane[seq]]?.name ?? "referee";
  }

  drawRow(row, named) {
    const labels = [el("time", clock(this.timeline.times[row.seq])), named && el("span", this.laneName(row.seq))];
    return drawRow("a", { ...this.link(row.seq), "data-seq": row.seq }, row, labels);
  }

  // The first events that hold `words`, or null once `wanted` says that nobody is waiting.
  async search(words, visible, wanted) {
    const [needle, found] = [words.toLowerCase(), []];
    const holds = (text) => text.toLowerCase().includes(needle);
    for (let number = 0; number * this.size < this.timeline.times.length && found.length < MOST_MATCHES; number++) {
      const rows = await this.page(number);
      if (!wanted()) return null;
      const matching = rows.filter(
        (row) => holds(row.type) || holds(row.summary) || row.fields.some(([, text]) => holds(text)),
      );
      found.push(...matching.map((row) => row.seq).filter(visible));
    }
    return found.slice(0, MOST_MATCHES);
  }

  drawResults(seqs) {
    const list = el("div.events");
    const draw = (seq) => {
      const holder = el("div");
      return busy(
        holder,
        this.row(seq).then((row) => fill(holder, this.drawRow(row, true))),
      );
    };
    return el("div.results", list, showMore(list, seqs, draw, RESULT_ROWS));
  }

  drawEvent(row) {
    const attachment = ({ title, text, note }) => [
      el("h4", title),
      note && el("p.quiet", note),
      text && drawText(text, /^(diff --git|--- .*\r?\n\+\+\+) /.test(text) ? "diff" : "plain"),
    ];
    const whose = row.claim
      ? toned("warn", "The agent's own claim, which the referee only stored.")
      : toned("good", "Recorded by the referee.");
    return [
      el("h3", `Event ${row.seq}`, el("span.aside.quiet", `${row.type} at ${clock(this.timeline.times[row.seq])}`)),
      el("p", whose),
      row.attached && later(`${this.id}/attached-${row.seq}`, (items) => items.map(attachment)),
      definitions(row.fields.map(([name, text]) => [name, el("code", text)])),
    ];
  }
}

// One lane's events around the cursor. `seqs` are all of them, in order.
class Transcript {
  constructor(log, classes, name, about, seqs) {
    Object.assign(this, { log, seqs, behind: BEHIND, ahead: AHEAD, seq: -1, turn: 0 });
    this.body = el("div.transcript", {
      tabindex: 0,
      role: "log",
      "aria-live": "off",
      "aria-label": `${name}'s events`,
    });
    this.node = el(`section.card.column.${classes}`, el("h3", name, el("span.aside.quiet", about)), this.body);
  }

  show(seq) {
    if (seq !== this.seq) Object.assign(this, { seq, behind: BEHIND, ahead: AHEAD });
    return this.draw();
  }

  // `anchor` is the event to keep in sight: by default, the last one that has happened.
  async draw(anchor) {
    const [turn, past] = [++this.turn, countUpTo(this.seqs, this.seq)];
    const [first, last] = [Math.max(0, past - this.behind), past + this.ahead];
    const rows = await Promise.all(this.seqs.slice(first, last).map((seq) => this.log.row(seq)));
    if (turn !== this.turn) return;
    const extend = (side, text, keep) =>
      el("button.more", { type: "button", onclick: () => ((this[side] += 100), this.draw(keep)) }, text);
    const nodes = rows.map((row) => this.log.drawRow(row, false));
    nodes.forEach((node, at) => node.classList.toggle("ahead", first + at >= past));
    nodes.find((_, at) => rows[at].seq === this.seq)?.setAttribute("aria-current", "true");
    const focused = this.body.contains(document.activeElement) && document.activeElement.dataset.seq;
    fill(
      this.body,
      first > 0 && extend("behind", "Earlier", this.seqs[first]),
      nodes.length ? nodes : el("p.quiet", "No events."),
      last < this.seqs.length && extend("ahead", "Later", this.seqs[last - 1]),
    );
    const nodeOf = (seq) => nodes.find((node) => node.dataset.seq === String(seq));
    const kept = nodeOf(anchor ?? this.seqs[past - 1]);
    this.body.scrollTop = kept ? kept.offsetTop + kept.offsetHeight - 0.8 * this.body.clientHeight : 0;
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
