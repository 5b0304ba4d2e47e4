"""Estimates, lost time, crashes and voids, in the report, the ranking and each export."""

import csv
import json

import pytest

from tests.fixtures.commands import tiltyard
from tests.fixtures.reports import model, row, write_troubled
from tests.fixtures.seasons import ROLES, write_log
from tiltyard.formats.export import export
from tiltyard.results.ranking import RankingRequest, rank
from tiltyard.results.report.build import build_report
from tiltyard.viewer.static import export_html


@pytest.fixture
def runs(tmp_path):
    write_troubled(tmp_path / "runs")
    return tmp_path / "runs"


def test_a_report_marks_only_the_estimates_and_gives_the_limits_and_lost_time(runs):
    (section,) = build_report(runs).sections
    slow, sound = row(section, "effort", "slow"), row(section, "effort", "sound")
    assert {name: cell.text for name, cell in slow.items() if cell.estimated} == {
        "tokens": "~330 [too few] n=1",
        "cost": "~$0.50 [too few] n=1",
    }
    assert not any(cell.estimated for cell in sound.values())
    assert (slow["lost to provider"].value, slow["extra time"].value) == (8, 7)
    limits = next(each.values for each in section.conditions if each.name == "limits")
    assert limits == ("no budget, 40 turns a seat, 90,000 tokens a seat",)


@pytest.mark.slow
def test_the_terminal_shows_the_marks_the_fault_and_the_last_lines(runs):
    shown = tiltyard("report", runs, "--details").stdout
    assert "\nenvironment (account): slow" in shown and "\n    | <b>KeyError</b>\n" in shown
    shown = tiltyard("rank", runs).stdout
    assert ("~$0.50" in shown, "~$0.25" in shown, "~ includes an estimate" in shown) == (True, False, True)
    assert "what failed: account (1)" in shown and "keep their scores: slow (1)" in shown


def test_the_table_marks_estimates_and_faults(runs, tmp_path):
    export(runs, "csv", tmp_path / "t.csv")
    rows = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    assert {(each["entrant"], each["match_cost_estimated"], each["match_fault"]) for each in rows} == {
        ("slow", "1", ""),
        ("sound", "0", ""),
        ("slow", "0", "account"),
        ("sound", "0", "account"),
    }
    assert {each.name: each.cost_usd for each in rank(tmp_path / "t.csv", RankingRequest()).entrants} == {
        "slow": 0.5,
        "sound": 0.25,
    }


def test_a_trajectory_marks_estimates_and_lists_incidents(runs, tmp_path):
    export(runs, "atif", tmp_path / "out")
    found = [json.loads(path.read_text()) for path in (tmp_path / "out").glob("*-north.json")]
    played, void = sorted(found, key=lambda each: each["extra"]["status"])
    assert ["extra" in step["metrics"] for step in played["steps"] if "metrics" in step] == [False, True, False]
    assert played["final_metrics"]["extra"] == {"estimated": True}
    extra = played["extra"]
    assert [each["type"] for each in extra["incidents"]] == ["seat.extra_time", "machine.stalled", "model.checked"]
    assert (extra["turns"], extra["seconds_lost_to_provider"], extra["extra_seconds"]) == (40, 8, 7)
    assert (void["extra"]["fault"], void["extra"]["incidents"][0]["detail"]) == ("account", "Add credit.")


@pytest.mark.slow
def test_inspect_marks_estimates_and_faults(runs, tmp_path):
    from inspect_ai.log import read_eval_log

    export(runs, "inspect", tmp_path / "t.eval")
    samples = [each for each in read_eval_log(tmp_path / "t.eval").samples if each.metadata["role"] == "north"]
    played, void = sorted(samples, key=lambda each: each.metadata["status"])
    outputs = [event.output for event in played.events if event.event == "model"]
    assert [(each.metadata, each.stop_reason) for each in outputs if each.metadata] == [
        ({"estimated": True}, "max_tokens")
    ]
    assert "machine.stalled" in {event.data["type"] for event in played.events if event.event == "info"}
    assert void.error.message.startswith("void (account)")


@pytest.mark.parametrize("game", ["duel", "network", "patch", "readiness"])
def test_an_episode_that_was_void_before_anything_was_built_opens_everywhere(tmp_path, game):
    write_log(tmp_path / "runs", map(model, ROLES[game]), [], game=game, status="void", fault="provider")
    assert {each.reason for each in build_report(tmp_path / "runs").sections[0].failures} == {"provider"}
    for kind in ("csv", "atif"):
        assert export(tmp_path / "runs", kind, tmp_path / kind).unread == ()
    export_html(tmp_path / "runs", tmp_path / "site")
    pages = "".join(path.read_text() for path in (tmp_path / "site" / "data").rglob("*.js"))
    assert ("the provider failed" in pages, "cannot show it" in pages) == (True, False)
