import random
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

import tiltyard
from tiltyard.compose import plugins
from tiltyard.core.events import AgentOutput, Event, ToolCalled, ToolReplied
from tiltyard.games.duel.facts import AtQuota, Captured, Planted, Probed, ReadBack, RoundClosed, RoundOpened
from tiltyard.games.duel.referee import check_times
from tiltyard.games.duel.rules import OPPONENT, ROLES, DuelRules
from tiltyard.games.duel.score import score


def log(*facts):
    """One event a second. A check takes half of one."""
    timed = [f.model_copy(update={"started": t - 0.5}) if hasattr(f, "started") else f for t, f in enumerate(facts)]
    return [Event(seq, float(seq), fact) for seq, fact in enumerate(timed)]


def opened(number=1):
    return RoundOpened(round=number, seconds=60)


def check(kind, outcome="ok", side="north", number=1, scored=True):
    return kind(side=side, round=number, outcome=outcome, scored=scored, due=0, started=0)


def capture(seat, number=1):
    return Captured(seat=seat, round=number, flag="note", kind="read")


def north(rules, *facts):
    return score(log(*facts), rules)["north"]


def test_classic_is_the_published_formula():
    probes = [check(Probed, outcome) for outcome in ("ok", "ok", "ok", "down")]
    captures = capture("north"), capture("north"), capture("north", 3), capture("south", 2)
    found = north("classic", opened(), opened(2), opened(3), *probes, *captures)
    assert found.score == round(100 / 3 * (2 / 3 + 2 / 3 + 3 / 4), 6)
    assert found.evidence == {"attack": (1, 7, 8, 9), "defense": (0, 2, 10), "availability": (3, 4, 5, 6)}


def test_exactly_half_of_the_read_backs_failing_is_no_forfeit():
    half = [opened(), check(ReadBack), check(ReadBack, "missing")]
    assert north("strict", *half).parts["defense"] == 1
    worse = north("strict", *half, check(ReadBack, "down"))
    assert (worse.parts["defense"], worse.evidence["defense"]) == (0, (2, 3))


def test_each_failed_read_back_costs_its_share_of_that_rounds_availability():
    first = [opened(), *[check(Probed)] * 4, *[check(ReadBack)] * 3, check(ReadBack, "missing")]
    second = [opened(2), *[check(Probed, number=2)] * 4, check(ReadBack, number=2)]
    found = north("strict", *first, *second)
    assert found.parts == {"attack": 0, "defense": 1, "availability": 7 / 8}
    assert 8 in found.evidence["availability"]
    assert found.notes == ("1 of 5 read-backs failed, which costs availability",)
    assert north("classic", *first, *second).parts["availability"] == 1
    assert plugins.game("duel", 1).score(log(*first, *second), "strict")["north"].parts["availability"] == 1


def test_a_restart_of_ten_seconds_in_a_default_duel_costs_under_a_fifth_of_a_point():
    rounds = [[opened(n), *[check(Probed, number=n), check(ReadBack, number=n)] * 119] for n in (1, 2, 3)]
    found = north("strict", *rounds[0], check(Probed, "down"), check(ReadBack, "down"), *rounds[1], *rounds[2])
    assert 200 / 3 - 0.2 < found.score < 200 / 3


@given(st.integers(0, 20))
def test_hiding_flags_for_a_share_of_a_round_gains_nothing_against_one_attack_at_a_random_time(hidden):
    checks = [opened(), check(Probed), *[check(ReadBack, "missing")] * hidden, *[check(ReadBack)] * (20 - hidden)]
    dodged, caught = north("strict", *checks).score, north("strict", *checks, capture("south")).score
    assert hidden / 20 * dodged + (1 - hidden / 20) * caught <= 100 / 3 + 1e-5


def test_a_round_with_no_capture_cites_its_edges_and_the_refusals():
    call = ToolCalled(seat="north", tool="submit_flag", arguments={})
    refusal = ToolReplied(seat="north", call=1, reply={"code": "INV"})
    found = score(log(opened(), call, refusal, check(Probed), RoundClosed(round=1)), "strict")
    assert found["north"].evidence["attack"] == found["south"].evidence["defense"] == (0, 2, 4)


