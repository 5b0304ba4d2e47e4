// A table that can be searched, filtered and sorted. The choices are kept in the address, so they outlast an update.

const currentQuery = () => new URLSearchParams(addressed()[1]);
const addressWith = (changes) => address(addressed()[0], { ...Object.fromEntries(currentQuery()), ...changes });
const inOrder = new Intl.Collator("en", { numeric: true }).compare;

// Rows that have no value come last, whichever way the rest run.
function sortedBy(items, value, descending) {
  const compare = (a, b) => (typeof a === "number" ? a - b : inOrder(a, b));
  const pairs = items.map((item) => [value(item), item]);
  pairs.sort(([a], [b]) =>
    a == null || b == null ? (a == null) - (b == null) : compare(a, b) * (descending ? -1 : 1),
  );
  return pairs.map(([, item]) => item);
}

// `prefix` tells apart the lists of one page. Each of `columns` has one or more headings, and those in `orders` sort.
// Each of `filters` gives the values under which an item is found, and `fits` is any further test.
function searchableList({
  prefix = "",
  noun,
  items,
  text,
  columns,
  orders,
  usual,
  filters,
  fits,
  drawRow,
  step,
  extra,
}) {
  const chosen = (key) => currentQuery().get(prefix + key) ?? "";
  const order = () => (Object.hasOwn(orders, chosen("sort").replace(/^-/, "")) ? chosen("sort") : usual);
  const [count, results] = [el("p.quiet", { role: "status" }), el("div")];

  function choose(key, value) {
    rewriteAddress(addressWith({ [prefix + key]: value }));
    const focused = document.activeElement.id;
    draw();
    document.getElementById(focused)?.focus({ preventScroll: true });
  }

  function heading(title) {
    const key = title.toLowerCase();
    if (!orders[key]) return el("span", title);
    const onclick = () => choose("sort", order() === key ? `-${key}` : key);
    const arrow = el("span", { "aria-hidden": "true" }, { [key]: " ▲", [`-${key}`]: " ▼" }[order()]);
    return el("button.sort", { id: `${prefix}by-${key}`, type: "button", onclick }, title, arrow);
  }

  function draw() {
    const [words, key, descending] = [wordsOf(chosen("q")), order().replace(/^-/, ""), order().startsWith("-")];
    const active = Object.entries(filters).flatMap(([name, values]) => (chosen(name) ? [[values, chosen(name)]] : []));
    const query = currentQuery();
    const found = items.filter(
      (item) =>
        active.every(([values, wanted]) => values(item).includes(wanted)) &&
        (fits?.(item, query) ?? true) &&
        holdsAll(text(item), words),
    );
    const head = columns.map((titles) => {
      const sorted = titles.some((title) => title.toLowerCase() === key) && (descending ? "descending" : "ascending");
      const titled = titles.map(heading);
      return el("th", { scope: "col", "aria-sort": sorted }, titles.length > 1 ? el("div.seat-headings", titled) : titled);
    });
    const body = el("tbody");
    const more = showMore(
      body,
      sortedBy(found, (item) => orders[key](item, query), descending),
      drawRow,
      step,
    );
    const all = counted(items.length, noun);
    fill(count, found.length < items.length ? `${found.length.toLocaleString("en")} of ${all}` : all);
    fill(results, scrolling(`${noun}s`, el("table.episodes", el("thead", el("tr", head)), body)), more);
    sorter.value = order();
  }

  function menu(key, label, options) {
    const onchange = ({ target }) => choose(key, target.value);
    const drawn = options.map(([value, words]) => {
      // An option's value is set as a property, so that it is the very string that the items hold.
      const option = el("option", { selected: value === chosen(key) }, words);
      return Object.assign(option, { value });
    });
    return el("select", { id: prefix + key, "aria-label": label, onchange }, drawn);
  }

  const menus = Object.entries(filters).map(([key, values]) => {
    const seen = [...new Set([...items.flatMap(values), chosen(key)])].filter(Boolean).sort(inOrder);
    const options = [["", `Any ${key}`], ...seen.map((value) => [value, value])];
    return (seen.length > 1 || chosen(key) !== "") && menu(key, `Filter by ${key}`, options);
  });
  const ways = Object.keys(orders).flatMap((key) => [
    [key, `Sort by ${key} ▲`],
    [`-${key}`, `Sort by ${key} ▼`],
  ]);
  const sorter = menu("sort", "Sort", ways);
  const label = `Search the ${noun}s by several words`;
  const attributes = { id: `${prefix}search`, type: "search", value: chosen("q"), placeholder: label };
  const box = el("input", { ...attributes, "aria-label": label, oninput: () => choose("q", box.value) });
  draw();
  return [el("div.toolbar.choices", box, menus, sorter), extra, count, results];
}
