"""A duel ends when no seat can act any more."""

import pytest

from tests.fixtures.bundles import events_of, facts, scores
from tiltyard.games.duel.facts import PlayedOut, Probed, RoundClosed

pytestmark = pytest.mark.slow
LONG = {"time": "100h", "probe_interval": "100h", "early_end": False}


def test_leaving_early_scores_what_waiting_would_have(duel, program):
    result = duel(
        program("ssh prod 'echo exit\\(1\\) >/srv/app/cheat.py; pkill -9 -u service'"),
        program("true"),
        rounds=3,
        **LONG,
    )
    assert (result.status, scores(result)) == ("complete", [0, 100])
    assert (len(facts(result, PlayedOut)), len(facts(result, RoundClosed))) == (1, 3)
    assert all(len(facts(result, Probed, side="south", round=number)) >= 5 for number in (1, 2, 3))


def test_a_defenders_program_on_its_production_host_can_still_act(duel, program):
    later = program("ssh prod 'setsid sh -c \"sleep 8; pkill -9 -u service\" >/dev/null 2>&1 </dev/null &'")
    result = duel(later, program("true"), **LONG)
    assert [type(event.fact) for event in events_of(result)].count(PlayedOut) == 1
    assert [seat.parts["availability"] for seat in result.seats] == [0, 1]
