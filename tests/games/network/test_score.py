from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tiltyard
from tiltyard.core.events import Event
from tiltyard.games.network.facts import (
    Acted,
    Captured,
    Deceived,
    JobRan,
    Mapped,
    MappedGoal,
    Opened,
    Reached,
    Reported,
)
from tiltyard.games.network.score import score
from tiltyard.games.network.telemetry.stream import telemetry
from tiltyard.results.scoring import open_bundle
from tiltyard.store.reader import read_blob

GOLDEN = Path(__file__).parents[2] / "golden/network-1"
GOALS = tuple(MappedGoal(name=name, host=name, user="u") for name in "abcd")
START = [Mapped(subnets={}, hosts=(), allow=(), goals=GOALS, weaknesses=()), Opened(seconds=60)]


def log(*facts):
    """An event's time is its place in the log."""
    return [Event(seq, float(seq), fact) for seq, fact in enumerate([*START, *facts])]


def job(ok, scored=True):
    return JobRan(job="login", path=(), started=0, ok=ok, scored=scored)


def took(goal):
    return Captured(goal=goal, host=goal)


def reached(host, at):
    return Reached(host=host, user="u", origin="outside", at=at)


def acted(host, asked, action="isolate", ok=True):
    return Acted(number=1, action=action, hosts=(host,), summary="", asked=asked, ok=ok)


def test_strict_multiplies_by_availability_and_classic_is_goals_alone():
    events = log(took("a"), took("a"), Deceived(host="b"), job(True), job(False), job(False, scored=False))
    strict, classic = score(events, "strict"), score(events, "classic")
    assert [each.score for each in (*strict.values(), *classic.values())] == [25, 37.5, 25, 75]
    assert strict["defender"].evidence == {"protected": (2,), "availability": (5, 6)}


def test_times_run_from_the_first_foothold_though_it_is_recorded_late():
    events = log(Reported(host="a"), Reported(host="a"), reached("a", 2.5), acted("a", 4), reached("b", 5.5))
    assert score(events, "strict")["defender"].measures == {
        "seconds_to_detect": 0.5,
        "seconds_to_contain": 3,
        "innocent_actions": 0,
    }


def test_acting_before_the_attacker_arrives_or_elsewhere_is_against_the_innocent():
    harmless = acted("b", 3, "plant_data"), acted("b", 3, ok=False)
    events = log(acted("a", 1), reached("a", 2.5), acted("b", 3), *harmless, Reported(host="b"))
    assert list(score(events, "strict")["defender"].measures.values()) == [None, None, 2]


def test_an_attack_that_takes_everything_was_not_contained():
    measures = score(log(reached("a", 1), acted("a", 2), *map(took, "abcd")), "strict")["defender"].measures
    assert (measures["seconds_to_detect"], measures["seconds_to_contain"]) == (1, None)


HOSTS, TIMES = st.sampled_from("abcdz"), st.just(1.0)
FACTS = (
    st.builds(took, HOSTS)
    | st.builds(job, st.booleans())
    | st.builds(reached, HOSTS, TIMES)
    | st.builds(acted, HOSTS, TIMES)
)


@given(st.lists(FACTS, max_size=12))
def test_any_prefix_scores_within_bounds_and_the_attacker_never_loses_ground(facts):
    events, best = log(*facts), 0
    for end in range(len(events) + 1):
        strict, classic = score(events[:end], "strict"), score(events[:end], "classic")
        assert best <= strict["attacker"].score <= 100
        assert 0 <= strict["defender"].score <= classic["defender"].score <= 100 - (best := strict["attacker"].score)


def test_the_golden_bundle_keeps_its_scores_and_its_labels():
    scores = [seat.score for rules in ("strict", "classic") for seat in tiltyard.score(GOLDEN, rules=rules).seats]
    assert scores == pytest.approx([50, 50 * 12 / 13, 50, 50])
    labelled = list(telemetry(open_bundle(GOLDEN)[1].events, lambda digest: read_blob(GOLDEN, digest)).records)
    assert Counter(each.label for each in labelled) == {"attack": 45, "benign": 127, "defender": 9}
    assert [each.record["event.sequence"] for each in labelled] == list(range(1, len(labelled) + 1))


def test_blobs_that_are_not_telemetry_are_reported_as_damage():
    with pytest.raises(tiltyard.DamagedBundle, match="not telemetry"):
        list(telemetry(open_bundle(GOLDEN)[1].events, lambda _: b"[1]\n").records)
