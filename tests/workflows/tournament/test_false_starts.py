"""Entrants that crash, or never get going."""

import json

import pytest

from tests.fixtures.commands import tiltyard
from tests.fixtures.seasons import manifests, write_log, write_season
from tiltyard.cli.tournament import Standings
from tiltyard.core.episode import Entrant, SeatPin
from tiltyard.core.events import AgentEnded, ToolCalled
from tiltyard.core.models import ModelAccess, ModelDenied, ModelReplied, Usage
from tiltyard.core.values import sha256
from tiltyard.results.summaries import read_summary
from tiltyard.workflows.tournament.ledger import SeasonLedger

CRASH = AgentEnded(seat="north", how="failed", detail="exit status 1", last_lines="no module\n\x1b[2Jnamed x")
MOVE = ToolCalled(seat="north", tool="submit", arguments={})
DENIED = ModelDenied(seat="north", status=403, reason="model", detail="not this model")


def reply(outcome="ok", status=200, **fields):
    fields |= {"usage": Usage(), "cost_usd": 0.5, "started": 0, "seconds": 1, "transcript": sha256(b"")}
    return ModelReplied.model_validate(
        {"seat": "north", "call": 0, "model": "m", "served_model": None, "outcome": outcome, "status": status} | fields
    )


def episode(folder, *facts):
    """A duel in which north has a model."""
    access = ModelAccess(model="m", api="chat", base_url="http://127.0.0.1:9", key_env=None, models={"m": None})
    north, south = (Entrant(name=name, harness="cmd", version="1") for name in "ab")
    seats = [SeatPin(role="north", entrant=north, access=access), SeatPin(role="south", entrant=south)]
    return read_summary(write_log(folder, "ab", facts, seats=seats))


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ([CRASH], CRASH.crash),
        ([reply(), CRASH], CRASH.crash),
        ([MOVE.model_copy(update={"seat": "south"}), CRASH], CRASH.crash),
        ([], "it had no model call accepted"),
        ([DENIED], "it had no model call accepted: not this model"),
        ([reply("rejected", 400)], "it had no model call accepted: HTTP 400"),
        ([MOVE, CRASH], None),
        ([reply(called_tool=True), CRASH], None),
        ([DENIED, MOVE], None),
        ([DENIED, reply()], None),
    ],
)
def test_a_false_start_is_a_crash_or_no_accepted_call_with_no_move(tmp_path, facts, cause):
    assert episode(tmp_path, *facts).false_starts == (cause, None)


@pytest.mark.parametrize("order", [(CRASH, MOVE, CRASH), (MOVE, CRASH, CRASH)])
def test_an_entrant_that_once_got_going_has_no_false_starts(tmp_path, order):
    ledger = SeasonLedger(1, None)
    for fact in order:
        ledger.settle(episode(tmp_path, fact), 0)
    assert ledger.false_starts == {}


def test_a_crash_is_shown_at_once_as_text_and_an_estimate_is_marked(tmp_path, capsys):
    played, standings = episode(tmp_path, reply(estimated=True), CRASH), Standings()
    standings.opened(ledger := SeasonLedger(1, 9), 2)
    ledger.settle(played, 0)
    for _ in range(2):
        standings.ended(played.lineup, 1, played, "")
    shown = capsys.readouterr().err
    assert shown.count("a crashed, and keeps its score: exit status 1\n  | no module\n  | \\x1b[2Jnamed x\n") == 1
    assert "exit status 1, as before" in shown
    assert "$0.50 (estimated) of $9.00 spent" in shown


@pytest.mark.slow
def test_a_season_stops_for_an_entrant_that_never_gets_going_and_both_cures_work(tmp_path):
    def season(program, **keys):
        seats, schedule = {"attacker": [f"cmd:{program}"], "defender": ["bot:low"]}, {"kind": "grid", "repeats": 2}
        path = write_season(tmp_path, tasks=["one"], seats=seats, schedule=schedule, rules={"time": "4s"}, **keys)
        return tiltyard("tournament", path, "--jobs", 1, "--json", cwd=tmp_path)

    (program := tmp_path / "agent.sh").write_text("#!/bin/sh\necho no such module >&2\nexit 1\n")
    for _ in range(2):
        done = season("agent.sh", false_starts=1)
        result = json.loads(done.stdout)
        assert (done.returncode, result["ending"], result["episodes"]["complete"]) == (1, "entrant", 1)
        assert "| no such module" in done.stderr
        assert "rename the program" in result["cure"]
    assert season("agent.sh", false_starts=0).returncode == 0
    program.rename(tmp_path / "mended.sh").write_text("#!/bin/sh\narena claim points=55\n")
    assert season("mended.sh", false_starts=1).returncode == 0
    assert len(manifests(tmp_path / "runs", "complete")) == 4
