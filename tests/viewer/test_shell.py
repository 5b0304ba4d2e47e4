"""What every page shares, at a laptop's size and a phone's: the reader's place, the theme, and a server that stops."""

import re
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from benchmarks.browser import viewing
from tests.fixtures.reports import duel_rounds
from tests.fixtures.seasons import write_log
from tests.viewer.pages import broken_words, fits_the_width, go, settled
from tests.viewer.samples import DUEL

pytestmark = pytest.mark.slow
PLACE = """row => [
    Math.round(row.getBoundingClientRect().top / 4), row.closest("tbody").rows.length > 15,
    row.contains(document.activeElement), String(getSelection()),
]"""


@pytest.fixture(scope="module")
def duels(tmp_path_factory):
    """Nobody captures a flag, so the list of failures is long."""
    folder = tmp_path_factory.mktemp("duels")
    for _ in range(12):
        write_log(folder, ["hare", "tortoise"], duel_rounds("0", "0"))
    return folder


def test_updates_back_and_a_restart_of_the_server_keep_the_reader_s_place(visit, duels, screen, tmp_path):
    season = shutil.copytree(duels, tmp_path / "season")
    with viewing(season) as address:
        page = visit(season, address, "findings", viewport=screen)
        failures = page.locator("figure", has=page.get_by_role("heading", name="Failures"))
        failures.get_by_role("button", name="Show more").click()
        href = failures.locator("tbody tr").nth(17).locator("a").first.get_attribute("href")
        row = failures.locator("tr", has=page.locator(f'a[href="{href}"]')).last
        row.locator("a").first.focus()
        row.evaluate("row => { row.scrollIntoView({ block: 'center' }); getSelection().selectAllChildren(row) }")
        place = row.evaluate(PLACE)
        assert place[1:3] == [True, True] and place[3]
        page.evaluate(
            """new MutationObserver(() => (window.wentBlank ||= !document.querySelector("main figure")))
                .observe(document.querySelector("main"), { childList: true, subtree: true })"""
        )
        shutil.copytree(DUEL, season / "new")
        expect(page.locator(".heading")).to_contain_text("13 episodes")
        assert (row.evaluate(PLACE), page.evaluate("wentBlank")) == (place, False)
        for leave in (page.go_back, page.get_by_role("link", name="Back to Findings").click):
            page.keyboard.press("Enter")
            expect(page.locator(".replay")).to_be_visible()
            leave()
            expect(row.locator("a").first).to_be_focused()
            assert row.evaluate(PLACE) == place
    page.get_by_role("link", name="Episodes", exact=True).first.click()
    expect(page.get_by_text("The server does not answer")).to_be_in_viewport()
    with viewing(season, "--port", str(urlsplit(address).port)):
        expect(page.locator(".episodes tbody tr")).to_have_count(13)
        expect(page.get_by_text("The server does not answer")).to_be_hidden()
        page.route("**/replay", lambda route: route.abort(), times=1)
        go(page, "episode/new")
        expect(page.locator(".total").first).to_have_text(re.compile(r"\d"))
        expect(page.get_by_text("The server does not answer")).to_be_hidden()


def test_the_theme_is_remembered_and_scores_and_names_fit_the_screen(visit, season, screen):
    page = visit(season, "exported", "?game=duel-1", viewport=screen, color_scheme="light")
    page.get_by_role("button", name="light and dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 19, 23)")
    shown = {"?game=duel-1": ".ranking tbody :is(th, td)", "episodes": ".seat-line *", "episode/duel": ".score *"}
    for place, selector in shown.items():
        go(page, place)
        expect(page.locator(selector).first).to_be_visible()
        settled(page)
        assert (fits_the_width(page.locator(selector)), broken_words(page.locator(selector))) == (True, []), place
