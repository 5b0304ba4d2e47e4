// One episode's page. Its address holds the event, the seat whose view it is, and the search or evidence that is open.

const SETTLE_MS = 150;

class ReplayPage {
  constructor(id) {
    Object.assign(this, { id, node: el("div.replay"), query: new URLSearchParams(), left: false });
    this.eventLink = (seq) => this.link({ event: seq });
    this.player = new Player(this);
    this.conditions = el("details.card");
  }

  address(changes) {
    return address(`episode/${this.id}`, { ...Object.fromEntries(this.query), ...changes });
  }

  // A link keeps whatever is open now, not what was open when the link was drawn.
  link(changes) {
    const follow = (event) => {
      event.currentTarget.setAttribute("href", this.address(changes));
      if (event.currentTarget.getAttribute("href") === location.hash) route();
    };
    return { href: this.address(changes), onclick: follow };
  }

  async open(query) {
    await (this.loading ??= this.load());
    const rebuild = !this.timeline || ["seat", "routine"].some((key) => query.get(key) !== this.query.get(key));
    this.query = query;
    this.player.stop();
    if (rebuild) await keepingPlace(() => this.build());
    this.openDrawer();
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
        (error) => (fill(this.inspector, notice(error.message)), this.replay),
      );
      const known = this.replay.timeline.times.length;
      if (this.left || (fresh.timeline.times.length === known && fresh.status === this.replay.status)) continue;
      // Someone who has gone back to read is offered the news, since redrawing would take their place away.
      const reading = this.query.has("event") || this.player.frame > 0 || this.timeline.slider.matches(":active");
      this.node.querySelector("#live").hidden = !reading;
      if (reading || (CSS.supports("selector(:open)") && this.node.querySelector("select:open"))) continue;
      forget((name) => [`${this.id}/scores`, `${this.id}/events-${Math.floor(known / fresh.page)}`].includes(name));
      this.replay = fresh;
      keepingPlace(() => this.build());
      this.openDrawer();
      this.goToAddressed();
    }
  }

  build() {
    const { timeline, seats, widgets } = this.replay;
    const seat = seats.findIndex(({ role }) => role === this.query.get("seat"));
    const hidden = new Set(this.query.has("routine") || seat >= 0 ? [] : timeline.routine);
    this.last = timeline.times.length - 1;
    this.visible = (seq) => seat < 0 || timeline.seen_by[seq] === seat;
    this.steps = [...timeline.times.keys()].filter((seq) => this.visible(seq) && !hidden.has(seq));
    this.log = new Log(this.id, this.replay, this.eventLink);
    this.timeline = new Timeline(timeline, seat, (seq, time) => this.player.seek(seq, time));
    this.player.attach(this.timeline, this.steps);
    this.panel = drawPanel(seat < 0 ? widgets : [], this.eventLink, this.id);
    this.cards =
      seat < 0 ? seats.map((each, number) => new ScoreCard(each, number, (changes) => this.link(changes))) : [];
    const inLane = (number) => this.steps.filter((seq) => timeline.lane[seq] === number);
    const ofSeat = (number, seqs) =>
      new Transcript(this.log, `seat-${number % 4}`, seats[number].role, seats[number].entrant, seqs);
    this.transcripts = seat < 0 ? seats.map((_, number) => ofSeat(number, inLane(number))) : [ofSeat(seat, this.steps)];
    if (seat < 0) this.transcripts.splice(1, 0, new Transcript(this.log, "referee", "referee", "facts", inLane(-1)));
    [this.drawer, this.inspector, this.frames] = [el("section.card.drawer"), el("section.card.inspector"), null];
    this.listed = this.inspected = undefined;
    const transport = el("section.card.transport", this.controls(), this.timeline.node);
    new ResizeObserver(
      () => transport.isConnected && this.node.style.setProperty("--transport", `${transport.offsetHeight}px`),
    ).observe(transport);
    fill(
      this.node,
      this.heading(),
      el(
        "section.scores",
        { "aria-label": "Scores" },
        this.cards.map((card) => card.node),
      ),
      transport,
      seat >= 0 && notice(`Only what ${seats[seat].role} could see. The scores and the referee's facts are hidden.`),
      el(
        "div.stage",
        el(
          "div.play",
          this.panel.node,
          el(
            "div.columns",
            this.transcripts.map((transcript) => transcript.node),
          ),
        ),
        el("aside", { "aria-label": "Evidence and details" }, this.drawer, this.inspector),
      ),
      fill(this.conditions, el("summary", "Conditions of this episode"), definitions(this.replay.conditions)),
    );
  }

  heading() {
    const { game, task, status, reason, rules, created } = this.replay;
    document.title = legible(`${task} · Tiltyard`);
    const facts = [`${rules} rules`, counted(this.last + 1, "event"), dated(created)];
    return [
      el(
        "div.heading",
        linkBack(),
        el("p.eyebrow", `${game} replay`),
        el("h1", task, statusBadge(status)),
        el("p.quiet", facts.join(" · ")),
      ),
      status === "void" && notice(`This episode is void, so its scores mean nothing: ${reason}`),
      status === "interrupted" && notice(`This episode did not end, so its scores are those so far: ${reason}`),
    ];
  }

  controls() {
    const change = (changes) => (location.hash = this.address(changes));
    const option = (value, text, chosen) => el("option", { value, selected: chosen }, text);
    const search = (event) => {
      this.remember({ q: event.target.value, part: null });
      this.openDrawer();
    };
    const seats = this.replay.seats.map(({ role }) =>
      option(role, `What ${role} could see`, role === this.query.get("seat")),
    );
    const routine = { id: "routine", type: "checkbox", checked: this.query.has("routine") };
    return el(
      "div.toolbar",
      this.player.nodes,
      el("a.chip", { id: "live", hidden: true, ...this.link({ event: null }) }, "There are new events: catch up"),
      el(
        "label.quiet",
        el("input", { ...routine, onchange: (event) => change({ routine: event.target.checked ? 1 : null }) }),
        "Routine facts",
      ),
      el(
        "select",
        {
          id: "seat",
          "aria-label": "Point of view",
          onchange: (event) => change({ seat: event.target.value, part: null }),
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

  // At the last event of a live episode, the page goes on following it.
  rest(seq) {
    this.remember({ event: seq === this.last && this.replay.status === "playing" ? null : seq });
  }

  // Browsers limit how often a page may rewrite its address, so it is rewritten when the cursor rests.
  remember(changes) {
    const [wanted, from] = [this.address(changes), location.hash];
    this.query = new URLSearchParams(wanted.split("?")[1]);
    clearTimeout(this.rewriting);
    this.rewriting = setTimeout(
      () => !this.left && location.hash === from && rewriteAddress(wanted),
      SETTLE_MS,
    );
  }

  goToAddressed() {
    const wanted = Number.parseInt(this.query.get("event"), 10);
    this.seq = undefined;
    this.player.go(wanted >= 0 && wanted < this.last ? wanted : this.last);
  }

  show(seq) {
    if (seq === this.seq) return;
    this.seq = seq;
    this.panel.show(seq);
    const drawing = [
      this.showScores(seq),
      this.inspect(seq),
      ...this.transcripts.map((transcript) => transcript.show(seq)),
    ];
    Promise.all(drawing).catch((error) => fill(this.inspector, notice(error.message)));
    for (const node of this.drawer.querySelectorAll("a.event"))
      node.ariaCurrent = node.dataset.seq === String(seq) ? "true" : null;
  }

  // A long log has scores only at intervals. A server works out the ones between when the cursor rests.
  async showScores(seq) {
    const show = (tallies, asOf) => this.cards.forEach((card, at) => card.show(tallies[at], asOf, seq === this.last));
    const final = this.replay.seats.map((seat) => seat.final);
    if (seq === this.last) show(final, seq);
    // The rest of the page comes first.
    if (seq === this.last && !this.frames) await pause(SETTLE_MS);
    const scores = await load(`${this.id}/scores`);
    this.frames = scores.frames;
    if (seq !== this.seq) return;
    this.cards.forEach((card, at) =>
      card.annotate(stateAt(scores.spend[at], seq), scores.other.rules, scores.other.scores[at]),
    );
    if (seq === this.last) return;
    const [asOf, tallies] = stateAt(this.frames, seq);
    show(tallies, asOf);
    if (asOf === seq || !SERVED) return;
    await pause(SETTLE_MS);
    const exact = seq === this.seq && (await reload(`${this.id}/score-${seq}`));
    if (seq === this.seq) show(exact, seq);
  }

  async inspect(seq) {
    const shown = this.visible(seq) ? seq : this.steps[countUpTo(this.steps, seq) - 1];
    const row = shown >= 0 && (await this.log.row(shown));
    if (seq !== this.seq || shown === this.inspected) return;
    this.inspected = shown;
    fill(this.inspector, row ? this.log.drawEvent(row) : el("p.quiet", "Nothing has happened yet."));
  }

  async openDrawer() {
    const [part, words] = [this.query.get("part"), this.query.get("q")];
    const wanted = JSON.stringify([part, words]);
    if (wanted === this.listed) return;
    this.listed = wanted;
    const cited = this.cards.flatMap((card) => card.evidence()).find((each) => each.key === part);
    this.drawer.hidden = !cited && !words;
    const close = el("a.aside", this.link({ part: null, q: null }), "Close");
    const list = (title, about, seqs) =>
      fill(
        this.drawer,
        el("h3", { tabindex: -1 }, title, close),
        el("p.quiet", { role: "status" }, about),
        this.log.drawResults(seqs),
      );
    if (this.node.querySelector("#search") !== document.activeElement)
      this.node.querySelector("#search").value = words ?? "";
    if (cited) return list(cited.title, cited.about, cited.seqs).querySelector("h3").focus();
    if (!words) return fill(this.drawer);
    list(`Search for ${words}`, "Searching…", []);
    const found = await this.log.search(words, this.visible, () => wanted === this.listed).catch((error) => error);
    if (found instanceof Error) fill(this.drawer, notice(found.message));
    else if (found)
      list(
        `Search for ${words}`,
        `${found.length === MOST_MATCHES ? "The first " : ""}${counted(found.length, "event")}.`,
        found,
      );
  }
}
