"""An episode's pages and the search, at a laptop's size and a phone's."""

import re

import pytest
from playwright.sync_api import expect

from tests.viewer.pages import fits_the_width, go, settled
from tests.viewer.samples import GOLDEN
from tiltyard.core.events import AgentOutput, Ended
from tiltyard.results.scoring import open_bundle
from tiltyard.store.reader import read_manifest
from tiltyard.store.writer import BundleWriter

pytestmark = pytest.mark.slow


def opened(page, seq):
    expect(page.locator(".inspector h3")).to_contain_text(re.compile(rf"^Event {seq}\D"))
    expect(page.locator(".inspector h3")).to_be_in_viewport(ratio=1)


def test_evidence_opens_on_the_screen_and_leaves_the_panel_as_it_is(visit, season, screen):
    page = visit(season, "exported", "episodes", viewport=screen)
    for game in ("patch", "readiness"):
        go(page, f"episode/{game}")
        expect(page.get_by_role("heading", level=1)).not_to_have_text("Episodes")
        expect(page.locator(".heading")).to_contain_text(game)
        settled(page)
        panel, total = page.locator(".panel").text_content(), page.locator(".total").text_content()
        for link in (page.locator(".part").first, page.locator(".ladder a").first):
            link.click()
            opened(page, re.search(r"event=(\d+)", page.url)[1])
            expect(page.locator(".panel")).to_have_text(panel)
            expect(page.locator(".total")).to_have_text(total)
    go(page, "episode/patch")
    page.locator(".part").first.click()
    page.get_by_role("link", name="Rewind to this event").click()
    expect(page.locator(".points")).to_contain_text("as of event")
    page.keyboard.press("Escape")
    row = page.get_by_role("log").last.locator(".event").first
    row.click()
    opened(page, row.get_attribute("data-seq"))
    page.get_by_role("link", name="Back to Episodes").click()
    expect(page.locator("h1")).to_have_text("Episodes")


def test_a_bad_address_says_what_is_shown_instead(visit, season, screen):
    page, last = visit(season, "exported", viewport=screen), len(open_bundle(season / "duel")[1].events) - 1
    for query, words, seq in (
        *((f"event={bad}", f'There is no event "{bad}"', last) for bad in (9999, "abc", -1, "3.5", "")),
        ("event=16&seat=north", "north could not see event 16. This is event 15.", 15),
        ("event=3&seat=east", 'no seat "east". It has north and south', 3),
        ("event=4&part=north.luck", 'no evidence for "north.luck"', 4),
    ):
        go(page, f"episode/duel?{query}")
        expect(page.get_by_text(words)).to_be_in_viewport()
        opened(page, seq)
        expect(page.locator(".position")).to_contain_text(re.compile(f"event {seq}$"))
    page.keyboard.press("ArrowRight")
    expect(page.locator(".misaddressed")).to_be_empty()
    go(page, "conversation/duel?turn=999")
    expect(page.get_by_text('There is no turn "999"')).to_be_in_viewport()


def test_the_keyboard_reaches_results_closes_lists_and_outlasts_the_controls(visit, season, screen):
    page = visit(season, "exported", "episode/duel", viewport=screen)
    results, part = page.locator(".drawer .event"), page.locator(".part").first
    settled(page)
    page.keyboard.press("/")
    page.keyboard.type("captures NORTH ")
    expect(results).to_have_count(1)
    for _ in range(3):
        page.keyboard.press("Tab")
    expect(results).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("#search")).to_be_focused()
    page.keyboard.type("submit_flag")
    page.keyboard.press("Enter")
    expect(results.first).to_be_focused()
    part.press("Enter")
    expect(page.locator(".drawer h3")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator(".drawer")).to_be_hidden()
    expect(part).to_be_focused()
    go(page, "episode/duel?event=14")
    page.get_by_label("Routine facts").check()
    expect(page).to_have_url(re.compile("routine=1"))
    page.keyboard.press("ArrowRight")
    opened(page, 15)
    page.get_by_label("Point of view").focus()
    page.keyboard.press("ArrowRight")
    opened(page, 16)
    page.locator('.transcript [data-seq="15"]').press("ArrowDown")
    expect(page.locator('.transcript [data-seq="17"]')).to_be_focused()


