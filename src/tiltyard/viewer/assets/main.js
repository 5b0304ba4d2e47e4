// Chooses the page from the address, keeps a served season up to date, and gives the reader's place back.

let index = null;
let replayPage = null;
let routing = 0;
let navigation = null;
// The page from which the reader came to an episode.
let cameFrom = { href: address("episodes"), title: "Episodes" };

const addressed = () => location.hash.match(/^#?\/?([^?]*)\??(.*)$/s).slice(1);
const linkBack = () =>
  (!index.only || cameFrom.href.startsWith(address("search"))) &&
  el("a.back", { href: cameFrom.href }, `‹ Back to ${cameFrom.title}`);

function drawNavigation(divisions, here) {
  const games = divisions.length > 1 ? divisions.map(({ id, title }) => [address("", { game: id }), title]) : [];
  const links = [
    [address(""), "Standings"],
    ...games,
    [address("findings"), "Findings"],
    [address("episodes"), "Episodes"],
  ];
  const pages = [...(index.only ? [[address(""), "Episode"]] : links), [address("search"), "Search"]];
  const link = ([href, text]) => el("a", { href, "aria-current": href === here && "page" }, text);
  const [nav, fresh] = [document.querySelector("nav"), el("nav", pages.map(link))];
  // Drawing the same links again would take the focus from one of them.
  if (nav.innerHTML !== fresh.innerHTML) fill(nav, [...fresh.children]);
}

async function seasonPage(path, query) {
  if (index.unread) return readingPage(index);
  const divisions = index.only ? [] : await load(withInterval("standings"));
  drawNavigation(
    divisions,
    path ? address(path) : address("", { game: divisions.length > 1 ? query.get("game") : null }),
  );
  if (path === "episodes") return episodesPage(index, query);
  if (path === "search") return searchPage(query);
  if (path === "findings") return findingsPage(index);
  if (path) throw new Error("There is nothing at this address.");
  return standingsPage(index, divisions, query.get("game"));
}

async function drawPage(path, query) {
  const [, kind, id] = path.match(/^(episode|conversation)\/(.*)$/s) ?? [];
  const replayed = kind === "episode" ? id : !kind && path !== "search" && index.only;
  if (replayPage?.id !== replayed) {
    replayPage?.leave();
    replayPage = replayed ? new ReplayPage(replayed) : null;
  }
  if (kind || replayPage) {
    document.querySelector(".masthead [aria-current]")?.removeAttribute("aria-current");
    return replayPage ? replayPage.open(query) : conversationPage(id, query);
  }
  document.title = legible(`${index.title} · Tiltyard`);
  return seasonPage(path, query);
}

// A page marks as `addressed` the part that its address names.
function arrive() {
  const target = main.querySelector(".addressed");
  (target ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
  if (!target || target.matches("input")) return;
  layOutAround(target);
  target.scrollIntoView();
  target.querySelector("mark")?.scrollIntoView({ block: "center" });
}

// Shows the addressed page, at `place` if there is one. While `refreshing`, the old page stays until the new is whole.
async function route({ place = null, refreshing = false } = {}) {
  const [turn, hash, [path, rest]] = [++routing, location.hash, addressed()];
  const content = await drawPage(path, new URLSearchParams(rest)).catch((error) =>
    el("div.heading", linkBack(), el("h1", "This cannot be shown"), notice(error.message)),
  );
  if (turn !== routing) return;
  if (content !== main.firstChild) {
    const page = fill(document.createDocumentFragment(), content);
    if (refreshing || place) await drawn(page);
    if (turn !== routing) return;
    // The reader has typed or sorted meanwhile.
    if (refreshing && hash !== location.hash) return route({ refreshing });
    if (refreshing) return keepingPlace(() => fill(main, page));
    fill(main, page);
    arrive();
  }
  if (content === replayPage?.node) replayPage.goToAddressed();
  if (!place) return;
  await drawn(main);
  if (turn === routing) restorePlace(place);
}

async function refresh() {
  await navigation;
  if (!replayPage) await route({ refreshing: true });
}

const notePlace = (hash) => stored("sessionStorage", `place ${location.pathname}${hash}`, readPlace());

// Back, Forward, a reload and an episode's link back all return to where the reader was.
function navigate(event) {
  const left = event && new URL(event.oldURL).hash;
  const isEpisode = (hash) => /^#\/(episode|conversation)\//.test(hash);
  const returning = history.state?.visited || (isEpisode(left) && location.hash === cameFrom.href);
  const place = returning && stored("sessionStorage", `place ${location.pathname}${location.hash}`);
  if (event) notePlace(left);
  if (event && !isEpisode(left)) cameFrom = { href: left || "#/", title: main.querySelector("h1")?.textContent };
  history.replaceState({ visited: true }, "");
  navigation = route({ place });
}

async function watchSeason() {
  let known = JSON.stringify([index, outages]);
  while (SERVED && !index.only) {
    if (!index.unread) await pause(POLL_MS);
    const fresh = await reload("index").catch(() => pause(POLL_MS).then(() => index));
    // A server that was started again counts its versions anew, so after an outage nothing is taken as known.
    const now = JSON.stringify([fresh, outages]);
    // A few new bundles are soon read, and are no reason to take the standings away.
    if (now === known || (fresh.unread && !index.unread)) continue;
    [index, known] = [fresh, now];
    forget((name) => !name.includes("/"));
    if (!addressed()[0].startsWith("conversation/")) await refresh();
  }
}

document.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const typing = event.target.matches('input[type="search"]');
  const search = !typing && event.key === "/" && (() => document.getElementById("search")?.focus());
  const action = search || (replayPage?.timeline && replayPage.action(event));
  if (!action) return;
  event.preventDefault();
  action();
});

document.documentElement.style.colorScheme = stored("localStorage", "theme") ?? "";
document.getElementById("theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
  stored("localStorage", "theme", style.colorScheme);
});

history.scrollRestoration = "manual";
load("index").then(
  async (first) => {
    index = first;
    drawNavigation([], null);
    addEventListener("hashchange", navigate);
    addEventListener("pagehide", () => notePlace(location.hash));
    navigate();
    await navigation;
    watchSeason();
  },
  (error) => fill(main, notice(error.message)),
);
