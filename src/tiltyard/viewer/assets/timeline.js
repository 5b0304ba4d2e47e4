// The timeline: a lane for each seat and one for the referee, under one cursor.

const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200];

function clock(ms, tenths = true) {
  const seconds = Math.floor(ms / 1000);
  const two = (number) => String(number).padStart(2, "0");
  const minutes =
    seconds < 3600 ? Math.floor(seconds / 60) : `${Math.floor(seconds / 3600)}:${two(Math.floor(seconds / 60) % 60)}`;
  return `${minutes}:${two(seconds % 60)}${tenths ? `.${Math.floor((ms % 1000) / 100)}` : ""}`;
}

function activityBars(counts) {
  const most = Math.max(1, ...counts);
  const bar = (count, at) => (count ? `M${at + 0.12} 1v${-(0.18 + 0.82 * Math.sqrt(count / most))}h.76V1z` : "");
  const box = { viewBox: `0 0 ${counts.length} 1`, preserveAspectRatio: "none", "aria-hidden": "true" };
  return svg("svg.activity", box, svg("path", { d: counts.map(bar).join("") }));
}

// The events in the order in which they happened, which for a fact that was recorded late is not that of the log.
class Chronology {
  constructor({ times, late }) {
    this.late = new Map(late.map(([seq, time, rank]) => [seq, { time, rank }]));
    this.rank = (seq) => this.late.get(seq)?.rank ?? seq;
    this.time = (seq) => this.late.get(seq)?.time ?? times[seq] ?? 0;
    this.seqs = this.sorted([...times.keys()]);
  }

  sorted(seqs) {
    return seqs.toSorted((a, b) => this.rank(a) - this.rank(b));
  }

  // How many of `seqs`, which are in this order, have happened once `seq` has.
  upTo(seqs, seq) {
    return countUpTo(seqs, this.rank(seq), this.rank);
  }

  eventAt(time) {
    return this.seqs[Math.max(0, countUpTo(this.seqs, time, this.time) - 1)] ?? -1;
  }

  // How much of the log the scores and the panel take in while the cursor is at `seq`.
  known(seq) {
    let last = Math.ceil(this.rank(seq));
    while (this.late.has(last + 1) && this.rank(last + 1) < this.rank(seq)) last++;
    return last;
  }
}

class Timeline {
  // `seat` is the number of the seat whose view this is, or -1. `go` is told the event to move to, and when.
  constructor(data, order, seat, go) {
    const { times, seats, referee, spans, strips } = data;
    this.order = order;
    this.end = Math.max(1, times.at(-1) ?? 0);
    const at = (seq) => order.time(seq) / this.end;
    const stretch = (first, last) => ({ left: percent(at(first)), right: percent(1 - at(last)) });
    const drawMark = ([seq, tone, text]) =>
      el(
        `span.mark.${tone}`,
        { title: `${clock(order.time(seq))} ${text}`, "data-seq": seq, style: { left: percent(at(seq)) } },
        SIGNS[tone],
      );
    const drawStrip = (states) =>
      states.map(([seq, tone, text], place) =>
        el(`span.segment.${tone}`, { title: text, style: stretch(seq, states[place + 1]?.[0] ?? times.length - 1) }),
      );
    const marksOf = (name) => referee.marks.filter((mark) => mark[3] === name).map(drawMark);
    const rows = [...new Set(referee.marks.map((mark) => mark[3]))].filter(Boolean).sort((a, b) => a.localeCompare(b));
    const rounds = spans.map(([first, last, text]) =>
      el("span.span", { title: text, style: stretch(first, last) }, text),
    );
    const lanes = seats.map((lane, number) => [
      `seat-${number % 4}`,
      lane.name,
      activityBars(lane.activity),
      lane.marks.map(drawMark),
    ]);
    const refereeLanes = [
      ["referee", "referee", spans.length ? rounds : activityBars(referee.activity), marksOf("")],
      ...rows.map((name) => ["minor", name, marksOf(name)]),
      ...strips.map(([name, states]) => ["minor.strip", name, drawStrip(states)]),
    ];
    const shown = seat < 0 ? [...lanes, ...refereeLanes] : [lanes[seat]];
    [this.cursor, this.opened] = [el("span.cursor"), el("span.cursor.opened")];
    this.slider = el(
      "div.tracks",
      {
        id: "scrubber",
        role: "slider",
        tabindex: 0,
        "aria-label": "Position in the episode",
        "aria-valuemin": 0,
        "aria-valuemax": times.length - 1,
      },
      shown.map(([classes, , ...content]) => el(`div.lane.${classes}`, content)),
      el("div.axis", this.ticks()),
      this.opened,
      this.cursor,
    );
    this.node = el(
      "div.timeline",
      el(
        "div.lane-names",
        shown.map(([classes, name]) => el(`div.lane.${classes}`, name)),
      ),
      this.slider,
    );
    this.listen(go);
  }

  ticks() {
    const step =
      1000 * (TICK_SECONDS.find((seconds) => this.end / seconds <= 7000) ?? 3600 * Math.ceil(this.end / 25e6));
    return Array.from({ length: Math.floor(this.end / step) + 1 }, (_, number) =>
      el("span", { style: { left: percent((number * step) / this.end) } }, clock(number * step, step < 1000)),
    );
  }

  listen(go) {
    const scrub = (event) => {
      const box = this.slider.getBoundingClientRect();
      const time = this.end * Math.min(1, Math.max(0, (event.clientX - box.left) / box.width));
      go(this.order.eventAt(time), time);
    };
    this.slider.addEventListener("pointerdown", (event) => {
      if (event.target.dataset.seq) return go(Number(event.target.dataset.seq));
      this.slider.setPointerCapture(event.pointerId);
      scrub(event);
    });
    this.slider.addEventListener(
      "pointermove",
      (event) => this.slider.hasPointerCapture(event.pointerId) && scrub(event),
    );
  }

  show(seq, time, opened) {
    this.opened.hidden = opened === seq;
    this.opened.style.left = percent(this.order.time(opened) / this.end);
    this.cursor.style.left = percent(time / this.end);
    this.slider.setAttribute("aria-valuenow", seq);
    this.slider.setAttribute("aria-valuetext", `event ${seq}, at ${clock(time)}`);
  }
}
