// One search of every conversation in a season. It runs in the page, so that it is the same in a static export.

const TYPING_MS = 200;
const HITS_SHOWN = 3;
const MOST_CONVERSATIONS = 200;
const LOADED_AHEAD = 4;
const EXCERPT = { before: 60, after: 140 };
// Episodes that have ended are kept for the next search, by the heads of their logs, up to this many characters.
const MOST_KEPT = 100e6;
const searchable = { episodes: new Map(), characters: 0 };

// An episode's conversations, with each turn as one text.
async function textsOf([id, head]) {
  if (searchable.episodes.has(head)) return searchable.episodes.get(head);
  const { seats, ...episode } = await reload(`${id}/conversations`);
  const text = ({ entries }) =>
    entries.map(({ kind, label, text }) => (kind === "command" ? `${label} ${text}` : text)).join("\n");
  episode.seats = seats.map((seat) => ({ ...seat, turns: seat.turns.map(text) }));
  if (head && searchable.characters < MOST_KEPT) {
    searchable.episodes.set(head, episode);
    for (const { turns } of episode.seats) for (const turn of turns) searchable.characters += turn.length;
  }
  return episode;
}

// The text around each word's first place. Places that are close share one stretch.
function excerpt(text, words) {
  const [lower, stretches] = [text.toLowerCase(), []];
  for (const at of words.map((word) => lower.indexOf(word)).sort((a, b) => a - b)) {
    const last = stretches.at(-1);
    if (last && at - EXCERPT.before < last[1]) last[1] = at + EXCERPT.after;
    else stretches.push([Math.max(0, at - EXCERPT.before), at + EXCERPT.after]);
  }
  const cut = ([from, to]) => `${from ? "…" : ""}${text.slice(from, to)}${to < text.length ? "…" : ""}`;
  return marked(stretches.map(cut).join(" "), words);
}

function drawHits(id, { task, created }, { role, entrant, turns }, numbers, search) {
  const drawHit = (number) =>
    el(
      "a.event.hit",
      { href: conversationAddress(id, { seat: role, turn: number, q: search }) },
      el("span.meta", `Turn ${number}`),
      el("span.words", excerpt(turns[number - 1], wordsOf(search))),
    );
  const list = el("div");
  const more = showMore(list, numbers, drawHit, HITS_SHOWN);
  const about = el("span.aside.quiet", `${counted(numbers.length, "turn")} · ${dated(created)}`);
  const title = el("h3", `${task}: ${entrant} as ${role}`, about);
  return el("section.card.hits", { "data-key": `${id} ${role}` }, title, list, more);
}

// Fills `results` as the episodes are read, for as long as it is `wanted`.
async function searchSeason(search, results, wanted) {
  const [words, status, list] = [wordsOf(search), el("p.quiet", { role: "status" }), el("div.found")];
  fill(results, status, list);
  if (!words.length) return fill(status, 'It finds the turns that hold every word. Put a "whole phrase" in quotes.');
  const episodes = index.only ? [[index.only, ""]] : await load("searched");
  const [reading, unread] = [[], []];
  let [searched, hits] = [0, 0];
  for (; searched < episodes.length && list.childElementCount < MOST_CONVERSATIONS; searched++) {
    fill(status, `Searching… ${searched.toLocaleString("en")} of ${counted(episodes.length, "episode")}`);
    for (const next of episodes.slice(searched + reading.length, searched + LOADED_AHEAD))
      reading.push(textsOf(next).catch((error) => ({ seats: [], error })));
    const [[id], episode] = [episodes[searched], await reading.shift()];
    if (!wanted()) return;
    const problems = [episode.error?.message, ...episode.seats.map((seat) => seat.problem)].filter(Boolean);
    if (problems.length) unread.push(`${id}: ${problems[0]}`);
    for (const seat of episode.seats) {
      const numbers = seat.turns.flatMap((text, at) => (holdsAll(text, words) ? at + 1 : []));
      if (numbers.length) list.append(drawHits(id, episode, seat, numbers, search));
      hits += numbers.length;
    }
  }
  const found = hits ? `${counted(hits, "turn")} in ${counted(list.childElementCount, "conversation")}` : "No turn";
  const scope =
    searched < episodes.length
      ? `the newest ${searched.toLocaleString("en")} of ${counted(episodes.length, "episode")}. Add a word to see more`
      : counted(searched, "episode");
  fill(status, `${found}, from ${scope}.`, problemsNotice(unread, "could not be searched whole"));
}

function searchPage(query) {
  const results = el("div");
  const run = async (search, wait) => {
    await pause(wait);
    const wanted = () => box.value === search && addressed()[0] === "search";
    if (wanted()) await searchSeason(search, results, wanted);
  };
  const oninput = () => {
    rewriteAddress(address("search", { q: box.value }));
    busy(results, run(box.value, TYPING_MS));
  };
  const onkeydown = async ({ key }) => {
    if (key !== "Enter" && key !== "ArrowDown") return;
    await drawn(main);
    results.querySelector("a")?.focus();
  };
  const label = "Search prompts, reasoning, replies, commands and output";
  const attributes = { id: "search", type: "search", value: query.get("q"), placeholder: label, "aria-label": label };
  const box = el("input.addressed", { ...attributes, oninput, onkeydown });
  return [
    el("div.heading", el("p.eyebrow", index.title), el("h1", "Search")),
    el("div.toolbar.searching", box),
    busy(results, run(box.value, 0)),
  ];
}