def test_a_search_of_the_season_leads_to_the_turn_and_the_turn_to_the_referee_s_event(visit, talkative, screen):
    page = visit(talkative, "served" if screen["width"] > 1000 else "exported", "search", viewport=screen)
    page.get_by_role("searchbox").fill('HANDLE_20_29 "read part20" ')
    expect(page.get_by_role("status").last).to_have_text("1 turn in 1 conversation, from 3 episodes.")
    page.get_by_role("searchbox").press("Enter")
    expect(page.locator(".hit")).to_be_focused()
    page.keyboard.press("Enter")
    turn = page.locator("#turn-20")
    expect(turn.locator("mark").first).to_be_in_viewport()
    expect(turn.get_by_text("handle_20_29", exact=True)).to_be_visible()
    expect(turn.locator(".label")).to_have_text(["reasoning", "reply", "shell", "output"])
    expect(turn.locator(".spent")).to_have_text("$5.00 for 20 model calls so far")
    expect(page.locator(".who")).to_contain_text("40 turns · $10.00 for 40 model calls")
    assert fits_the_width(turn.locator("*"))
    turn.get_by_role("link", name="north captures").click()
    expect(page.locator(".inspector")).to_contain_text("duel.captured")
    page.go_back()
    expect(turn.get_by_role("link", name="north captures")).to_be_in_viewport()
    page.get_by_role("link", name="Back to Search").click()
    expect(page.locator(".hit")).to_be_focused()


def test_a_replay_lists_facts_when_they_happened_opens_prompts_and_prints_whole(visit, talkative, screen):
    page = visit(talkative, "exported", "episode/network", viewport=screen)
    rows = page.get_by_role("log").nth(1).locator(".event")
    expect(rows).to_contain_text([re.compile(r"0:00\.5network\.reached"), re.compile(r"0:01\.0network\.acted")])
    go(page, "episode/talk?event=7&seat=north")
    kinds = ["agent.outputprompt", "model.called", "model.replied", "tool.called", "tool.replied", "model.called"]
    expect(page.get_by_role("log").locator(".event:not(.ahead) .meta")).to_contain_text(kinds)
    expect(page.locator(".inspector .entry")).to_contain_text(["handle_1_0"])
    expect(page.locator(".who")).to_contain_text("$0.25 for 1 model call so far, of $10.00 for 40 model calls in all")
    page.keyboard.press("ArrowRight")
    opened(page, 9)
    page.get_by_role("link", name="Read it in the conversation").click()
    expect(page.locator("#turn-2 h3")).to_be_in_viewport()
    printed = "addEventListener('beforeprint', () => (window.printed = document.querySelectorAll('{}').length))"
    events = len(open_bundle(talkative / "talk")[1].events)
    for place, selector, count in (
        ("conversation/talk", "details[open]", 39),
        ("episode/talk", ".paper .event", events),
    ):
        go(page, place)
        expect(page.locator(".tabs [aria-current]")).to_have_text(re.compile("Replay" if count > 39 else "north"))
        settled(page)
        page.evaluate(printed.format(selector))
        page.pdf()
        assert (page.evaluate("printed"), page.locator(selector).count()) == (count, 0)


def test_a_failed_job_is_listed_stepped_to_found_and_cited(visit, talkative, screen):
    page = visit(talkative, "exported", "episode/network?event=1", viewport=screen)
    opened(page, 1)
    expect(page.get_by_role("log").nth(1).locator(".event", has_text="network.job")).to_have_count(1)
    page.keyboard.press("ArrowRight")
    opened(page, 4)
    page.locator("#search").fill("fail")
    expect(page.locator('.drawer .event[data-seq="4"]')).to_be_visible()
    go(page, "episode/network")
    page.locator(".part", has_text="availability").click()
    opened(page, 4)


def test_a_stage_that_ran_says_so_and_names_its_outputs(visit, screen):
    page = visit(GOLDEN / "patch-bundle-2", "exported", viewport=screen)
    stage = page.locator(".ladder li", has_text="S3").get_by_role("link")
    expect(stage).to_contain_text("ran, but does not count")
    stage.click()
    expect(page.locator(".inspector h4", has_text="suites: own output")).to_be_visible()


def test_a_board_s_long_row_name_widens_its_column(visit, season, screen):
    page = visit(season, "exported", "episode/duel", viewport=screen)
    name = page.locator(".board tbody th div").first
    name.evaluate("name => (name.textContent = 'Suspicious Reverse Shell Command Line From A Web Server Process')")
    assert name.evaluate("name => name.offsetHeight / parseFloat(getComputedStyle(name).lineHeight)") < 3.5
    assert fits_the_width(name)


def test_a_live_conversation_grows_under_an_open_fold(visit, season, tmp_path):
    writer = BundleWriter(tmp_path, read_manifest(season / "duel")[0])
    writer.append(1, AgentOutput(seat="north", stream="command", text="$ seq 200\n"))
    writer.append(2, AgentOutput(seat="north", stream="stdout", text="a line of output\n" * 200))
    page = visit(writer.path, place=f"conversation/{writer.path.name}")
    page.locator("summary").click()
    writer.append(3, AgentOutput(seat="north", stream="command", text="$ exit\n"))
    expect(page.locator(".turn")).to_have_count(2)
    expect(page.locator("details[open] summary")).to_be_focused()
    writer.seal(4, Ended(status="complete"))
    expect(page.locator("h1")).to_contain_text("complete")
