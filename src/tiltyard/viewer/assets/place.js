// The reader's place in a page: the scroll, open folds, lengthened lists, the selection and the focus.
//
// It is noted as paths from <main>, so it can be given back to a page that has been drawn again. A path finds a node
// by its id, `data-key` or address, and a table's row by its first link. Give `data-key` to any other node whose
// siblings may come and go. A log (`role="log"`) sets its own scroll.

const main = document.querySelector("main");
const scrolledBoxes = new Set();
const NEIGHBOURS = 20;

function identity(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const link = node.matches("tr") ? node.querySelector("a") : node;
  return `${node.nodeName} ${node.id || (node.dataset.key ?? link?.getAttribute("href") ?? "")}`;
}

const childrenLike = (parent, name) => [...parent.childNodes].filter((child) => identity(child) === name);

function pathTo(node) {
  if (!node || !main.contains(node)) return null;
  if (node === main) return [];
  if (node.id) return [node.id];
  const name = identity(node);
  return [...pathTo(node.parentNode), [name, childrenLike(node.parentNode, name).indexOf(node)]];
}

function nodeAt(path) {
  const follow = (node, step) =>
    typeof step === "string" ? document.getElementById(step) : node && childrenLike(node, step[0])[step[1]];
  return path?.reduce(follow, main);
}

function readPlace() {
  const [focus, selection] = [document.activeElement, getSelection()];
  const anchor = scrollY > 0 && document.elementFromPoint(innerWidth / 3, innerHeight / 2)?.closest("tr, [data-key]");
  for (const box of scrolledBoxes) if (!box.isConnected) scrolledBoxes.delete(box);
  const end = (node, offset) => [pathTo(node), offset];
  return {
    top: scrollY,
    anchor: anchor && [pathTo(anchor), anchor.getBoundingClientRect().top],
    lists: [...main.querySelectorAll(".more[data-shown]")].map((more) => [pathTo(more), Number(more.dataset.shown)]),
    folds: [...main.querySelectorAll("details[open]")].map(pathTo),
    boxes: [...scrolledBoxes].map((box) => [pathTo(box), box.scrollLeft, box.scrollTop]),
    focus: pathTo(focus),
    caret: focus.selectionStart != null && [focus.selectionStart, focus.selectionEnd, focus.selectionDirection],
    selection: !selection.isCollapsed && [
      end(selection.anchorNode, selection.anchorOffset),
      end(selection.focusNode, selection.focusOffset),
    ],
  };
}

// An item that is laid out only once it nears the screen would push `node` aside just after a scroll to it.
function layOutAround(node) {
  const siblings = [...node.parentNode.children];
  const at = siblings.indexOf(node);
  for (const near of siblings.slice(Math.max(0, at - NEIGHBOURS), at + NEIGHBOURS))
    near.style.contentVisibility = "visible";
}

// Whatever is no longer in the page is passed over.
function restorePlace({ top, anchor, lists, folds, boxes, focus, caret, selection }) {
  for (const [path, count] of lists) nodeAt(path)?.show?.(count);
  const open = new Set(folds.map(nodeAt));
  for (const fold of main.querySelectorAll("details")) fold.open = open.has(fold);
  for (const [path, left, down] of boxes) nodeAt(path)?.scrollTo(left, down);
  const focused = nodeAt(focus);
  focused?.focus({ preventScroll: true });
  if (caret) focused?.setSelectionRange(...caret);
  const ends = (selection || []).map(([path, offset]) => [nodeAt(path), offset]);
  const exists = ([node, offset]) => offset <= (node?.length ?? node?.childNodes.length);
  if (ends.length && ends.every(exists)) getSelection().setBaseAndExtent(...ends.flat());
  scrollTo(0, top);
  const held = anchor && nodeAt(anchor[0]);
  if (!held) return;
  layOutAround(held);
  scrollBy(0, held.getBoundingClientRect().top - anchor[1]);
}

// For a part of a page that draws itself again.
async function keepingPlace(redraw) {
  const place = readPlace();
  main.style.minHeight = `${main.offsetHeight}px`;
  await redraw();
  await drawn(main);
  main.style.minHeight = "";
  restorePlace(place);
}

document.addEventListener(
  "scroll",
  ({ target }) => main.contains(target) && target.role !== "log" && scrolledBoxes.add(target),
  { capture: true },
);

// Paper cannot be unfolded, so everything is opened while the page is printed.
addEventListener("beforeprint", () => {
  const place = readPlace();
  for (const more of main.querySelectorAll(".more")) more.show?.(Infinity);
  for (const fold of main.querySelectorAll("details")) fold.open = true;
  const shorten = () => {
    for (const more of main.querySelectorAll(".more")) more.show?.(0);
    restorePlace(place);
  };
  addEventListener("afterprint", shorten, { once: true });
});
