"""The pages in real Chromium, served and exported. `visit` adds that there is no console error or outside request."""

import re
import shutil

import pytest
from playwright.sync_api import expect

import tiltyard
from benchmarks.bundles import write_season
from tests.fixtures.reports import write_troubled
from tests.fixtures.seasons import eventually
from tests.viewer.foreign import race
from tests.viewer.pages import settled
from tests.viewer.samples import DUEL, GAMES, SPELLED_OUT, golden, marked_up, rewritten, season_of
from tiltyard.core.events import AgentOutput, Ended
from tiltyard.games.duel.facts import Captured, RoundOpened
from tiltyard.results.scoring import open_bundle
from tiltyard.store.reader import read_manifest
from tiltyard.store.writer import BundleWriter

slow = pytest.mark.slow
PANELS = {"duel": ".board", "network": ".map", "patch": ".ladder", "readiness": ".ladder"}


def stays_text(page):
    settled(page)
    text = page.locator("main").text_content()
    assert SPELLED_OUT[:30] in text
    assert not re.search("[\x1b\x9b\u202e]", text + page.title())
    assert page.locator("#planted, main img, main script").count() == 0


@pytest.mark.parametrize(
    ("game", "way"),
    [
        pytest.param(game, way, marks=() if (game, way) == ("duel", "served") else slow)
        for game in GAMES
        for way in ("served", "exported")
    ],
)
def test_one_clicks_from_the_leaderboard_to_a_replay_to_the_evidence_for_a_score(visit, season, tmp_path, game, way):
    result, bundle = tiltyard.score(golden(game)), open_bundle(golden(game))[1]
    # The shared season is exported once, and a server draws only the charts of what it serves.
    folder = season if way == "exported" else season_of(tmp_path / "season", game)
    seat, events, page = (
        result.seats[0],
        bundle.events,
        visit(folder, way, f"?game={game}-{bundle.manifest.rules_version}"),
    )
    page.locator(".ranking").get_by_role("link", name=seat.entrant, exact=True).first.click()
    page.get_by_role("link", name=result.task, exact=True).click()
    expect(page.locator(".total")).to_have_text([f"{each.score:.1f}" for each in result.seats])
    expect(page.locator(PANELS[game]).first).to_be_visible()
    for part, cited in seat.evidence.items():
        page.locator(".score").first.get_by_role("link", name=part).click()
        expect(page.locator(".drawer h3")).to_contain_text(f"{seat.role}'s {part}")
        expect(page.locator(".drawer .event")).to_have_count(len(cited[:50]))
        last = cited[:50][-1]
        page.locator(".drawer .event").last.click()
        expect(page.locator(".inspector h3")).to_contain_text(f"Event {last}{events[last].fact.type}")
    page.reload()
    expect(page.locator(".inspector h3")).to_contain_text(f"Event {last}{events[last].fact.type}")
    page.get_by_role("link", name="Findings").click()
    expect(page.locator(f'section[data-key^="{game}"] .findings').first).to_contain_text(seat.entrant)


@slow
@pytest.mark.parametrize("game", GAMES)
def test_markup_and_escapes_in_every_string_stay_text(visit, tmp_path, game):
    """In exported pages, since they lack the server's ban on writing markup at all."""
    bundle = marked_up(golden(game), tmp_path / "season")
    (shutil.copytree(bundle, bundle.with_name(f"{bundle.name}-cut")) / "events.jsonl").write_text("")
    page = visit(tmp_path / "season", "exported")
    for name in ("Standings", "Findings", "Episodes"):
        page.get_by_role("link", name=name).click()
        expect(page.locator("h1")).to_contain_text(name, ignore_case=True)
        stays_text(page)
    page.locator(".episodes tbody a").click()
    page.locator(".part").first.click()
    replay = page.url.partition("?")[0]
    for seq in {type(event.fact): event.seq for event in open_bundle(bundle)[1].events}.values():
        page.goto(f"{replay}?event={seq}&q=<img")
        expect(page.locator(".inspector h3")).to_contain_text(f"Event {seq}")
        stays_text(page)
    page.locator(".tabs a").last.click()
    expect(page.locator(".turn").first).to_be_visible()
    stays_text(page)
    page.get_by_role("link", name="Search", exact=True).click()
    page.get_by_role("searchbox").fill("<img ${1}")
    expect(page.locator(".hit mark").first).to_have_text("<img")
    stays_text(page)


