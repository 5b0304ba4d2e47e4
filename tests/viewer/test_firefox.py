"""The static export, opened from a disk in real Firefox."""

import pytest

from tests.viewer.conftest import SCREENS
from tests.viewer.firefox import firefox

ESCAPE, RIGHT = "\ue00c", "\ue014"
ON_SCREEN = """(({{ top, bottom }}) => top >= 0 && bottom <= innerHeight)(
    document.querySelector('{}').getBoundingClientRect())"""


@pytest.mark.slow
def test_an_export_goes_from_the_standings_to_evidence_and_from_a_search_to_a_turn(talkative, exported, tmp_path):
    with firefox(tmp_path) as tab:
        for screen in SCREENS.values():
            tab.command("browsingContext.setViewport", viewport=screen)
            tab.command("browsingContext.navigate", url=(exported(talkative) / "index.html").as_uri(), wait="complete")
            tab.find("h1", "tandings")
            tab.find("main figure .plot a use")
            tab.click('nav a[href="#/episodes"]')
            tab.click('main a[href="#/episode/duel"]')
            tab.click(".part")
            tab.find(".drawer .event", "captures")
            tab.find(".inspector h3", "Event 16")
            assert tab.value(ON_SCREEN.format(".inspector h3"))
            tab.type(ESCAPE)
            tab.find(".drawer[hidden]")
            tab.type(RIGHT)
            tab.find(".inspector h3", "Event 17")
            tab.click('nav a[href="#/search"]')
            tab.find("#search:focus")
            tab.type("handle_30_2 flaw")
            tab.find("[role=status].quiet", "1 turn in 1 conversation")
            tab.click(".hit")
            tab.find("#turn-30:focus mark", "flaw")
            assert tab.value(ON_SCREEN.format("#turn-30 mark"))
            assert tab.value("document.documentElement.scrollWidth <= innerWidth")
            tab.click("#turn-30 .seen a")
            tab.find(".inspector", "tool.called")
            tab.value("history.back()")
            tab.find("#turn-30 .seen a:focus")
            assert tab.value(ON_SCREEN.format("#turn-30 .seen a"))
            tab.value("history.back()")
            tab.find(".hit:focus", "Turn 30")
        tab.click("#theme")
        tab.command("browsingContext.reload", wait="complete")
        assert tab.value("getComputedStyle(document.body).backgroundColor") == "rgb(17, 19, 23)"
    assert tab.errors == []
