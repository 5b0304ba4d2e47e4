from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.coverage import POPULATIONS, coverage
from tiltyard.analysis import estimates
from tiltyard.analysis.differences import paired_interval
from tiltyard.analysis.estimates import Sample
from tiltyard.analysis.repeats import pass_all_k, pass_at_k

OUTCOMES = st.lists(st.lists(st.booleans(), min_size=1, max_size=5), min_size=1, max_size=12)


def as_episodes(tasks):
    return [Sample(str(t), f"{t}/{n}", [value]) for t, own in enumerate(tasks) for n, value in enumerate(own)]


@given(OUTCOMES)
def test_a_rate_is_its_count_and_lies_in_an_interval_of_some_width(tasks):
    found = estimates.rate(as_episodes(tasks))
    assert (found.count, found.n) == (sum(map(sum, tasks)), sum(map(len, tasks)))
    assert 0 <= found.low <= found.value <= found.high <= 1
    assert found.high - found.low > 0.02


@given(st.lists(st.lists(st.floats(0, 100), min_size=1, max_size=4), min_size=1, max_size=8))
def test_a_scores_interval_holds_it_and_is_no_narrower_on_other_tasks(tasks):
    these, others = (estimates.score(as_episodes(tasks), scope) for scope in ("these-tasks", "tasks-like-these"))
    assert 0 <= others.low <= these.low <= these.value <= these.high <= others.high <= 100
    assert (these.n, others.n) == (sum(map(len, tasks)), len(tasks))
    assert (these.too_few, others.too_few) == (these.n == 1, others.n == 1)


def test_repeats_narrow_the_interval_on_these_tasks_but_not_on_tasks_like_them():
    def width(times, scope):
        found = estimates.rate(as_episodes([own] * times for own in (1, 0, 1, 1, 0, 1)), scope)
        return found.high - found.low

    assert 0 < width(50, "these-tasks") < 0.03 < 0.5 < width(1, "these-tasks")
    assert width(50, "tasks-like-these") == pytest.approx(width(1, "tasks-like-these"))


@pytest.mark.parametrize("passed", [0, 1, 7, 13])
def test_successes_on_one_task_have_wilsons_interval(passed):
    found = estimates.rate(as_episodes([[1] * passed + [0] * (13 - passed)]))
    assert (found.low, found.high) == pytest.approx(stats.binomtest(passed, 13).proportion_ci(0.9, "wilson"), abs=1e-8)


def test_the_rounds_of_an_episode_are_one_trial():
    assert estimates.rate([Sample("t", "only", [1, 0, 1])]).text == "67% [too few] 2/3 n=1"


@pytest.mark.parametrize("tasks", [2, 10, 40])
@pytest.mark.parametrize(
    ("kind", "population", "repeats"),
    [
        ("score", "varied, near 30%", 1),
        ("score", "near 0 (3%)", 2),
        ("score", "near 1 (95%)", 2),
        ("score", "graded, near 70", 3),
        ("difference", "alike, near 50%", 2),
        ("pass^2", "alike, near 50%", 3),
    ],
)
def test_both_intervals_hold_their_truth_about_nine_times_in_ten(kind, population, repeats, tasks):
    held = coverage(kind, POPULATIONS[population], tasks, repeats, 100).values()
    # Of 100 seasons, a true 90% is under 81 once in 500 times.
    assert min(held) > 0.8 and (tasks < 40 or min(held) < 0.99)


@given(st.lists(st.booleans(), min_size=1, max_size=7), st.data())
def test_pass_rates_are_the_means_over_every_choice_of_k_repeats(outcomes, data):
    k = data.draw(st.integers(1, len(outcomes)))
    for estimator, passes in ((pass_at_k, any), (pass_all_k, all)):
        expected = np.mean([passes(chosen) for chosen in combinations(outcomes, k)])
        assert estimator(len(outcomes), sum(outcomes), k) == pytest.approx(expected)


@given(st.lists(st.integers(0, 15), min_size=4, max_size=4))
def test_fishers_test_agrees_with_scipy(cells):
    a, b, c, d = cells
    assert estimates.fisher_exact(a, a + b, c, c + d) == pytest.approx(stats.fisher_exact([[a, b], [c, d]]).pvalue)


def test_the_correlation_agrees_with_scipy_and_needs_entrants_that_differ():
    one, other = [0.1, 0.4, 0.35, 0.8, 0.9], [0.2, 0.3, 0.6, 0.5, 1.0]
    found, theirs = estimates.pearson(one, other), stats.pearsonr(one, other)
    assert (found.value, found.low, found.high) == pytest.approx((theirs.statistic, *theirs.confidence_interval(0.9)))
    assert [estimates.pearson(*sides) for sides in (([0.1] * 5, other), (one[:2], other[:2]))] == [None, None]


def test_tasks_that_all_agree_do_not_make_a_difference_certain():
    assert paired_interval([0] * 10) == pytest.approx((-20.57, 20.57), abs=0.01)
    assert paired_interval([100] * 10) == pytest.approx((58.87, 100), abs=0.01)


def test_a_mean_that_never_varied_has_no_interval():
    assert estimates.mean(as_episodes([[0.1], [0.1, 0.1], [0.1]]), "usd").text == "$0.10 n=4"


def test_rounding_never_shows_all_or_none_for_some():
    assert [estimates.shown(share, "share") for share in (0, 1e-5, 0.996, 0.99999, 1)] == [
        *("0%", "0.1%", "99.6%", "99.9%", "100%")
    ]
