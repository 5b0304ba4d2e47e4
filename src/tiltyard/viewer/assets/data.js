// Documents, from the server or from the scripts of a static export.

const SERVED = Boolean(document.querySelector('meta[name="served"]'));
const POLL_MS = 1500;
const loaded = new Map();
const arrived = new Map();
const unanswered = new Set();
const drawing = new WeakMap();
let outages = 0;

// Called by each data script of a static export.
window.receive = (name, text) => arrived.set(name, text);

function fromScript(name) {
  return new Promise((resolve, reject) => {
    const script = el("script", {
      src: `data/${name}.js`,
      onload: () => {
        resolve(arrived.get(name));
        arrived.delete(name);
        script.remove();
      },
      onerror: () => reject(new Error(`These pages do not include data/${name}.js.`)),
    });
    document.head.append(script);
  });
}

// A request is repeated until it is answered, so that the page goes on by itself once the server is back.
async function fromServer(name) {
  for (;;) {
    const text = await fetch(`data/${name}`)
      .then((response) => (response.ok ? response.text() : null))
      .catch(() => null);
    unanswered[text === null ? "add" : "delete"](name);
    document.getElementById("offline").hidden = !unanswered.size;
    if (text !== null) return text;
    outages++;
    await pause(POLL_MS);
  }
}

async function reload(name) {
  if (!/^[\w-]+(\/[\w-]+)?$/.test(name)) throw new Error("There is nothing at this address.");
  const value = JSON.parse(await (SERVED ? fromServer(name) : fromScript(name)));
  if (value.error) throw new Error(value.error);
  return value;
}

function load(name) {
  if (!loaded.has(name)) {
    loaded.set(name, reload(name));
    loaded.get(name).catch(() => loaded.delete(name));
  }
  return loaded.get(name);
}

function forget(unwanted) {
  for (const name of loaded.keys()) if (unwanted(name)) loaded.delete(name);
}

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Marks `holder` as unfinished until `work` ends, and shows in it why the work failed, if it does.
function busy(holder, work) {
  const done = work
    .catch((error) => drawing.get(holder) === done && fill(holder, notice(error.message)))
    .then(() => drawing.get(holder) === done && holder.removeAttribute("aria-busy"));
  drawing.set(holder, done);
  holder.setAttribute("aria-busy", "true");
  return holder;
}

// Waits until nothing in `root` is unfinished.
async function drawn(root) {
  for (let holder; (holder = root.querySelector("[aria-busy]")) && drawing.has(holder); ) await drawing.get(holder);
}

// A placeholder that `draw` fills once the document is here.
function later(name, draw) {
  const holder = el("div.later", el("p.quiet", "Working it out…"));
  return busy(
    holder,
    load(name).then((value) => fill(holder, draw(value))),
  );
}

// Reads a value in "localStorage" or "sessionStorage", or first sets it. A browser may refuse either, or be full.
function stored(storage, key, value) {
  try {
    if (value !== undefined) window[storage].setItem(`tiltyard ${key}`, JSON.stringify(value));
    return JSON.parse(window[storage].getItem(`tiltyard ${key}`));
  } catch {
    return null;
  }
}
