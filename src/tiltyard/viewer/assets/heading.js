// What an episode's replay and its conversations have in common.

const episodeAddress = (id, query) => address(`episode/${id}`, query);
const conversationAddress = (id, query) => address(`conversation/${id}`, query);

// `reading` is the role whose conversation the page is, if it is not the replay.
function episodeHeading(id, { game, task, status, reason, rules, created, seats }, events, reading) {
  document.title = legible(`${task} · Tiltyard`);
  const facts = [game, `${rules} rules`, counted(events, "event"), dated(created)];
  const tab = (href, text, current) => el("a", { href, "aria-current": current && "page" }, text);
  const tabs = seats.map(({ role }) =>
    tab(conversationAddress(id, { seat: role }), `${role}'s conversation`, role === reading),
  );
  return [
    el("div.heading.episode", linkBack(), el("h1", task, statusBadge(status)), el("p.quiet", facts.join(" · "))),
    el("nav.tabs", { "aria-label": "This episode" }, tab(episodeAddress(id), "Replay", reading === undefined), tabs),
    status === "void" && notice(`This episode is void, so its scores mean nothing: ${reason}`),
    status === "interrupted" && notice(`This episode did not end, so its scores are those so far: ${reason}`),
  ];
}

// The whole number that an address gives, if it is from `least` to `most`. Otherwise null.
function numberIn(text, least, most) {
  const number = /^\d+$/.test(text ?? "") ? Number(text) : Number.NaN;
  return number >= least && number <= most ? number : null;
}

const noSuchSeat = (role, seats) =>
  `This episode has no seat "${role}". It has ${seats.map((seat) => seat.role).join(" and ")}.`;
