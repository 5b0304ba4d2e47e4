"""A season's pages in Chromium, at a laptop's size and a phone's: what they say, lead to and save."""

import csv
import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.fixtures.reports import duel_rounds, row
from tests.fixtures.seasons import write_log
from tests.fixtures.studies import write_forfeit
from tests.viewer.pages import broken_words, fits_the_width, go, settled
from tiltyard.core.events import AgentEnded
from tiltyard.results.ranking import RankingRequest, rank
from tiltyard.results.report.build import build_report
from tiltyard.store.journal import Planned, hold
from tiltyard.viewer.static import export_html

pytestmark = pytest.mark.slow
LONG = "basic:claude-sonnet-4-5-20250929@high"
LISTED = ".episodes tbody tr"


@pytest.fixture(scope="module")
def bots(tmp_path_factory):
    """Eight bundles, of which one is void and one a copy. It is exported while a tournament of 72 holds it."""
    folder = tmp_path_factory.mktemp("bots")
    for task, north, south in (("lockers", "11", "00"), ("lockers", "10", "01"), ("meterhub", "11", "10")):
        write_log(folder, [LONG, "bot:skill-75"], duel_rounds(north, south), task=task)
    crash = AgentEnded(seat="south", how="failed", detail="exit status 1")
    write_log(folder, [LONG, "crasher"], [*duel_rounds("11", "00"), crash], task="meterhub")
    write_log(folder, ["bot:skill-75", "bot:idle"], duel_rounds("01", "00"), task="meterhub")
    write_log(folder, ["bot:skill-75", "bot:idle"], duel_rounds("00", "00"), task="meterhub", status="void")
    shutil.copytree(write_forfeit(folder, "bot:idle", "bot:shutdown"), folder / "z-copy")
    return folder


@pytest.fixture(scope="module")
def site(bots, tmp_path_factory):
    with hold(bots) as journal:
        journal.append(Planned(episodes=72, adaptive=False))
        export_html(bots, out := tmp_path_factory.mktemp("site"))
    return f"{out.as_uri()}/"


def opened(visit, site, screen, place):
    page = visit(None, site, place, viewport=screen)
    settled(page)
    return page


def card(page, title):
    return page.locator("figure", has=page.get_by_role("heading", name=re.compile(rf"^{title}( \(\d+\))?$")))


def leads_to(page, link, count):
    link.click()
    expect(page.locator("h1")).to_have_text("Episodes")
    expect(page.locator(LISTED)).to_have_count(count)
    page.go_back()
    expect(link).to_be_focused()


def download(page, button):
    with page.expect_download() as started:
        page.get_by_role("button", name=button, exact=True).click()
    return started.value.suggested_filename, started.value.path().read_bytes()


def test_the_standings_explain_themselves_and_lead_to_their_episodes(visit, bots, site, screen):
    page = opened(visit, site, screen, "")
    expect(page.locator(".heading")).to_contain_text("6 of 72, still playing")
    expect(page.locator(".ranking dt")).to_contain_text(["Rank", "Score", "90% interval", "Won", "Void", "*"])
    expect(page.locator(".ranking")).to_contain_text("this entrant has itself played fewer than 40")
    expect(page.locator(".ranking tbody td").first).to_have_text(re.compile(r"^\d( (or|to) \d)?$"))
    shown = page.locator(".ranking tbody :is(th, td), .plot")
    assert (fits_the_width(shown), broken_words(page.locator("tbody th"))) == (True, [])
    idle = page.locator(".ranking tr", has_text="bot:idle")
    for label, count in (("Score", 2), ("Played", 2), ("Void", 1)):
        leads_to(page, idle.locator(f'[data-label="{label}"] a'), count)
    forfeit = re.compile(r"bot:idle: captures 0%.* won 1 of 4 rounds")
    expect(card(page, "Attack against defense").locator("svg")).to_contain_text("rounds won by forfeit")
    leads_to(page, card(page, "Attack against defense").get_by_role("link", name=forfeit).last, 2)
    leads_to(page, page.get_by_role("link", name=f"{LONG}, bot:skill-75: 2–0–1"), 3)
    leads_to(page, card(page, "Standings by batch").get_by_role("link", name="bot:skill-75, after 8"), 4)
    for label, interval in (("on these tasks", "these-tasks"), ("on tasks like these", "tasks-like-these")):
        first = rank(bots, RankingRequest(interval=interval)).entrants[0]
        assert page.get_by_role("radio", name=label).is_checked() == (interval == "these-tasks")
        page.get_by_role("radio", name=label).check()
        expect(page.locator(".ranking figcaption")).to_contain_text(label)
        expect(page.locator(".ranking tbody tr").first).to_contain_text(f"{first.low:.1f} to {first.high:.1f}")
        page.get_by_role("link", name="Findings", exact=True).click()
        expect(page.locator("h1")).to_have_text("Findings")
        expect(page.locator(".findings").first).to_contain_text(f"[{first.low:.1f}..{first.high:.1f}]")
        page.go_back()
        expect(page.locator(".ranking")).to_be_visible()


