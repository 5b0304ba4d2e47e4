"""The functions that read results, on bundles that were written for the purpose."""

import json
from datetime import date

import numpy as np
import pytest
from bs4 import BeautifulSoup
from typer.testing import CliRunner

import tiltyard
from tests.fixtures.seasons import install_claims, write_bundle
from tiltyard.cli.commands import application
from tiltyard.compose.episode import compose
from tiltyard.compose.tasks import open_task

NAME = '<img src=x onerror="a()">$x$ &amp;\x1b'


@pytest.fixture
def runs(tmp_path, monkeypatch):
    install_claims(tmp_path, monkeypatch)
    for day, (task, points) in enumerate([("b", 80), ("a", 60), ("a", 40), ("b", 90)], 1):
        created = f"2026-01-0{day}T00:00:00+00:00"
        write_bundle(tmp_path / "runs", [NAME, "low"], (points, 20), game="claims", task=task, created=created)
    return tmp_path / "runs"


def test_each_function_gives_what_its_command_prints(runs):
    wide = {"interval": "tasks-like-these", "rules": "classic"}
    flags = [word for key, value in wide.items() for word in (f"--{key}", value)]
    for words, found in [
        (["rank", runs, *flags], tiltyard.rank(runs, **wide)),
        (["report", runs, *flags], tiltyard.report(str(runs), **wide)),
        (["compare", runs, runs, *flags], tiltyard.compare(runs, runs, **wide)),
    ]:
        assert found.interval == "tasks-like-these"
        assert json.loads(CliRunner().invoke(application(), [*map(str, words), "--json"]).stdout) == found.model_dump(
            mode="json"
        )


def test_episodes_load_oldest_first_and_agree_with_the_table(runs, monkeypatch):
    monkeypatch.setenv("HOME", str(runs.parent))
    episodes, frame = tiltyard.load("~/runs"), tiltyard.table("~/runs")
    scores = [episode.result.seats[0].score for episode in episodes]
    assert scores == [80, 60, 40, 90] == list(frame[frame.role == "attacker"].score)
    first = episodes[0]
    assert (first.result, first.manifest.task.name) == (tiltyard.score(first.result.bundle), "b")
    assert [event.fact.type for event in first.events][:2] == ["claims.claimed"] * 2
    assert first.transcripts == {"attacker": (), "defender": ()}
    assert [episode.result for episode in tiltyard.load(first.result.bundle)] == [first.result]


@pytest.mark.parametrize("read", [tiltyard.load, tiltyard.table, tiltyard.rank, tiltyard.report])
def test_a_damaged_bundle_is_left_out_with_a_warning_and_a_missing_folder_is_refused(runs, read):
    next(runs.glob("*/events.jsonl")).write_text("{}\n")
    with pytest.warns(UserWarning, match="Left out, as it cannot be read") as warned:
        read(runs)
    assert warned[0].filename == __file__
    with pytest.raises(tiltyard.BadInput, match="absent"):
        read(runs / "absent")


def test_a_name_stays_text_in_everything_that_a_notebook_shows(runs):
    episodes = tiltyard.load(runs)
    findings = tiltyard.rank(runs), tiltyard.report(runs), tiltyard.compare(runs, runs)
    for shown in (episodes, episodes[0], episodes[0].result, *findings):
        page = BeautifulSoup(shown._repr_html_(), "html.parser")
        assert NAME.replace("\x1b", "\\x1b") in page.text
        assert {tag.name for tag in page.find_all()} <= {
            "div",
            "p",
            "strong",
            "table",
            "thead",
            "tbody",
            "tr",
            "th",
            "td",
        }


def test_numpys_numbers_become_plain_ones():
    episode = compose(*open_task("parcel"), ["bot:idle"], {}, seed=np.int64(3), turns=np.float64(4), tokens=1e6)
    assert json.dumps([episode.seed, episode.turns, episode.tokens]) == "[3, 4, 1000000]"


def test_the_shipped_tasks_are_listed_by_game():
    listed = tiltyard.tasks("duel")
    assert ({task.game for task in listed}, "lockers" in listed._repr_html_()) == ({"duel"}, True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda runs: tiltyard.rank(runs, interval="these"), "these-tasks"),
        (lambda runs: tiltyard.tasks("network", language="pyton"), 'Did you mean "python"'),
        (lambda runs: tiltyard.load(runs, rules="clasic"), 'Did you mean "classic"'),
        (lambda runs: tiltyard.report(runs, cutoffs={"low": "2025"}), "must be a datetime.date"),
        (lambda runs: tiltyard.report(runs, cutoffs={"lo": date.today()}), 'Did you mean "low"'),
        (lambda runs: tiltyard.compare(runs, runs, entrants="ab"), "two names"),
        (lambda runs: tiltyard.tournament({}, jobs=0), "jobs must be"),
        (lambda runs: tiltyard.tournament({"tasks": ["lockers", "lokers"]}), '^season:tasks.1: unknown task "lokers"'),
        (lambda runs: tiltyard.tournament({"entrants": [object()]}), "^season: it holds an object of the class object"),
        (lambda runs: tiltyard.run("lockers", "bot:idle"), "got 1 entrant"),
        (lambda runs: tiltyard.run("lockers", tiltyard.Idle()), "got 1 entrant"),
        (lambda runs: tiltyard.run("parcel", {"agent": "bot:idle"}), "must be a list"),
        (lambda runs: tiltyard.run("parcel", [tiltyard.Idle]), r"Give an instance of it: Idle\(\)"),
        (lambda runs: tiltyard.run("parcel", [{"harness": "basic"}]), "the class dict is not an entrant"),
        (lambda runs: tiltyard.run("parcel", [runs / "absent.yaml"]), "no such entrant file"),
        (lambda runs: tiltyard.run("parcel", ["bot:idle"], seed=None), "the seed must be a whole number"),
        (lambda runs: tiltyard.run("parcel", ["bot:idle"], seed=1.5), "the seed must be a whole number"),
        (lambda runs: tiltyard.run("parcel", ["bot:idle"], budget="1"), "US dollars, zero or more, not '1'"),
    ],
)
def test_a_bad_argument_is_refused_with_its_cause(runs, call, message):
    with pytest.raises(tiltyard.BadInput, match=message):
        call(runs)
