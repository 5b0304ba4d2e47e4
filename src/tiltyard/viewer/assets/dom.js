// Building the page. Every string becomes a text node or an attribute's value here, and never markup.

const SIGNS = { good: "✓", bad: "✕", warn: "!", note: "◆", none: "" };
// Controls, and the marks that reorder text, are spelled out so that what is read is what was recorded.
const UNSEEN = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;

function legible(text) {
  const spell = (c) =>
    `\\${c < "\u0100" ? "x" : "u"}${c
      .charCodeAt(0)
      .toString(16)
      .padStart(c < "\u0100" ? 2 : 4, "0")}`;
  return String(text).toWellFormed().replaceAll("\r\n", "\n").replace(UNSEEN, spell);
}

// Replaces a node's children. Lists are flattened, and null, false and "" are left out.
function fill(node, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) fragment.append(child);
    else if (child != null && child !== false && child !== "") fragment.append(legible(child));
  }
  node.replaceChildren(fragment);
  return node;
}

function dress(node, classes, children) {
  const given = children[0]?.constructor === Object ? children.shift() : {};
  if (classes.length) node.setAttribute("class", classes.join(" "));
  for (const [name, value] of Object.entries(given)) {
    if (value == null || value === false) continue;
    if (name === "style") for (const [key, setting] of Object.entries(value)) node.style.setProperty(key, setting);
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value === true ? "" : legible(value));
  }
  return fill(node, children);
}

// el("a.quiet", { href }, "text"): a tag with its classes, optional attributes, and children.
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  return dress(document.createElement(tag), classes, children);
}

function svg(name, ...children) {
  const [tag, ...classes] = name.split(".");
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, children);
}

const percent = (share) => `${100 * Math.min(1, Math.max(0, share))}%`;
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const dated = (stamp) => stamp.replace("T", " ").replace("+00:00", " UTC");
const sign = (tone) => el("span.sign", { "aria-hidden": "true" }, SIGNS[tone]);
const toned = (tone, text) => el(`span.toned.${tone}`, sign(tone), text);
const notice = (...children) => el("div.notice", { role: "note" }, children);
const scrolling = (label, child) => el("div.scrolling", { tabindex: 0, role: "group", "aria-label": label }, child);
const headings = (names, kind = "th") => names.map((name) => el(kind, { scope: "col" }, name));
const definitions = (pairs) =>
  el(
    "dl",
    pairs.map(([name, value]) => [el("dt", name), el("dd", value)]),
  );

function statusBadge(status) {
  return toned({ complete: "good", void: "bad", playing: "note" }[status] ?? "warn", status);
}

function figure(classes, title, caption, ...body) {
  const head = el("figcaption", el("h3", title), caption && el("p", caption));
  // A count in the title may change, and it is still the same figure.
  return el(`figure.card.${classes}`, { "data-key": title.replace(/ \([\d,]+\)$/, "") }, head, body);
}

function address(path, query = {}) {
  const kept = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null && value !== ""));
  return `#/${path}${kept.size ? `?${kept}` : ""}`;
}

// Changes the address without a new step for Back, as for each letter of a search.
const rewriteAddress = (href) => history.replaceState(history.state, "", href);

// The words of a search, in lower case. Words between double quotes count as one.
const wordsOf = (search) => [...search.toLowerCase().matchAll(/"([^"]+)"|[^\s"]+/g)].map((word) => word[1] ?? word[0]);

function holdsAll(text, words) {
  const lower = text.toLowerCase();
  return words.every((word) => lower.includes(word));
}

// The first `step` items, and a button that adds more. `holder` gets the drawn items, and the button is returned.
// Its `show` sets how many there are.
function showMore(holder, items, draw, step) {
  const button = el("button.more", { type: "button", onclick: add });
  button.show = (wanted) => {
    const count = Math.min(items.length, Math.max(step, wanted));
    for (const extra of [...holder.children].slice(count)) extra.remove();
    for (const item of items.slice(holder.childElementCount, count)) holder.append(draw(item));
    button.hidden = count === items.length;
    delete button.dataset.shown;
    if (count > step) button.dataset.shown = count;
    fill(button, `Show more (${(items.length - count).toLocaleString("en")} left)`);
  };
  function add() {
    const shown = holder.childElementCount;
    button.show(shown + step);
    const first = holder.children[shown];
    (first.querySelector("a") ?? first).focus({ preventScroll: true });
  }
  button.show(step);
  return button;
}

// How many of the ascending `items` are at or before `limit`.
function countUpTo(items, limit, key = (item) => item) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (key(items[middle]) <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The last of the [seq, ...] `states` that holds at an event.
const stateAt = (states, seq) => states[countUpTo(states, seq, (state) => state[0]) - 1];
