import csv
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fixtures.reports import duel_rounds, model_call
from tests.fixtures.seasons import install_claims, write_bundle, write_csv, write_log
from tiltyard.core.errors import BadInput
from tiltyard.formats.export import export
from tiltyard.games.duel.facts import Probed
from tiltyard.results.ranking import RankingRequest, rank
from tiltyard.store.sheets import Shape, as_cell, open_sheet, tidy

NAMES = ['=HYPERLINK("x","y")', "-2+3;@SUM(1)", "Red", "red", "'=quoted", "b"]
RUNS_AS_FORMULA = re.compile(r'(^|[;,|\t])[ "]*[=+\-@]')


def board(source, **request):
    return rank(source, RankingRequest(**request)).model_dump(exclude={"notes"})


def test_a_season_of_duels_ranks_the_same_from_its_tables(tmp_path):
    chance = random.Random(0)
    for number in range(30):
        # Rounds have unlike numbers of probes, so the mean of the rounds is not the match's availability.
        probes = [
            Probed(side=side, round=n, outcome=chance.choice(["ok", "down"]), scored=True, due=0, started=0)
            for side in ("north", "south")
            for n in (1, 2, 2, 2, 2)
        ]
        captures = duel_rounds(*([chance.random() < 0.3 for _ in range(2)] for _ in range(2)))
        facts = [*model_call("north", 0, cost_usd=chance.random() / 1e4), *captures, *probes]
        status = {3: "void", 4: "interrupted"}.get(number, "complete")
        write_log(tmp_path / "runs", chance.choices(NAMES, k=2), facts, task=chance.choice("xyz"), status=status)
    export(tmp_path / "runs", "csv", tmp_path / "out")
    rounds, pairs = (tmp_path / "out" / f"duel-{kind}.csv" for kind in ("rounds", "pairs"))
    assert board(rounds, upcoming=2) == board(tmp_path / "runs", upcoming=2)
    assert board(rounds, model="bradley-terry") == (expected := board(tmp_path / "runs", model="bradley-terry"))
    assert board(pairs)["entrants"] == tuple(each | {"void": None, "cost_usd": None} for each in expected["entrants"])
    cells = [cell for path in (rounds, pairs) for line in csv.reader(path.read_text().splitlines()) for cell in line]
    assert ("'" + NAMES[0] in cells, [cell for cell in cells if RUNS_AS_FORMULA.search(cell)]) == (True, [])


def test_any_other_game_ranks_the_same_from_its_scores(tmp_path, monkeypatch):
    install_claims(tmp_path, monkeypatch)
    chance, runs = random.Random(0), tmp_path / "runs"
    for status in ["complete"] * 15 + ["void"]:
        points = 100 * chance.random(), 100
        write_bundle(runs, chance.choices(NAMES, k=2), points, game="claims", task=chance.choice("xyz"), status=status)
    expected = board(runs)
    write_bundle(runs, "ab", (1, 0))
    with pytest.raises(BadInput, match="take 2 files"):
        export(runs, "csv", tmp_path / "one.csv")
    export(runs, "csv", tmp_path / "one.csv", game="claims")
    assert board(tmp_path / "one.csv") == expected


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    return tmp_path_factory.mktemp("sheet") / "t.csv"


@given(st.text("=+-@;,|'\" \t\r\nx＝", min_size=1, max_size=8))
def test_any_text_is_made_safe_and_read_back(sheet, text):
    assert not RUNS_AS_FORMULA.search(as_cell(text))
    write_csv(sheet, [["a", "b"], ["x", as_cell(text)]])
    assert [row["b"] for _, row in open_sheet(sheet, [Shape(("a", "b"))]).rows()] == [tidy(text)]


def test_control_characters_are_spelled_out_and_long_names_stay_apart():
    assert as_cell("a\x1b[2J\0") == r"a\x1b[2J\x00"
    one, other = (as_cell("x" * 300 + end) for end in "ab")
    assert (len(one), one != other) == (200, True)


def test_a_heading_may_be_written_as_words(tmp_path):
    (table := tmp_path / "t.csv").write_text("Episode,Task,Role,Entrant,Score,Cost USD\n1,x,agent,a,50%,$2\n")
    assert [(each.score, each.cost_usd) for each in rank(table, RankingRequest()).entrants] == [(50, 2)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("2,x,agent,a,101,", ':3: score is "101"'),
        ("2,x,agent,a,50,viod", ':3: unknown status "viod". Did you mean "void"'),
        ("1,x,agent,b,50,", ":3: episode 1 already has a row"),
        ("2,x,agent,,50,", ':3: "entrant" is empty'),
    ],
)
def test_a_bad_table_of_scores_is_refused_at_its_line(tmp_path, line, message):
    (table := tmp_path / "t.csv").write_text(f"episode,task,role,entrant,score,status\n1,x,agent,a,50,\n{line}\n")
    with pytest.raises(BadInput, match=message):
        rank(table, RankingRequest())
