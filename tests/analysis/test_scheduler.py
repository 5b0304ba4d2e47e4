from collections import Counter
from itertools import islice

import numpy as np
import pytest
from scipy.sparse import csr_array

from benchmarks.simulation import World
from tests.fixtures.seasons import match
from tiltyard.analysis.expectation import expect
from tiltyard.analysis.latent import fit
from tiltyard.analysis.scheduler import Forecast, calibration, next_batch
from tiltyard.core.season import ScheduleSpec

ADAPTIVE = ScheduleSpec(kind="adaptive", matches=200, settle=0)


def test_a_gain_is_the_fall_in_variance_that_inverting_again_would_show():
    chance = np.random.default_rng(0)
    rows, gradient, information = chance.normal(size=(9, 5)), chance.normal(size=(3, 5)), chance.uniform(0.1, 2, 9)
    precision = np.eye(5)
    forecast = Forecast(np.eye(5), gradient, csr_array(rows), information)

    def variance(matrix):
        return np.trace(gradient @ np.linalg.inv(matrix) @ gradient.T)

    for chosen in (4, 1, 4):
        added = [weight * np.outer(row, row) for weight, row in zip(information, rows, strict=True)]
        assert forecast.gains() == pytest.approx([variance(precision) - variance(precision + each) for each in added])
        forecast.observe(chosen)
        precision = precision + added[chosen]


def test_calibration_uses_every_pair_on_both_sides_and_every_task():
    first = list(islice(calibration("abcd", "xyz", seed=1), 12))
    assert len({(a, b) for a, b, _ in first}) == 12
    assert set(Counter(task for *_, task in first).values()) == {4}


def test_an_adaptive_season_calibrates_then_plays_batches_and_spreads_them():
    world, matches, sizes = World(2), [], []
    while batch := next_batch(ADAPTIVE, 0, world.names, world.tasks, matches, len(matches)):
        sizes.append(len(batch))
        matches += world.play(batch)
        if len(matches) == 200:
            break
    assert sizes == [48, *[24] * 6, 8]
    assert max(Counter((side.entrant, m.task) for m in matches for side in m.sides).values()) <= 4
    at_random = expect(fit(world.play_at_random(200)))
    assert np.mean(expect(fit(matches)).margins ** 2) < np.mean(at_random.margins**2)


def test_a_batch_that_was_cut_short_is_finished():
    world = World(2)
    whole = next_batch(ADAPTIVE, 0, world.names, world.tasks, [], 0)
    assert next_batch(ADAPTIVE, 0, world.names, world.tasks, world.play(whole[:10]), 10) == whole[10:]
    assert len(next_batch(ADAPTIVE, 0, world.names, world.tasks, world.play_at_random(50), 50)) == 22


def test_scores_settle_but_not_while_a_late_entrant_is_provisional():
    schedule, tasks = ScheduleSpec(kind="adaptive", settle=50), {"notes": ("access",)}
    matches = [match(a, b, [n % 2], [n % 3 == 0]) for a, b in ("ab", "bc", "ca") for n in range(24)]
    assert next_batch(schedule, 0, ["a", "b", "c"], tasks, matches, 72) == []
    batch = next_batch(schedule, 0, ["a", "b", "c", "late"], tasks, matches, 72)
    assert sum("late" in proposal for proposal in batch) > len(batch) / 2