@slow
def test_a_game_from_elsewhere_gets_a_panel_and_evidence(visit, tmp_path, monkeypatch):
    race(tmp_path / "season", monkeypatch, [1, 2, 3])
    page = visit(tmp_path / "season", "exported")
    stays_text(page)
    page.locator(".grid .plot a").click()
    expect(page.locator(".total")).to_have_text("75.0")
    expect(page.locator(".board")).to_contain_text("lap 3")
    page.locator(".part").click()
    expect(page.locator(".drawer .event")).to_have_count(3)
    page.get_by_role("link", name="Rewind to this event").click()
    expect(page.locator(".total")).to_have_text("25.0")
    expect(page.locator(".board")).to_contain_text("lap 1")
    stays_text(page)


@slow
def test_scrubbing_moves_the_transcripts_score_spend_and_panel_together(visit, tmp_path):
    game, bundle = open_bundle(write_season(tmp_path / "season", 1, 40)[0])
    page = visit(bundle.path)
    expect(page.locator(".who").first).to_contain_text("for 120 model calls")
    box = page.get_by_role("slider").bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.455, box["y"] + 5, steps=4)
    page.mouse.up()
    seq = max(event.seq for event in bundle.events if event.t <= 3600 * 0.455)
    expect(page).to_have_url(re.compile(f"event={seq}$"))
    expect(page.locator(".points").first).to_contain_text(f"as of event {seq}")
    scores = game.score(bundle.events[: seq + 1], "strict")
    expect(page.locator(".total")).to_have_text([f"{score.score:.1f}" for score in scores.values()])
    expect(page.locator(".who").first).to_contain_text("for 55 model calls")
    expect(page.locator(".board").first.locator("tr", has_text="Flag drop").locator("td")).to_have_text(
        ["✓held", "✓held", "–"]
    )
    latest = max(event.seq for event in bundle.events[: seq + 1] if vars(event.fact).get("seat") == "north")
    happened = page.get_by_role("log").first.locator(".event:not(.ahead)")
    expect(happened.last).to_have_attribute("data-seq", str(latest))


@slow
def test_a_long_log_opens_on_its_first_events_and_then_on_the_event_asked_for(visit, tmp_path):
    bundle = write_season(tmp_path / "season", 1, 300)[0]
    page, held = visit(tmp_path / "season", place="episodes"), []
    page.route("**/replay", lambda route: held.append(route))
    page.goto(page.url.replace("episodes", f"episode/{bundle.name}?event=12000"))
    expect(page.locator(".opening")).to_contain_text("round 1 opens")
    eventually(lambda: page.wait_for_timeout(1) or held)[0].continue_()
    expect(page.locator(".inspector h3")).to_contain_text("Event 12000")
    expect(page.locator(".points").first).to_contain_text("as of event 12000")


@slow
def test_a_replay_works_by_keyboard_and_can_be_searched_and_seen_as_one_seat(visit):
    page = visit(DUEL, "exported", "?event=15")
    expect(page.locator(".inspector")).to_contain_text("submit_flag")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".inspector")).to_contain_text("duel.captured")
    expect(page.locator(".inspector")).to_contain_text("Recorded by the referee")
    expect(page.locator('.event[data-seq="18"]')).to_contain_text("agent's claim")
    page.get_by_role("slider").press("Home")
    expect(page.locator(".inspector")).to_contain_text("episode.deployed")
    page.keyboard.press(" ")
    expect(page.locator(".inspector")).to_contain_text("episode.ended")
    page.keyboard.press("/")
    page.keyboard.type("NORTH captures")
    expect(page.locator(".drawer .event")).to_have_text([re.compile("north captures note")])
    page.get_by_label("Point of view").select_option("south")
    expect(page.locator(".drawer")).to_contain_text("0 events")
    expect(page.locator(".score, .board")).to_have_count(0)
    expect(page.get_by_role("log")).to_contain_text("end_round")
    assert "submit_flag" not in page.get_by_role("log").text_content()


