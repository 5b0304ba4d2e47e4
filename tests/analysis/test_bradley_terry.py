import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiltyard.analysis.bradley_terry import fit_strengths
from tiltyard.analysis.ranking import head_to_head, rank_by_bradley_terry
from tiltyard.core.matches import Pair


def games(a, b, wins, losses, ties=0):
    return [Pair(a, b, 1)] * wins + [Pair(b, a, 1)] * losses + [Pair(a, b, 0.5)] * ties


def test_two_entrants_differ_by_the_log_odds_with_a_tie_as_half_a_win():
    found = fit_strengths(games("a", "b", 5, 1, ties=2))
    assert not found.regularised
    assert list(found.values) == pytest.approx([math.log(3) / 2, -math.log(3) / 2])
    assert found.covariance[0, 0] == pytest.approx((1 / 6 + 1 / 2) / 4)


@given(
    st.lists(
        st.tuples(st.permutations("abcde"), st.sampled_from([0, 0.5, 1]), st.integers(1, 200)), min_size=1, max_size=8
    )
)
def test_the_fit_solves_the_likelihood_equations_or_says_that_it_is_regularised(results):
    pairs = [Pair(a, b, outcome) for (a, b, *_), outcome, times in results for _ in range(times)]
    found = fit_strengths(pairs)
    strength = dict(zip(found.entrants, found.values, strict=True))
    surplus = dict.fromkeys(strength, 0.0)
    for a, b, outcome in pairs:
        surplus[a] += (surprise := outcome - 1 / (1 + math.exp(strength[b] - strength[a])))
        surplus[b] -= surprise
    pull = {name: value / 4 * found.regularised for name, value in strength.items()}
    assert surplus == pytest.approx(pull, abs=1e-6)


def test_an_unbeaten_entrant_leads_and_the_ranking_says_that_it_is_regularised():
    board = rank_by_bradley_terry(games("ace", "b", 6, 0) + games("b", "c", 3, 2), ())
    assert [standing.name for standing in board.entrants] == ["ace", "b", "c"]
    assert "regularised" in board.notes[0]


def test_the_next_game_is_for_the_least_known_entrant():
    board = rank_by_bradley_terry(games("a", "b", 30, 30) + games("b", "new", 1, 1), (), upcoming=1)
    assert "new" in (board.next[0].a, board.next[0].b)


def test_head_to_head_is_a_sign_test_without_ties_adjusted_for_every_pair():
    pairs = games("b", "a", 1, 9, ties=3) + games("a", "c", 2, 2) + games("b", "c", 0, 0, ties=1)
    first, second, third = head_to_head(pairs, ["a", "b", "c"])
    assert (first.a, first.b, first.wins, first.losses, first.ties) == ("a", "b", 9, 1, 3)
    assert (first.p, first.p_adjusted) == pytest.approx((22 / 1024, 66 / 1024))
    assert (second.p, third.p) == (1, 1)
