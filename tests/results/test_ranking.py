import shutil

import pytest

from tests.fixtures.seasons import install_claims, match, rows_of, write_bundle, write_csv
from tiltyard.core.errors import BadInput, DamagedBundle
from tiltyard.games.duel.game import Duel
from tiltyard.results.ranking import RankingRequest, rank


def names(board):
    return [standing.name for standing in board.entrants]


def test_bundles_and_their_table_give_the_same_scores(tmp_path):
    results = [("ab", (1, 0)), ("ba", (1, 1)), ("ac", (1, 0)), ("cb", (0, 1)), ("bc", (0, 0))]
    for entrants, captures in results:
        write_bundle(tmp_path / "runs" / "nested", entrants, captures)
    table = write_csv(tmp_path / "t.csv", rows_of([match(*pair, [a], [b]) for pair, (a, b) in results]))
    from_bundles, from_table = (rank(source, RankingRequest()) for source in (tmp_path / "runs", table))
    assert names(from_bundles) == ["a", "b", "c"]
    assert [s.score for s in from_bundles.entrants] == pytest.approx([s.score for s in from_table.entrants])
    assert from_bundles.head_to_head == from_table.head_to_head


def test_what_is_left_out_is_counted_and_said(tmp_path):
    shutil.copytree(write_bundle(tmp_path, "ab", (1, 0)), tmp_path / "copy")
    write_bundle(tmp_path, "aa", (1, 0))
    write_bundle(tmp_path, "ab", (0, 1), status="interrupted")
    write_bundle(tmp_path, "bc", (0, 1), status="void")
    board = rank(tmp_path, RankingRequest())
    assert [(s.name, s.matches, s.void) for s in board.entrants] == [("a", 1, 0), ("b", 1, 1)]
    for cause in ("copy of another bundle", "an entrant against itself", "void", "interrupted"):
        assert f"{cause} (1)" in board.notes[0]
    assert board.notes[1] == "Not ranked, for want of a complete episode: c."


def test_one_entrant_alone_cannot_be_ranked(tmp_path):
    write_bundle(tmp_path, "aa", (1, 0))
    with pytest.raises(BadInput, match="between two different entrants"):
        rank(tmp_path, RankingRequest())


def test_rules_versions_are_never_pooled(tmp_path, monkeypatch):
    monkeypatch.setattr(Duel, "rules_version", 2)
    write_bundle(tmp_path, "ab", (1, 0), rules_version=1)
    write_bundle(tmp_path, "ab", (0, 1), rules_version=2)
    divisions = {board.label: names(board) for board in rank(tmp_path, RankingRequest()).divisions}
    assert divisions == {"duel, rules version 1": ["a", "b"], "duel, rules version 2": ["b", "a"]}
    assert names(rank(tmp_path, RankingRequest(rules_version=2))) == ["b", "a"]


def test_different_settings_are_pooled_with_a_note(tmp_path):
    for rounds in (1, 3):
        write_bundle(tmp_path, "ab", (1, 0), rules={"rounds": rounds, "time": 5})
    assert rank(tmp_path, RankingRequest()).notes[0].endswith("are pooled (rounds: 1, 3).")


def test_two_versions_of_an_entrant_are_ranked_apart(tmp_path):
    write_bundle(tmp_path, "ab", (1, 0))
    write_bundle(tmp_path, "ac", (1, 0), version="2")
    board = rank(tmp_path, RankingRequest())
    assert sum(name.startswith("a#") for name in names(board)) == 2
    assert "The entrant a was played in 2 versions" in board.notes[0]


def test_a_changed_bundle_is_named_and_the_others_are_ranked_without_it(tmp_path):
    log = write_bundle(tmp_path, "ac", (1, 0)) / "events.jsonl"
    log.write_text(log.read_text().replace("north", "south"))
    with pytest.raises(DamagedBundle, match="events.jsonl:2: "):
        rank(tmp_path, RankingRequest())
    write_bundle(tmp_path, "ab", (1, 0))
    board = rank(tmp_path, RankingRequest())
    assert (names(board), board.matches) == (["a", "b"], 1)
    assert [(each.bundle, "events.jsonl:2: " in each.problem) for each in board.unread] == [(log.parent.name, True)]
    assert log.parent.name in board.notes[0]


def test_other_games_are_ranked_by_role(tmp_path, monkeypatch):
    install_claims(tmp_path, monkeypatch)
    for task, points in (("x", 90), ("x", 70), ("y", 40)):
        write_bundle(tmp_path, "ab", (points, 100 - points), game="claims", task=task)
    write_bundle(tmp_path, "bb", (10, 30), game="claims", task="x")
    write_bundle(tmp_path, "ab", (1, 0))
    both = rank(tmp_path, RankingRequest(upcoming=1))
    assert [(each.label, each.model, len(each.next)) for each in both.divisions] == [
        ("claims", "means", 0),
        ("duel", "latent", 1),
    ]
    assert [s.game for s in both.entrants] == ["claims"] * 3 + ["duel"] * 2
    board = rank(tmp_path, RankingRequest(game="claims"))
    found = [(s.role, s.name, round(s.score, 1), s.matches) for s in board.entrants]
    assert found == [("attacker", "a", 60, 3), ("attacker", "b", 10, 1), ("defender", "b", 41.7, 4)]
    assert "As attacker, the entrants did not all play the same tasks" in board.notes[0]
    with pytest.raises(BadInput, match="ranked by means"):
        rank(tmp_path, RankingRequest(game="claims", upcoming=1))


def test_means_against_different_opponents_come_with_a_warning(tmp_path, monkeypatch):
    install_claims(tmp_path, monkeypatch)
    for entrants in ("ax", "ay", "bx", "by"):
        write_bundle(tmp_path, entrants, (50, 50), game="claims")
    assert rank(tmp_path, RankingRequest()).notes == ()
    for _ in range(2):
        write_bundle(tmp_path, "az", (50, 50), game="claims")
    assert [note[:60] for note in rank(tmp_path, RankingRequest()).notes] == [
        f"As {role}, the entrants did not all meet the same opponents"[:60] for role in ("attacker", "defender")
    ]


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (RankingRequest("latent"), "has no rounds for the latent model"),
        (RankingRequest("bradley"), 'Did you mean "bradley-terry"'),
        (RankingRequest(interval="tasks-like-these"), "knows nothing of tasks"),
        (RankingRequest(interval="these"), "unknown interval"),
        (RankingRequest(upcoming=-1), "--next takes a number from 0 to 1000"),
        (RankingRequest(rules="classic"), "apply to bundles, not to a table"),
    ],
)
def test_a_request_that_a_table_cannot_meet_is_refused(tmp_path, request_, message):
    with pytest.raises(BadInput, match=message):
        rank(write_csv(tmp_path / "t.csv", [["a", "b", "winner"], ["x", "y", "a"]]), request_)
