// Moves the cursor of a replay: by its buttons, by the keyboard, or in time.

const SPEEDS = [1, 4, 16, 64, 256];

class Player {
  // `page` is told of each move by `show`, and by `rest` of where the reader has left the cursor.
  constructor(page) {
    Object.assign(this, { page, frame: 0, position: el("output.position", { "aria-live": "off" }) });
    const button = (id, label, text, onclick) =>
      el("button", { id, type: "button", "aria-label": label, title: label, onclick }, text);
    const speeds = SPEEDS.map((speed) => el("option", { value: speed }, `${speed}×`));
    this.play = button("play", "Play or pause (space)", "Play", () => this.toggle());
    this.speed = el("select", { id: "speed", "aria-label": "Speed" }, speeds);
    this.nodes = [
      button("back", "Previous event (left arrow)", "‹", () => this.step(-1)),
      this.play,
      button("forward", "Next event (right arrow)", "›", () => this.step(1)),
      this.speed,
      this.position,
    ];
  }

  // `steps` are the events that the arrow keys stop at.
  attach(timeline, order, steps) {
    if (!this.timeline) this.speed.value = SPEEDS.find((speed) => timeline.end / speed < 60_000) ?? SPEEDS.at(-1);
    Object.assign(this, { timeline, order, steps });
  }

  // What a key does, if anything.
  action({ key, target }) {
    if (target.matches(".scrolling, pre") && target.scrollWidth > target.clientWidth) return undefined;
    if (key === " " && !target.matches("button, summary, input, select, pre, .transcript")) return () => this.toggle();
    const tenth = Math.ceil(this.steps.length / 10);
    const steps = { ArrowLeft: -1, ArrowRight: 1 };
    if (target === this.timeline.slider) {
      if (key === "Home" || key === "End") return () => this.seek(this.order.seqs.at(key === "Home" ? 0 : -1));
      Object.assign(steps, { ArrowDown: -1, ArrowUp: 1, PageDown: -tenth, PageUp: tenth });
    }
    return steps[key] && (() => this.step(steps[key]));
  }

  // It goes on from the event that is open, which is where the reader is looking.
  step(by) {
    const past = this.order.upTo(this.steps, this.opened);
    const at = past - 1 + by + (by < 0 && this.steps[past - 1] !== this.opened);
    if (this.steps.length) this.seek(this.steps[Math.min(this.steps.length - 1, Math.max(0, at))]);
  }

  seek(seq, time) {
    this.stop();
    this.go(seq, { time });
    this.page.rest(this.seq);
  }

  go(wanted, given) {
    const seq = this.page.nearest(wanted);
    const [time, opened] = [given.time ?? this.order.time(seq), given.opened ?? seq];
    Object.assign(this, { seq, time, opened });
    this.timeline.show(seq, time, opened);
    fill(this.position, el("strong", clock(time)), seq >= 0 && ` event ${seq}`);
    this.page.show(seq, opened);
  }

  toggle() {
    if (this.frame) return this.seek(this.seq, this.time);
    let [time, before] = [this.seq === this.page.end ? 0 : this.time, performance.now()];
    const advance = (now) => {
      [time, before] = [time + Math.max(0, now - before) * this.speed.value, now];
      if (time >= this.timeline.end) return this.seek(this.page.end);
      this.go(this.order.eventAt(time), { time });
      this.frame = requestAnimationFrame(advance);
    };
    fill(this.play, "Pause");
    this.frame = requestAnimationFrame(advance);
  }

  stop() {
    cancelAnimationFrame(this.frame);
    this.frame = 0;
    fill(this.play, "Play");
  }
}
