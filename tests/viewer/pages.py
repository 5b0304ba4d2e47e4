"""What the browser tests ask of any page."""

from playwright.sync_api import expect

# A word is broken if its letters are on more than one line.
_BROKEN_WORDS = """nodes => nodes.flatMap(node => {
    const [walk, broken] = [document.createTreeWalker(node, NodeFilter.SHOW_TEXT), []];
    while (walk.nextNode()) for (const word of walk.currentNode.data.matchAll(/\\w+/g)) {
        const range = new Range();
        range.setStart(walk.currentNode, word.index);
        range.setEnd(walk.currentNode, word.index + word[0].length);
        if (range.getClientRects().length > 1) broken.push(word[0]);
    }
    return broken;
})"""


def settled(page):
    expect(page.locator("h1")).to_be_visible()
    expect(page.locator("[aria-busy], progress")).to_have_count(0)


def go(page, place):
    """Follows an address within the site that is open."""
    page.goto(f"{page.url.partition('#')[0]}#/{place}")


def fits_the_width(locator):
    """Whether every match, of which there must be one, can be read without scrolling sideways."""
    rights = locator.evaluate_all("nodes => nodes.map(node => node.getBoundingClientRect().right - innerWidth)")
    return max(rights) <= 0


def broken_words(locator):
    return locator.evaluate_all(_BROKEN_WORDS)
