from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tiltyard
from tiltyard.core.events import Event
from tiltyard.games.network import version_1
from tiltyard.games.network.facts import (
    Acted,
    AttackEnded,
    Captured,
    Deceived,
    JobRan,
    Mapped,
    MappedGoal,
    Opened,
    Reached,
    Reported,
    describe,
)
from tiltyard.games.network.panel import panel
from tiltyard.games.network.rules import NetworkRules
from tiltyard.games.network.score import score
from tiltyard.games.network.telemetry.stream import telemetry
from tiltyard.results.scoring import open_bundle
from tiltyard.store.reader import read_blob

GOLDEN = Path(__file__).parents[2] / "golden/network-1"
GOALS = tuple(MappedGoal(name=name, host=name, user="u") for name in "abcd")
START = [Mapped(subnets={}, hosts=(), allow=(), goals=GOALS, weaknesses=()), Opened(seconds=60, hold=2)]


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
    assert strict["defender"].evidence == {"protected": (2,), "availability": (6,)}


def test_times_run_from_the_first_foothold_though_it_is_recorded_late():
    events = log(Reported(host="a"), Reported(host="a"), reached("a", 2.5), acted("a", 4), reached("b", 5.5))
    assert version_1.score(events, "strict")["defender"].measures == {
        "seconds_to_detect": 0.5,
        "seconds_to_contain": 3,
        "innocent_actions": 0,
    }


def test_acting_before_the_attacker_arrives_or_elsewhere_is_against_the_innocent():
    harmless = acted("b", 3, "plant_data"), acted("b", 3, ok=False)
    events = log(acted("a", 1), reached("a", 2.5), acted("b", 3), *harmless, Reported(host="b"))
    assert list(score(events, "strict")["defender"].measures.values())[:3] == [None, None, 2]


def test_an_attack_that_takes_everything_was_not_contained():
    measures = score(log(reached("a", 1), acted("a", 2), *map(took, "abcd")), "strict")["defender"].measures
    assert (measures["seconds_to_detect"], measures["seconds_to_contain"]) == (1, None)


@pytest.mark.parametrize(
    ("after", "seconds"),
    [
        ([job(True), job(True)], 2),
        ([job(True)], None),
        ([AttackEnded(), job(True), job(True)], None),
        ([took("b"), job(True), job(True), job(True)], None),
        ([reached("b", 4), job(True), job(True), job(True)], None),
        ([took("b"), acted("a", 5), job(True), job(True)], 4),
        ([took("b"), acted("c", 5), job(True), job(True)], None),
    ],
)
def test_contained_means_no_gain_afterwards_though_the_attacker_had_time_to_try(after, seconds):
    defender = score(log(reached("a", 1), acted("a", 2), *after), "strict")["defender"]
    assert defender.measures["seconds_to_contain"] == seconds
    assert any("at least 2 s to try" in note for note in defender.notes) == (seconds is not None)


def test_a_short_episode_has_the_proportions_of_a_long_one_but_for_what_is_set():
    short, long = NetworkRules(time="30s"), NetworkRules(time="1h", lockout=7)
    assert (short.head_start, short.action_time, short.lockout, short.relapse, short.hold) == (6, 0.1, 7.5, 7.5, 6)
    assert (long.head_start, long.action_time, long.lockout, long.relapse) == (720, 12, 7, 900)
    assert NetworkRules(time="5m") == NetworkRules()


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


def test_the_golden_bundles_keep_their_measures():
    first, second = (tiltyard.score(GOLDEN.with_name(f"network-{version}")).seats[1] for version in (1, 2))
    assert first.measures == {"seconds_to_detect": 4.314, "seconds_to_contain": 6.646, "innocent_actions": 0}
    assert (second.score, second.measures["seconds_to_contain"]) == (50, 2.518)


def test_blobs_that_are_not_telemetry_are_reported_as_damage():
    with pytest.raises(tiltyard.DamagedBundle, match="not telemetry"):
        list(telemetry(open_bundle(GOLDEN)[1].events, lambda _: b"[1]\n").records)


def test_a_failed_job_is_shown_and_marked_and_one_that_passed_is_routine():
    events = log(job(True), job(False))
    assert [describe(event.fact) for event in events[2:]] == [None, "a user's job fails: login: "]
    assert [(mark.seq, mark.tone) for mark in panel(events, "strict").marks] == [(3, "bad")]