def test_the_findings_lead_to_their_episodes_and_failures_can_be_filtered(visit, bots, site, screen):
    page, (section,) = opened(visit, site, screen, "findings"), build_report(bots).sections
    assert (fits_the_width(page.locator(".finding")), broken_words(page.locator("tbody th"))) == (True, [])
    expect(card(page, "Scores")).to_contain_text("the mean of each task's mean")
    captured = card(page, "Time to first capture and first patch").locator("tr", has_text="bot:skill-75")
    assert len(section.bundles_of(row(section, "firsts", "bot:skill-75")["time to first capture"])) == 3
    leads_to(page, captured.locator('[data-label="time to first capture"] a'), 3)
    leads_to(page, page.locator(".plot").get_by_role("link", name=f"{LONG}, round 2"), 4)
    failures = card(page, "Failures")
    expect(failures.locator(LISTED)).to_have_count(len(section.failures))
    # It captured nothing there, but won by a forfeit.
    failures.get_by_role("searchbox").fill("lockers bot:idle")
    expect(failures.get_by_role("status")).to_contain_text("0 of")
    failures.get_by_label("Filter by cause").select_option("did nothing")
    failures.get_by_role("searchbox").fill("meterhub IDLE ")
    expect(failures.locator(LISTED).get_by_role("link")).to_have_text(["The whole episode"])
    failures.get_by_label("Filter by cause").select_option("")
    failures.get_by_role("searchbox").fill("crashed")
    failures.get_by_role("link", name=re.compile(r"Event \d+, which shows it: crasher on meterhub")).click()
    expect(page.locator(".inspector")).to_contain_text("exit status 1")
    page.go_back()
    expect(failures.get_by_role("searchbox")).to_have_value("crashed")
    expect(failures.locator(LISTED)).to_have_count(1)


def test_the_episodes_sort_filter_and_search_and_a_copy_is_marked(visit, site, screen):
    page = opened(visit, site, screen, "episodes")
    expect(page.locator(LISTED, has_text="A copy of another bundle")).to_have_count(1)
    assert fits_the_width(page.get_by_text("A copy of another bundle"))
    page.get_by_role("searchbox").fill("skill-75 lockers ")
    expect(page.get_by_role("status").last).to_have_text("2 of 8 episodes")
    page.get_by_role("searchbox").fill("")
    page.get_by_label("Filter by entrant").select_option("bot:skill-75")
    page.get_by_label("Sort").select_option("-score")
    scores = page.locator(".seat-line", has_text="bot:skill-75").locator(".strong")
    expect(scores).to_have_text(["83.3", "66.7", "50.0", "33.3", "–"])
    if screen["width"] > 700:
        page.get_by_role("button", name="Score").click()
        expect(page.get_by_role("button", name="Score")).to_be_focused()
    else:
        page.get_by_label("Sort").select_option("score")
    page.reload()
    expect(scores).to_have_text(["33.3", "50.0", "66.7", "83.3", "–"])
    assert fits_the_width(page.locator(".seat-line *, select"))


def test_every_figure_can_be_saved_from_an_export_and_prints_whole(visit, site, screen):
    page = opened(visit, site, screen, "")
    name, chart = download(page, "Save Head to head as SVG")
    drawn = card(page, "Head to head").locator("svg text").all_text_contents()
    assert (name, re.findall(r">([^<]+)</text>", chart.decode())) == ("duel-head-to-head.svg", drawn)
    table = csv.DictReader(download(page, "Save Leaderboard as CSV")[1].decode().splitlines())
    expect(page.locator('[data-label="Score"]')).to_have_text([f"{float(each['Score']):.1f}" for each in table])
    assert b"\\begin{tabular}" in download(page, "Save By task as LaTeX")[1]
    for place in ("", "findings", "episodes"):
        page.emulate_media(media="screen")
        go(page, place)
        expect(page.locator("h1")).to_contain_text(place or "standings", ignore_case=True)
        settled(page)
        expect(page.locator(".card:not(:has(.saving button))")).to_have_count(0)
        # The width of A4 within its margins.
        page.set_viewport_size({"width": 700, "height": 1000})
        page.emulate_media(media="print")
        assert fits_the_width(page.locator("td, .plot, .range")), place
        expect(
            page.locator(".plot:not(:visible), .range:not(:visible), td:not(:visible), .saving:visible")
        ).to_have_count(0)


def test_a_served_season_saves_pdf_and_png_and_says_when_it_is_playing(visit, bots, tmp_path):
    (season := tmp_path / "season").mkdir()
    with hold(season) as journal:
        journal.append(Planned(episodes=3, adaptive=False))
        page = visit(season)
        expect(page.locator("main")).to_contain_text("0 of 3, still playing")
        expect(page.locator("main")).to_contain_text("There is no episode to show yet.")
        shutil.copytree(bots / "z-copy", season / "first")
        expect(page.locator("main")).to_contain_text("1 of 3, still playing")
    expect(page.locator("main")).to_contain_text("1 of 3, not playing now")
    assert download(page, "Save Leaderboard as PDF")[1].startswith(b"%PDF")
    assert download(page, "Save Leaderboard as PNG")[1].startswith(b"\x89PNG")
