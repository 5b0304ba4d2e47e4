// One seat's score and spend at the cursor. Each part links to the events that justify it.

class ScoreCard {
  // With no `cite`, which gives a link to evidence, it shows only who the seat is and what it has spent.
  constructor(seat, number, cite) {
    Object.assign(this, {
      total: el("span.total"),
      when: el("span.quiet"),
      other: el("span"),
      spend: el("span"),
      notes: el("ul.notes"),
    });
    this.evidence = (cite ? seat.evidence : []).map(([name, seqs]) => {
      const [key, title] = [`${seat.role}.${name}`, `Evidence for ${seat.role}'s ${name}`];
      const ending = seat.final.parts.find((part) => part[0] === name)?.[2];
      const about = `${ending ? `It ends at ${ending}, and` : "It"} cites ${counted(seqs.length, "event")}.`;
      const [bar, text] = [el("span"), el("span.strong")];
      const node = el(
        "a.part",
        { ...cite(seqs[0], { part: key, q: null }), title },
        el("span.name", name),
        text,
        el("span.bar", { "aria-hidden": "true" }, bar),
      );
      return { name, seqs, key, title, about, node, bar, text };
    });
    const who = el("div.who", el("p.eyebrow", seat.role), el("h2", seat.entrant), el("p.quiet", this.spend));
    this.node = el(`article.card.${cite ? "score" : "spender"}.seat-${number % 4}`, who);
    if (!cite) return;
    this.node.append(
      el("div.points", this.total, this.when, el("span.quiet", this.other)),
      el(
        "div.parts",
        this.evidence.map((part) => part.node),
      ),
      // The final notes hold the room, so that the timeline does not jump while it is scrubbed.
      el(
        "div.remarks",
        this.notes,
        el(
          "ul.notes.room",
          seat.final.notes.map((note) => el("li", note)),
        ),
      ),
    );
  }

  show(tally, asOf, final) {
    fill(this.total, tally.score);
    fill(this.when, final ? "at the last event" : `as of event ${asOf}`);
    fill(
      this.notes,
      tally.notes.map((note) => el("li", note)),
    );
    this.other.hidden = !final;
    for (const { name, bar, text } of this.evidence) {
      const [, share, words] = tally.parts.find((part) => part[0] === name) ?? [name, 0, "–"];
      bar.style.width = percent(share);
      fill(text, words);
    }
  }

  annotate(spending, seq, rules, score) {
    const [now, total] = [stateAt(spending, seq), spending.at(-1)];
    fill(this.spend, now?.[2] ?? "No model calls", now !== total && ` so far, of ${total[2]} in all`);
    fill(this.other, `${score} under ${rules}`);
  }
}