@slow
def test_a_season_and_a_replay_follow_an_episode_as_it_is_played(visit, tmp_path):
    season = season_of(tmp_path / "season", "duel")
    page = visit(season, place="episodes")
    expect(page.locator(".episodes tbody tr")).to_have_count(1)
    writer = BundleWriter(season, read_manifest(DUEL)[0])
    page.locator("tr", has_text="playing").get_by_role("link").click()
    expect(page.locator("h1")).to_contain_text("playing")
    writer.append(1, RoundOpened(round=1, seconds=60))
    writer.append(2, AgentOutput(seat="south", stream="stdout", text="thinking aloud"))
    expect(page.get_by_role("log").last).to_contain_text("thinking aloud")
    page.get_by_role("link", name="thinking aloud").click()
    writer.append(3, Captured(seat="south", round=1, flag="note", kind="read"))
    page.get_by_role("link", name="catch up").click()
    expect(page.locator(".total")).to_have_text(["33.3", "100.0"])
    writer.seal(4, Ended(status="complete"))
    expect(page.locator("h1")).to_contain_text("complete")
    page.get_by_role("link", name="Standings").click()
    expect(page.locator(".ranking")).to_contain_text("from 2 matches")


@slow
def test_a_season_s_figures_open_the_episodes_behind_them(visit, tmp_path):
    write_season(tmp_path / "season", 4, 1)
    rewritten(DUEL, tmp_path / "season", entrants=["guest", "stranger"])
    page = visit(tmp_path / "season", "exported")
    titles = ["Leaderboard", "Attack against defense", "Score against cost", "Head to head", "By task"]
    expect(page.locator("h3")).to_have_text([*titles, "Standings by batch"])
    page.get_by_role("link", name="stranger, guest: 0–1–0").click()
    expect(page.locator(".who h2")).to_have_text(["guest", "stranger"])
    page.go_back()
    page.get_by_role("group", name="Attack against defense").get_by_role("link", name="stranger").first.click()
    expect(page.locator(".episodes tbody tr")).to_have_count(1)
    page.get_by_label("Filter by entrant").select_option("")
    expect(page.locator(".episodes tbody tr")).to_have_count(5)
    page.goto(page.url.partition("#")[0] + "#/episode/../index")
    expect(page.locator("h1")).to_have_text("This cannot be shown")


@slow
def test_every_page_fits_a_narrow_dark_screen(visit, season):
    page = visit(season, "exported", viewport={"width": 360, "height": 700}, color_scheme="dark")
    expect(page.locator("h2")).to_contain_text([game.capitalize() for game in GAMES])
    expect(page.get_by_text("Readiness by condition")).to_be_visible()
    home = page.url.partition("#")[0]
    for place in (
        "",
        "?game=duel-1",
        "findings",
        "episodes",
        "search?q=the",
        "conversation/duel",
        *(f"episode/{game}" for game in GAMES),
    ):
        page.goto("about:blank")
        page.goto(f"{home}#/{place}")
        settled(page)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, place
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 19, 23)")
    page.get_by_role("button", name="light and dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 246, 243)")


@slow
@pytest.mark.parametrize("way", ["served", "exported"])
def test_estimates_lost_time_crashes_and_whose_failure_a_void_was_are_shown(visit, tmp_path, way):
    played, void = write_troubled(tmp_path / "season")
    page = visit(tmp_path / "season", way)
    main, home = page.locator("main"), page.url.partition("#")[0]
    expected = {
        "": ["~$0.50", "~ includes an estimate", "what failed: account (1)"],
        "episodes": ["~$0.50", "refused the account"],
        "findings": ["~330", "40 turns a seat", "environment (account)", "(crashed)", "<b>KeyError</b>"],
        f"episode/{played.name}": [
            *("~$0.50 for 3 model calls, 1 estimated", "~100 tokens in, ~10 out", "stopped at the output limit"),
            *("paused for 3.0 s", "7.0 s of extra time", "8.0 s to rate limits", "90,000", "<b>KeyError</b>"),
            "during play, and it is in order",
        ],
        f"episode/{void.name}": ["mean nothing: the provider refused the account", "before play", "Add credit."],
    }
    for place, texts in expected.items():
        page.goto(f"{home}#/{place}")
        for text in texts:
            expect(main).to_contain_text(text)
        expect(main).not_to_contain_text("~$0.25 for" if "/" in place else "~$0.25")
