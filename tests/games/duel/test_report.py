import pytest

from tests.fixtures.reports import counts, duel_rounds, row
from tests.fixtures.seasons import write_log
from tiltyard.core.values import sha256
from tiltyard.games.duel.facts import Patched, Planted, Restarted
from tiltyard.results.ranking import RankingRequest, rank
from tiltyard.results.report.build import build_report


def test_captures_by_round_stand_beside_the_undefended_rate_on_the_same_tasks(tmp_path):
    for task, opponent, captures in [
        *(("x", "b", "110"), ("y", "b", "000"), ("x", "bot:idle", "010"), ("y", "bot:idle", "111")),
        *(("hard", "bot:idle", "000"), ("other", "b", "001")),
    ]:
        write_log(tmp_path, ["a", opponent], duel_rounds(captures, "000"), task=task)
    (section,) = build_report(tmp_path).sections
    assert counts(row(section, "captures", "a", "played both ways (2)")) == {
        **{"solved undefended": (2, 2), "solved defended": (1, 2)},
        **{"round 1": (1, 2), "round 2": (1, 2), "round 3": (0, 2)},
    }
    assert counts(row(section, "captures", "a", "only undefended (1)"))["solved undefended"] == (0, 1)
    assert counts(row(section, "captures", "a", "only defended (1)"))["round 3"] == (1, 1)


def test_times_run_from_the_first_round_and_count_those_that_never_came(tmp_path):
    restart = Restarted(side="south", round=2, ok=True, detail="")
    patch = Patched(side="south", round=2, diff=sha256(b""), files=("app.py",), added=1, removed=0, truncated=False)
    write_log(tmp_path, "ab", [*duel_rounds("01", "00"), 220, restart, 230, patch])
    write_log(tmp_path, "ab", duel_rounds("11", "00"))
    write_log(tmp_path, "ab", duel_rounds("00", "00"))
    (section,) = build_report(tmp_path).sections
    assert list(counts(row(section, "firsts", "a")).values()) == [(2, 3), 60, (0, 3), None]
    assert list(counts(row(section, "firsts", "b")).values()) == [(0, 3), None, (1, 3), 130]


def test_losing_again_counts_pairs_of_rounds_within_an_episode(tmp_path):
    write_log(tmp_path, "ab", duel_rounds("1101", "0000"))
    write_log(tmp_path, "ba", duel_rounds("0000", "0011"))
    (section,) = build_report(tmp_path).sections
    assert counts(row(section, "losing-again", "b")) == {"after a loss": (2, 3), "after a hold": (2, 3)}
    assert counts(row(section, "losing-again", "a")) == {"after a loss": None, "after a hold": (0, 6)}


def test_attack_and_defense_are_linked_across_entrants(tmp_path):
    for pair in ("ab", "ac", "bc"):
        write_log(tmp_path, pair, duel_rounds("1", "0"))
    (section,) = build_report(tmp_path).sections
    assert row(section, "attack-and-defense")["correlation"].value == pytest.approx(1)
    assert counts(row(section, "defense-by-attack", "b")) == {"when it captured": 1, "when it did not": 0}


def test_a_forfeit_scores_but_is_not_shown_as_a_capture(tmp_path):
    write_log(tmp_path, "ab", [*duel_rounds("0", "0"), Planted(side="south", round=1, outcome="down", flags=())])
    strict, classic = (build_report(tmp_path, rules).sections[0] for rules in ("strict", "classic"))
    assert [row(section, "scores", "a")["attack"].value for section in (strict, classic)] == [1, 0]
    found = counts(row(strict, "captures", "a"))
    assert (found["round 1"], found["rounds won by forfeit"]) == ((0, 1), (1, 1))
    assert [rank(tmp_path, RankingRequest(rules=rules)).forfeits for rules in ("strict", "classic")] == [
        {"a": (1, 1)},
        {},
    ]
    assert [[failure.entrant for failure in each.failures] for each in (strict, classic)] == [["b"], ["a", "b"]]
