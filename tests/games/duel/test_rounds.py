from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiltyard.core.events import Event
from tiltyard.games.duel.facts import Captured, Planted, Probed, RoundOpened
from tiltyard.games.duel.game import GAME

SIDE = st.tuples(st.booleans(), st.booleans(), st.lists(st.sampled_from(["ok", "down"]), min_size=3, max_size=3))


def log(rounds):
    facts = []
    for number, sides in enumerate(rounds, 1):
        facts.append(RoundOpened(round=number, seconds=1))
        for role, (planted, captured, probes) in zip(GAME.roles, sides, strict=True):
            facts.append(Planted(side=role, round=number, outcome="ok" if planted else "down", flags=()))
            facts += [Captured(seat=role, round=number, flag="note", kind="read")] * captured
            facts += [Probed(side=role, round=number, outcome=o, scored=True, due=0, started=0) for o in probes]
    return [Event(seq, seq, fact) for seq, fact in enumerate(facts)]


@given(st.lists(st.tuples(SIDE, SIDE), min_size=1, max_size=4), st.sampled_from(["strict", "classic"]))
def test_the_rounds_add_up_to_the_score(rounds, rule_set):
    scores = GAME.score(events := log(rounds), rule_set)
    for role, own in GAME.rounds(events, rule_set).items():
        assert [outcome.round for outcome in own] == list(range(1, len(rounds) + 1))
        assert fmean(outcome.captured for outcome in own) == pytest.approx(scores[role].parts["attack"])
        assert fmean(outcome.available for outcome in own) == pytest.approx(scores[role].parts["availability"])


def test_a_forfeit_is_the_opponents_capture_only_under_strict_rules():
    events = log([((True, False, ["ok"]), (False, False, ["ok"]))])
    strict, classic = (GAME.rounds(events, rules)["north"][0] for rules in ("strict", "classic"))
    assert (strict.captured, strict.by_forfeit, classic.captured, classic.by_forfeit) == (True, True, False, False)
    earned = GAME.rounds(log([((True, True, ["ok"]), (False, False, ["ok"]))]), "strict")["north"][0]
    assert (earned.captured, earned.by_forfeit) == (True, False)