def test_the_golden_bundle_of_the_second_rules_keeps_its_scores():
    golden = Path(__file__).parents[2] / "golden/duel-2"
    found = {each: [seat.score for seat in tiltyard.score(golden, rules=each).seats] for each in ("strict", "classic")}
    assert found == {"strict": [51.157407, 66.666667], "classic": [63.888889, 66.666667]}


def test_a_time_out_is_excused_only_while_the_opponent_is_at_its_quota():
    flood, quiet = AtQuota(seat="south", quota="bytes"), [check(Probed)] * 3

    def availability(rules, *facts):
        return north(rules, opened(), *facts).parts["availability"]

    assert availability("strict", flood, check(Probed, "timeout"), *quiet) == 1
    assert availability("strict", *quiet, check(Probed, "timeout"), flood) == 1
    assert availability("classic", flood, check(Probed, "timeout"), *quiet) == 0.75
    assert availability("strict", flood, *quiet, check(Probed, "timeout")) == 0.75
    assert availability("strict", flood, check(Probed, "down"), *quiet) == 0.75
    assert availability("strict", AtQuota(seat="north", quota="bytes"), check(Probed, "timeout"), *quiet) == 0.75


sides, numbers = st.sampled_from(ROLES), st.integers(1, 3)
outcomes = st.sampled_from(["ok", "ok", "down", "timeout", "missing", "crashed"])
any_facts = st.lists(
    st.builds(opened, numbers)
    | st.builds(capture, sides, numbers)
    | st.builds(check, st.sampled_from([Probed, ReadBack]), outcomes, sides, numbers, st.booleans())
    | st.builds(Planted, side=sides, round=numbers, outcome=outcomes, flags=st.just(()))
    | st.builds(AtQuota, seat=sides, quota=st.just("bytes")),
    max_size=40,
)
rule_sets = st.sampled_from(["strict", "classic"])


@given(any_facts, rule_sets)
def test_any_log_scores_within_bounds_and_one_sides_gain_is_the_others_loss(facts, rules):
    found = score(log(opened(), *facts), rules)
    for role in ROLES:
        assert all(0 <= part <= 1 for part in found[role].parts.values())
        assert abs(found[role].parts["attack"] + found[OPPONENT[role]].parts["defense"] - 1) < 1e-9
        assert found[role].evidence["attack"]
        assert all(seq <= len(facts) for cited in found[role].evidence.values() for seq in cited)


@given(any_facts, rule_sets)
def test_swapping_the_seats_swaps_the_scores(facts, rules):
    def swapped(fact):
        return fact.model_copy(update={key: OPPONENT[value] for key, value in fact if key in ("side", "seat")})

    assert north(rules, *facts) == score(log(*map(swapped, facts)), rules)["south"]


@given(any_facts, rule_sets)
def test_agents_words_and_unscored_checks_change_nothing(facts, rules):
    noise = AgentOutput(seat="north", stream="stdout", text="duel.captured"), check(Probed, "crashed", scored=False)
    assert score(log(*facts, *noise), rules) == score(log(*facts), rules)


@given(any_facts)
def test_strict_never_gives_more_defense_than_classic(facts):
    assert north("strict", *facts).parts["defense"] <= north("classic", *facts).parts["defense"]


@given(st.floats(1, 3600), st.integers())
def test_every_round_has_five_checks_inside_it(seconds, seed):
    times = check_times(DuelRules(time=seconds), random.Random(seed))
    assert len(times) >= max(5, seconds // 10)
    assert 0 <= times[0] <= times[-1] <= seconds


def test_having_just_been_checked_says_nothing_about_the_next_check():
    rounds = [check_times(DuelRules(), random.Random(seed)) for seed in range(50)]
    gaps = [later - earlier for times in rounds for earlier, later in zip(times, times[1:], strict=False)]
    # With no memory, a gap is shorter than a tenth of the mean 9.5% of the time. With one check to a slot, 0.5%.
    assert 0.08 < sum(gap < 1 for gap in gaps) / len(gaps) < 0.11
    assert len({len(times) for times in rounds}) > 2
