"""Alerts against the true labels: in the score, the report, the replay and `tiltyard detect`."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.fixtures.reports import counts, row
from tests.fixtures.seasons import write_log
from tiltyard.cli.commands import application
from tiltyard.core.events import Event
from tiltyard.core.values import sha256
from tiltyard.games.network import facts
from tiltyard.games.network.detection.board import alert_boards, alert_marks
from tiltyard.games.network.detection.measures import alert_measures, alert_notes
from tiltyard.results.report.build import build_report

ROOT = Path(__file__).parents[4]
BLOBS = {"records": sha256(b""), "truth": sha256(b"")}
LABELS = facts.TelemetryStored(**BLOBS, counts={"attack": 4, "benign": 6}, attack=(3, 4, 5, 6), first_attack=0.5)
LOG = [
    facts.Alerted(rule="early", host="web"),
    facts.Reached(host="web", user="app", origin="outside", at=1),
    facts.Reached(host="db", user="dba", origin="web", at=2),
    facts.Alerted(rule="good", host="web", records=(2, 3)),
    facts.Alerted(rule="good", host="web", records=(3, 4), repeat=True),
    facts.Alerted(rule="everything", host="db", records=tuple(range(1, 11))),
    LABELS,
]
EVENTS = [Event(n, n, fact) for n, fact in enumerate(LOG)]


def test_alerts_are_measured_together_and_by_rule():
    measures = alert_measures(EVENTS)
    names = "alert_precision", "alert_recall", "seconds_to_true_alert"
    found = {rule: [measures[name + rule] for name in names] for rule in ("", "[good]", "[everything]", "[early]")}
    assert found == {
        "": [0.5, 0.5, 2.5],
        "[good]": [1, 0.5, 2.5],
        "[everything]": [0, 0, None],
        "[early]": [0, 0, None],
    }
    assert (measures["false_alerts"], measures["host_recall"]) == (2, 0.5)
    assert alert_notes(measures) == ("4 alerts, precision 50%, recall 50%, the first true one after 2.5 s",)
    assert alert_measures(EVENTS[:-1])["alerts"] == 1


def test_the_replay_shows_each_rule_and_marks_each_new_alert():
    (board,) = alert_boards(EVENTS)
    assert [track[-1].text for track in dict(board.rows)["good"]] == ["2", "100%", "50%", "after 2.5 s"]
    assert [(mark.seq, mark.tone) for mark in alert_marks(EVENTS)] == [(0, "bad"), (3, "good"), (5, "bad")]


def test_a_report_counts_an_episode_in_which_a_rule_was_silent(tmp_path):
    start = [facts.Mapped(subnets={}, hosts=(), allow=(), goals=(), weaknesses=()), facts.Opened(seconds=60)]
    for log in (LOG[3:], [LABELS]):
        write_log(tmp_path, ["red", "blue"], [*start, *log], game="network")
    (section,) = build_report(tmp_path).sections
    together, good = counts(row(section, "alerts", "blue")), counts(row(section, "alerts-by-rule", "blue", "good"))
    assert (together["precision"], good["precision"], good["recall"]) == ((2, 3), (2, 2), 0.25)


@pytest.mark.parametrize("flags", [["--json", "--alerts"], []])
def test_rules_run_over_a_bundle_of_the_first_release(flags):
    arguments = ["detect", str(ROOT / "examples/detection/rules"), str(ROOT / "tests/golden/network-1"), *flags]
    done = CliRunner().invoke(application(), arguments, catch_exceptions=False)
    if not flags:
        assert "3 can fire" in done.stdout.splitlines()[0] and "100.0%" in done.stdout
        assert max(map(len, done.stdout.splitlines())) <= 100
        return
    found = json.loads(done.stdout)
    download = found["rules"][0]["measures"]
    assert (download["alerts"], download["precision"], download["recall"]) == (1, 1, round(1 / 45, 6))
    assert {alert["rule"] for alert in found["episodes"][0]["alerts"]} == {"backup_download", "password_hunt"}
