// Beside a replay, or over its foot on a narrow screen: a list of evidence or of matches, and the event that is open.

class Details {
  constructor(page) {
    Object.assign(this, { page, drawer: el("section.card.drawer"), inspector: el("section.card.inspector") });
    this.node = el("aside.details", { "aria-label": "Evidence and details" }, el("div", this.drawer, this.inspector));
  }

  // On a narrow screen it takes room only when the reader has asked for something.
  arrange() {
    const chosen = this.page.query.has("event");
    this.node.classList.toggle("chosen", chosen);
    this.node.classList.toggle("open", chosen || !this.drawer.hidden);
  }

  // `rewound` says whether the rest of the page is at this event too.
  inspect(seq, rewound) {
    const { page } = this;
    const wanted = `${seq} ${rewound}`;
    if (wanted === this.inspected) return;
    this.inspected = wanted;
    const draw = (row) => {
      if (wanted !== this.inspected) return;
      if (!row) return fill(this.inspector, el("p.quiet", "Nothing has happened yet."));
      const seat = page.replay.seats[page.replay.timeline.lane[seq]]?.role;
      const close = el(
        "a.aside.close",
        page.link("close", () => page.withoutDetail()),
        "Close",
      );
      const links = [
        !rewound && el("a", page.moveLink(seq), "Rewind to this event"),
        seat && el("a", { href: conversationAddress(page.id, { seat, event: seq }) }, "Read it in the conversation"),
      ];
      fill(this.inspector, page.log.drawEvent(row, close, links));
      this.inspector.scrollTop = 0;
    };
    busy(this.inspector, Promise.resolve(seq >= 0 && page.log.row(seq)).then(draw));
  }

  // `cited` is the evidence for a part of a score, if that is what is listed.
  list(cited, search) {
    const wanted = JSON.stringify([cited?.key, search]);
    if (wanted === this.listed) return;
    const [opener, held] = [this.opener, this.node.contains(document.activeElement)];
    Object.assign(this, { listed: wanted, opener: cited?.node ?? document.getElementById("search") });
    const [words, { log, visible }] = [wordsOf(search), this.page];
    this.drawer.hidden = !cited && !words.length;
    if (this.drawer.hidden) {
      if (held) opener?.focus({ preventScroll: true });
      return fill(this.drawer);
    }
    const draw = (title, about, seqs) =>
      fill(
        this.drawer,
        el("h3", { tabindex: -1 }, title, el("a.aside.close", this.page.link("list", NO_LIST), "Close")),
        el("p.quiet", { role: "status" }, about),
        log.drawResults(seqs),
      );
    if (cited) return draw(cited.title, cited.about, cited.seqs).querySelector("h3").focus({ preventScroll: true });
    const title = `Search for ${search}`;
    const about = ({ length }) => `${length === MOST_MATCHES ? "The first " : ""}${counted(length, "event")}.`;
    draw(title, "Searching…", []);
    const searching = log.search(words, visible, () => wanted === this.listed);
    busy(
      this.drawer,
      searching.then((found) => found && draw(title, about(found), found)),
    );
  }

  mark(seq) {
    for (const node of this.drawer.querySelectorAll("a.event"))
      node.ariaCurrent = node.dataset.seq === String(seq) ? "true" : null;
  }

  async focusResults() {
    await drawn(this.node);
    this.drawer.querySelector("a.event")?.focus();
  }
}
