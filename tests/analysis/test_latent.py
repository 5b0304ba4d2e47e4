import dataclasses
import json
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.simulation import World
from tests.fixtures.seasons import match
from tiltyard.analysis.expectation import expect
from tiltyard.analysis.latent import fit
from tiltyard.analysis.ranking import kendall_tau, rank_by_latent, rank_ranges
from tiltyard.core.errors import BadInput
from tiltyard.core.matches import Match, MatchSide, RoundOutcome, outcome_from_rounds


@pytest.fixture(scope="module")
def world():
    return World(0)


@pytest.fixture(scope="module")
def season(world):
    return world.play_at_random(466)


def test_scores_are_near_the_truth_and_intervals_hold_it():
    errors, margins = [], []
    for seed in range(8):
        world = World(seed, misspecified=seed % 2)
        expected = expect(fit(world.play_at_random(466)))
        errors += list(expected.scores - world.truth)
        margins += list(expected.margins)
    assert np.sqrt(np.mean(np.square(errors))) < 1.9
    assert 0.8 < np.mean(np.abs(errors) <= margins) < 0.97


def test_the_order_of_matches_and_of_sides_does_not_matter(season):
    shuffled = [dataclasses.replace(m, sides=m.sides[::-1]) for m in random.Random(0).sample(season, len(season))]
    assert expect(fit(shuffled)).scores == pytest.approx(expect(fit(season)).scores, abs=1e-6)


def test_the_gradient_of_the_scores_is_their_slope():
    lengths = [1, 3, 7, 7, 2, 7]
    chance = random.Random(1)
    model = fit(
        [
            match(*chance.sample("abc", 2), *([chance.random() < 0.5 for _ in range(n)] for _ in "ab"), task, kinds)
            for n in lengths
            for task, kinds in (("one", ("files", "crypto")), ("two", ()))
        ]
    )
    direction = np.random.default_rng(0).standard_normal(len(model.theta))
    up, down = (expect(dataclasses.replace(model, theta=model.theta + h * direction)).scores for h in (1e-6, -1e-6))
    assert (up - down) / 2e-6 == pytest.approx(expect(model).gradient @ direction, rel=1e-4)


def test_missing_rows_widen_the_intervals_and_do_not_shift_the_scores(season):
    chance = random.Random(0)

    def thinned(side):
        return side._replace(rounds=tuple(r for r in side.rounds if chance.random() > 0.3))

    whole = expect(fit(season))
    part = expect(fit([dataclasses.replace(m, sides=tuple(map(thinned, m.sides))) for m in season]))
    assert part.margins.mean() > whole.margins.mean()
    assert np.abs(part.scores - whole.scores).max() < 3


def test_a_speciality_and_a_hard_task_are_found():
    matches = [
        match(a, b, [a == "picklock" and task == "safe"] * 3, [task == "shed" and n % 2] * 3, task, kinds)
        for n in range(10)
        for a, b in (("picklock", "plain"), ("other", "plain"), ("other", "picklock"))
        for task, kinds in (("safe", ("crypto",)), ("shed", ("files",)), ("fort", ("files", "access")))
    ]
    board = rank_by_latent(matches, ())
    picklock = next(standing for standing in board.entrants if standing.name == "picklock")
    assert max(picklock.specialities, key=lambda speciality: speciality.attack).mechanism == "crypto"
    assert (board.tasks[0].name, board.tasks[0].mechanisms) == ("fort", ("access", "files"))


def test_an_unbeaten_entrant_leads_with_a_finite_score():
    board = rank_by_latent([match("ace", other, [1] * 3, [0] * 3) for other in ("b", "c") for _ in range(20)], ())
    ace, *others = board.entrants
    assert (ace.name, ace.rank_low, ace.rank_high, ace.win_rate, ace.provisional) == ("ace", 1, 1, 1, False)
    assert 90 < ace.low < ace.score < ace.high <= 100
    assert all(other.provisional for other in others)
    assert board.cross_check.regularised


def test_groups_that_never_met_are_named_and_the_next_match_joins_them():
    matches = [match(a, b, [n % 2], [n % 3 == 0]) for a, b in ("ab", "cd") for n in range(20)]
    board = rank_by_latent(matches, (), upcoming=1)
    assert "2 groups that never met (a, b; c, d)" in board.notes[0]
    assert (board.next[0].a in "ab") != (board.next[0].b in "ab")


def test_too_large_a_field_is_refused_before_it_is_fitted():
    with pytest.raises(BadInput, match="too many for the latent model.*bradley-terry"):
        fit([match(f"a{n}", f"b{n}", [1], [0]) for n in range(500)])


def test_rank_ranges_overlap_only_where_the_scores_do():
    ranges = rank_ranges(np.array([90.0, 50.0, 50.5]), np.eye(3))
    assert [(each["rank_low"], each["rank_high"]) for each in ranges] == [(1, 1), (2, 3), (2, 3)]


def test_kendalls_tau_allows_for_ties():
    assert kendall_tau(np.array([12.0, 2, 1, 12, 2]), np.array([1.0, 4, 7, 1, 0])) == pytest.approx(-0.4714045)
    assert kendall_tau(np.ones(3), np.arange(3.0)) is None


@st.composite
def odd_matches(draw):
    outcomes = st.builds(RoundOutcome, st.integers(0, 8), st.none() | st.booleans(), st.none() | st.floats(0, 1))
    rounds = st.lists(outcomes, max_size=4, unique_by=lambda outcome: outcome.round).map(sorted).map(tuple)
    a, b = draw(st.permutations("abcd"))[:2]
    one, other = MatchSide(a, draw(rounds.filter(bool))), MatchSide(b, draw(rounds))
    mechanisms = tuple(draw(st.sets(st.sampled_from(["files", "crypto"]))))
    return Match(draw(st.sampled_from("xy")), mechanisms, (one, other), outcome_from_rounds(one, other))


@settings(max_examples=30)
@given(st.lists(odd_matches(), min_size=1, max_size=6))
def test_any_matches_get_a_finite_ranking_inside_its_intervals(matches):
    board = rank_by_latent(matches, (), upcoming=2)
    json.dumps(board.model_dump(), allow_nan=False)
    assert not any("converge" in note for note in board.notes)
    for standing in board.entrants:
        assert 0 <= standing.low < standing.score < standing.high <= 100
        assert 1 <= standing.rank_low <= standing.rank_high <= len(board.entrants)
        assert standing.score == pytest.approx(100 * sum(standing.parts.values()) / 3)


def test_an_interval_allows_for_how_few_matches_show_its_variance(season):
    model = fit(season[:12])
    delta = (own := expect(model)).gradient @ model.covariance @ own.gradient.T
    many = expect(dataclasses.replace(model, played=[10**6] * len(model.played)))
    assert (many.margins >= 1.6448 * np.sqrt(np.diag(delta))).all()
    fewest = model.played.index(min(model.played))
    assert own.margins[fewest] / many.margins[fewest] == pytest.approx(2.920 / 1.645, abs=0.001)
