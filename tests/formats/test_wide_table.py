import csv

import pyarrow.parquet
import pytest

from tests.fixtures.reports import MARKUP, duel_rounds, model, model_call
from tests.fixtures.seasons import write_bundle, write_log
from tiltyard.formats.export import export
from tiltyard.results.ranking import RankingRequest, rank
from tiltyard.results.table import data_frame, episode_rows


@pytest.fixture
def runs(tmp_path):
    facts = [*model_call("north", 0), *duel_rounds("1", "0")]
    write_log(tmp_path / "runs", [model(MARKUP), "007"], facts, sweep={"rules.time": 60}).rename(tmp_path / "runs/a")
    write_bundle(tmp_path / "runs", "xy", (1, 0), status="void", fault="disk").rename(tmp_path / "runs/b")
    return tmp_path / "runs"


def test_each_seat_has_a_row_and_a_void_has_no_score(runs):
    table = episode_rows(runs)
    wanted = ("bundle", "role", "rules.time", "score", "attack", "cause", "turns", "tokens", "cost_usd")
    assert [[row[name] for name in wanted] for row in table.rows] == [
        ["a", "north", 60, 100, 1, None, 1, 110, 0.25],
        ["a", "south", 60, pytest.approx(100 / 3), 0, table.rows[1]["cause"], 0, 0, 0],
        ["b", "north", None, None, None, "environment", 0, 0, 0],
        ["b", "south", None, None, None, "environment", 0, 0, 0],
    ]
    frame = data_frame(table)
    assert (list(frame["entrant"]), frame["score"].max()) == ([MARKUP, "007", "x", "y"], 100)


def test_text_stays_text_in_csv_and_parquet(runs, tmp_path):
    for name in ("t.csv", "t.parquet"):
        export(runs, "table", tmp_path / name)
    assert pyarrow.parquet.read_table(tmp_path / "t.parquet").to_pylist() == episode_rows(runs).rows
    first, *_, last = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    assert (first["entrant"][:5], "\x1b" in first["entrant"], last["score"]) == ("'=cmd", False, "")


def test_a_swept_effort_is_not_the_opponents_and_any_swept_number_is_kept(tmp_path):
    entrants, sweep = [model("a", effort="low"), model("b", effort="high")], {"effort": "low", "options.seed": 2**64}
    write_log(tmp_path / "runs", entrants, [*duel_rounds("1", "0")], sweep=sweep)
    export(tmp_path / "runs", "table", tmp_path / "t.parquet")
    columns = pyarrow.parquet.read_table(tmp_path / "t.parquet").to_pydict()
    assert (columns["effort"], columns["sweep.effort"]) == (["low", "high"], ["low", "low"])
    assert columns["options.seed"] == [str(2**64)] * 2


def test_a_ranking_of_the_wide_table_says_what_it_pools(runs, tmp_path):
    export(runs, "table", tmp_path / "t.csv")
    assert rank(tmp_path / "t.csv", RankingRequest()).notes[0].startswith("These rows differ in rules.time, and")
