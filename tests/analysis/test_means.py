import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiltyard.analysis.means import clustered_interval


@given(st.lists(st.lists(st.floats(0, 100), min_size=1, max_size=4), min_size=1, max_size=8))
def test_an_interval_holds_its_mean_and_stays_in_range(by_task):
    mean, low, high = clustered_interval(by_task)
    assert 0 <= low <= mean <= high <= 100


def test_repeating_the_same_tasks_does_not_narrow_the_interval():
    once = [[100], [0], [100], [100], [0], [100]]
    assert clustered_interval([scores * 50 for scores in once]) == pytest.approx(clustered_interval(once))


def test_a_perfect_record_and_a_single_task_are_not_certain():
    assert clustered_interval([[100]] * 10)[1] < 80
    assert clustered_interval([[40, 60]]) == (50, 0, 100)


def test_intervals_hold_the_truth_about_nine_times_in_ten():
    chance, held = np.random.default_rng(0), []
    for _ in range(400):
        successes = chance.random((15, 4)) < chance.beta(0.6, 1.4, (15, 1))
        _, low, high = clustered_interval((100 * successes).tolist())
        held.append(low <= 30 <= high)
    assert 0.87 < np.mean(held) < 0.96
