// One episode's page. Its address holds the event that is open, the seat whose view it is, and the search or evidence
// that is listed. The cursor is at that event, unless `at` puts it elsewhere.

const SETTLE_MS = 150;
// A browser prints without waiting, so a log of up to this many events is loaded beforehand.
const READY_TO_PRINT = 5000;
const NO_LIST = () => ({ part: null, q: null });

class ReplayPage {
  constructor(id) {
    Object.assign(this, { id, node: el("div.replay"), query: new URLSearchParams(), left: false });
    this.player = new Player(this);
    this.conditions = el("details.card");
    this.misaddressed = el("div.misaddressed", { role: "status" });
  }

  address(changes) {
    return episodeAddress(this.id, { ...Object.fromEntries(this.query), ...changes });
  }

  follow(changes) {
    clearTimeout(this.rewriting);
    if (this.address(changes) === location.hash) route();
    else location.hash = this.address(changes);
  }

  // A link keeps whatever is open when it is followed, so `changes` is a function.
  link(key, changes) {
    const update = (event) => event.currentTarget.setAttribute("href", this.address(changes()));
    const onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.follow(changes());
    };
    return { href: this.address(changes()), "data-key": key, onpointerenter: update, onfocus: update, onclick };
  }

  moveLink(seq) {
    return this.link(seq, () => ({ event: seq, at: null }));
  }

  // Evidence opens where the reader is, since the panel that cites it would otherwise change under them.
  evidenceLink(seq, more = {}) {
    return this.link(more.part ?? seq, () => ({ ...more, event: seq, at: this.moment() }));
  }

  moment() {
    return this.seq === undefined || this.seq === this.end ? "end" : this.seq;
  }

  withoutDetail() {
    return { event: null, at: this.moment() === "end" ? null : this.seq };
  }

  async open(query) {
    await (this.loading ??= this.load());
    const rebuild = !this.timeline || ["seat", "routine"].some((key) => query.get(key) !== this.query.get(key));
    this.query = query;
    this.player.stop();
    if (rebuild && this.node.isConnected) await keepingPlace(() => (this.build(), this.goToAddressed()));
    else if (rebuild) this.build();
    return this.node;
  }

  leave() {
    this.left = true;
    this.player.stop();
  }

  async load() {
    forget((name) => name.includes("/"));
    const start = SERVED && (await reload(`${this.id}/opening`));
    if (start.rows && !this.left) fill(main, drawOpening(start));
    this.replay = await reload(`${this.id}/replay`);
    this.poll();
  }

  async poll() {
    while (SERVED && !this.left && this.replay.status === "playing") {
      await pause(POLL_MS);
      const fresh = await reload(`${this.id}/replay`).catch(
        (error) => (fill(this.misaddressed, notice(error.message)), this.replay),
      );
      const known = this.replay.timeline.times.length;
      if (this.left || (fresh.timeline.times.length === known && fresh.status === this.replay.status)) continue;
      // Someone who has gone back to read is offered the news, since following it would take their place away.
      const reading = this.hasGoneBack();
      this.node.querySelector("#live").hidden = !reading;
      if (reading || (CSS.supports("selector(:open)") && this.node.querySelector("select:open"))) continue;
      const stale = ["scores", "conversations", `events-${Math.floor(known / fresh.page)}`];
      forget((name) => stale.some((part) => name === `${this.id}/${part}`));
      this.replay = fresh;
      await keepingPlace(() => (this.build(), this.goToAddressed()));
    }
  }

  hasGoneBack() {
    const rewound = (this.query.get("at") ?? this.query.get("event") ?? "end") !== "end";
    const moving = this.player.frame > 0 || this.timeline.slider.matches(":active");
    return rewound || moving || this.transcripts.some((transcript) => transcript.scrolled());
  }

  build() {
    const { timeline, seats, widgets } = this.replay;
    const seat = seats.findIndex(({ role }) => role === this.query.get("seat"));
    const hidden = new Set(this.query.has("routine") || seat >= 0 ? [] : timeline.routine);
    const [order, cite] = [new Chronology(timeline), (seq, more) => this.evidenceLink(seq, more)];
    this.visible = (seq) => seat < 0 || timeline.seen_by[seq] === seat;
    this.steps = order.seqs.filter((seq) => this.visible(seq) && !hidden.has(seq));
    Object.assign(this, { order, seq: undefined, frames: null, last: timeline.times.length - 1 });
    this.end = this.nearest(order.seqs.at(-1) ?? -1);
    this.log = new Log(this, order);
    this.timeline = new Timeline(timeline, order, seat, (seq, time) => this.player.seek(seq, time));
    this.player.attach(this.timeline, order, this.steps);
    this.panel = drawPanel(seat < 0 ? widgets : [], cite, this.id);
    this.cards = seats.map((each, number) => new ScoreCard(each, number, seat < 0 && cite));
    const inLane = (number) => this.steps.filter((seq) => timeline.lane[seq] === number);
    const ofSeat = (number, seqs) =>
      new Transcript(this.log, `seat-${number % 4}`, seats[number].role, seats[number].entrant, seqs);
    this.transcripts = seat < 0 ? seats.map((_, number) => ofSeat(number, inLane(number))) : [ofSeat(seat, this.steps)];
    if (seat < 0) this.transcripts.splice(1, 0, new Transcript(this.log, "referee", "referee", "facts", inLane(-1)));
    Object.assign(this, { details: new Details(this), paper: el("section.paper") });
    fill(
      this.node,
      episodeHeading(this.id, this.replay, this.last + 1),
      this.misaddressed,
      el(
        "section.scores",
        { "aria-label": "Scores" },
        this.cards.filter((_, number) => seat < 0 || number === seat).map((card) => card.node),
      ),
      el("section.card.transport", this.controls(), this.timeline.node),
      this.details.node,
      seat >= 0 && notice(`Only what ${seats[seat].role} could see. The scores and the referee's facts are hidden.`),
      this.panel.node,
      el(
        "div.columns",
        this.transcripts.map((transcript) => transcript.node),
      ),
      fill(this.conditions, el("summary", "Conditions of this episode"), definitions(this.replay.conditions)),
      this.paper,
    );
    // A page that fails here is asked for again, and its fault shown, when it is wanted.
    if (this.last < READY_TO_PRINT) this.log.loadAll().catch(() => null);
  }

  controls() {
    const option = (value, text, chosen) => el("option", { value, selected: chosen }, text);
    const search = ({ target }) => {
      this.remember({ q: target.value, part: null });
      this.showList();
      target.scrollIntoView({ block: "nearest" });
    };
    const seats = this.replay.seats.map(({ role }) =>
      option(role, `What ${role} could see`, role === this.query.get("seat")),
    );
    const routine = { id: "routine", type: "checkbox", checked: this.query.has("routine") };
    const catchUp = this.link("live", () => ({ event: null, at: null }));
    return el(
      "div.toolbar",
      this.player.nodes,
      el("a.chip", { id: "live", hidden: true, ...catchUp }, "There are new events: catch up"),
      el(
        "label.quiet",
        el("input", { ...routine, onchange: (event) => this.follow({ routine: event.target.checked ? 1 : null }) }),
        "Routine facts",
      ),
      el("button", { id: "print", type: "button", onclick: () => this.print() }, "Print"),
      el(
        "select",
        {
          id: "seat",
          "aria-label": "Point of view",
          onchange: (event) => this.follow({ seat: event.target.value, part: null }),
        },
        option("", "Everything", false),
        seats,
      ),
      el("input", {
        id: "search",
        type: "search",
        placeholder: "Search events",
        "aria-label": "Search events",
        value: this.query.get("q"),
        oninput: search,
      }),
    );
  }

  // What a key does, if anything.
  action(event) {
    const { key, target } = event;
    if (key === "Escape") return () => this.escape(target);
    if (target.id === "search") return ["Enter", "ArrowDown"].includes(key) && (() => this.details.focusResults());
    const [list, by] = [target.closest(".transcript, .results"), { ArrowUp: -1, ArrowDown: 1 }[key]];
    if (!list || !by) return this.player.action(event);
    const rows = [...list.querySelectorAll("a.event, .more:not([hidden])")];
    return () => rows[rows.indexOf(target) + by]?.focus();
  }

  escape(target) {
    if (target.id === "search") this.timeline.slider.focus();
    if (!this.details.drawer.hidden) this.follow(NO_LIST());
    else if (this.query.has("event")) this.follow(this.withoutDetail());
  }

  async print() {
    await this.log.loadAll();
    print();
  }

  // At the last event of a live episode, the page goes on following it.
  rest(seq) {
    this.remember({ event: seq === this.end && this.replay.status === "playing" ? null : seq, at: null });
    this.details.arrange();
    fill(this.misaddressed);
  }

  // Browsers limit how often a page may rewrite its address, so it is rewritten when the cursor rests.
  remember(changes) {
    const [wanted, from] = [this.address(changes), location.hash];
    this.query = new URLSearchParams(wanted.split("?")[1]);
    clearTimeout(this.rewriting);
    this.rewriting = setTimeout(() => !this.left && location.hash === from && rewriteAddress(wanted), SETTLE_MS);
  }

  // In a seat's view, the last event that it could see at this one, or else its first.
  nearest(seq) {
    return this.visible(seq) ? seq : (this.steps[Math.max(0, this.order.upTo(this.steps, seq) - 1)] ?? -1);
  }

  // An address may be mistyped, or meant for another episode, so the page says what it shows instead.
  goToAddressed() {
    const { query, end, last, replay } = this;
    const [role, part, problems] = [query.get("seat"), query.get("part"), []];
    const eventAt = (key) => {
      const text = query.get(key);
      if (text === null || text === "end") return text && end;
      const wanted = numberIn(text, 0, last);
      const shown = wanted === null ? end : this.nearest(wanted);
      const fault =
        wanted === null ? `There is no event "${text}": the last is ${last}` : `${role} could not see event ${text}`;
      if (shown !== wanted) problems.push(`${fault}.${shown >= 0 ? ` This is event ${shown}.` : ""}`);
      return shown;
    };
    const [opened, cursor] = [eventAt("event"), eventAt("at")];
    if (role && !replay.seats.some((seat) => seat.role === role)) problems.push(noSuchSeat(role, replay.seats));
    if (!this.showList() && part) problems.push(`This view has no evidence for "${part}".`);
    fill(this.misaddressed, problems.length > 0 && notice(problems.join(" ")));
    this.seq = undefined;
    this.player.go(cursor ?? opened ?? end, { opened });
  }

  // Returns the evidence that is listed, if any.
  showList() {
    const [box, search] = [this.node.querySelector("#search"), this.query.get("q") ?? ""];
    const cited = this.cards.flatMap((card) => card.evidence).find(({ key }) => key === this.query.get("part"));
    if (box.value !== search) box.value = search;
    this.details.list(cited, search);
    this.details.arrange();
    return cited;
  }

  show(seq, opened) {
    if (seq === this.seq && opened === this.opened) return;
    Object.assign(this, { seq, opened });
    this.panel.show(this.order.known(seq));
    this.showScores(seq).catch((error) => fill(this.misaddressed, notice(error.message)));
    this.details.inspect(opened, opened === seq);
    this.details.mark(opened);
    for (const transcript of this.transcripts) transcript.show(seq, opened);
  }

  // A long log has scores only at intervals. A server works out the ones between when the cursor rests.
  async showScores(seq) {
    const known = seq === this.end ? this.last : this.order.known(seq);
    const [ended, final] = [known === this.last, this.replay.seats.map((seat) => seat.final)];
    const show = (tallies, asOf) => this.cards.forEach((card, at) => card.show(tallies[at], asOf, ended));
    if (ended) show(final, known);
    // The rest of the page comes first.
    if (ended && !this.frames) await pause(SETTLE_MS);
    const scores = await load(`${this.id}/scores`);
    this.frames = scores.frames;
    if (seq !== this.seq) return;
    this.cards.forEach((card, at) =>
      card.annotate(scores.spend[at], Math.max(known, seq), scores.other.rules, scores.other.scores[at]),
    );
    if (ended) return;
    const [asOf, tallies] = stateAt(this.frames, known) ?? this.frames[0];
    show(tallies, asOf);
    if (asOf >= known || !SERVED) return;
    await pause(SETTLE_MS);
    const exact = seq === this.seq && (await reload(`${this.id}/score-${known}`));
    if (seq === this.seq) show(exact, known);
  }
}

addEventListener("beforeprint", () => replayPage?.paper && fill(replayPage.paper, replayPage.log.drawAll()));
addEventListener("afterprint", () => replayPage?.paper && fill(replayPage.paper));
