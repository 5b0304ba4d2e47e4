import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.simulation import World
from tests.fixtures.seasons import rows_of, write_csv
from tiltyard.core.errors import BadInput
from tiltyard.core.matches import Pair
from tiltyard.store import sheets
from tiltyard.store.tables import read_table

MATCHES = World(0, entrants=4).play_at_random(5)
HEADER = "match,round,task,mechanism,entrant,opponent,captured,available\n"
ROW = "1,1,notes,access,ann,bob,1,1\n"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "table.csv"


def read(path, text):
    path.write_text(text)
    return read_table(path)


@given(
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quirks=st.sets(st.sampled_from(["comma", "case", "blank", "title", "words", "percent", "extra", "spaces"])),
    order=st.permutations(range(8)),
)
def test_a_table_reads_the_same_however_a_spreadsheet_saved_it(path, separator, encoding, ending, quirks, order):
    header, *body = rows_of(MATCHES)
    for row in body:
        row[6] = str(bool(row[6])).upper() if "words" in quirks else row[6]
        row[7] = f"{row[7] * 100:.1f}%" if "percent" in quirks else str(row[7])
        row[7] = row[7].replace(".", ",") if "comma" in quirks else row[7]
    rows = [[name.title() for name in header] if "case" in quirks else header, *body]
    rows = [[f" {row[i]} " if "spaces" in quirks else row[i] for i in order] for row in rows]
    rows = [[*row, "café"] for row in rows] if "extra" in quirks else rows
    rows = [each for row in rows for each in (row, [""] * 8)] if "blank" in quirks else rows
    rows = [["Results, round by round"], [], *rows] if "title" in quirks else rows
    table = read_table(write_csv(path, rows, encoding, delimiter=separator, lineterminator=ending))
    assert (table.matches, table.notes) == (MATCHES, [])


@given(st.sampled_from(["", HEADER, "a,b,winner\n"]), st.binary() | st.text('01ab,;"\n.%e-\0é').map(str.encode))
def test_any_bytes_are_read_or_refused_by_name(path, header, content):
    path.write_bytes(header.encode() + content)
    with contextlib.suppress(BadInput):
        table = read_table(path)
        assert table.matches or table.pairs
        return
    with pytest.raises(BadInput, match="table.csv"):
        read_table(path)


def test_a_winner_is_a_side_a_name_or_a_tie(path):
    table = read(path, "A;B;Winner\nann;bob;A\nann;bob;Bob\nAnn;bob;draw\n")
    assert table.pairs == [Pair("ann", "bob", 1), Pair("ann", "bob", 0), Pair("ann", "bob", 0.5)]
    assert '"Ann" as "ann"' in table.notes[0]


def test_a_name_is_shown_in_its_commonest_spelling(path):
    table = read(path, "a,b,winner\nANN,bob,ann\nAnn,Bob,b\nAnn,bob,a\n")
    assert table.pairs == [Pair("Ann", "bob", 1), Pair("Ann", "bob", 0), Pair("Ann", "bob", 1)]


def costs(path, cells, separator=";", score="50"):
    rows = [[n, "t", "agent", "ann", score, cell] for n, cell in enumerate(cells)]
    write_csv(path, [["episode", "task", "role", "entrant", "score", "cost_usd"], *rows], delimiter=separator)
    return [seat.cost_usd for seat in read_table(path).appearances]


@given(
    cents=st.integers(0, 10**10),
    marks=st.sampled_from([",.", ".,", " ,", "\xa0,", "\u202f,", " .", "'.", "’."]),
    unit=st.sampled_from(["{}", "${}", "$ {}", "{} $", "US${}", "{} USD"]),
)
def test_a_cost_reads_the_same_in_any_spreadsheets_format(path, cents, marks, unit):
    assert costs(path, [unit.format(f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks)))]) == [cents / 100]


def test_the_rest_of_the_table_decides_what_a_lone_separator_means(path):
    assert costs(path, ["1,250", "0.5", "1,25,000", "1.25E+03", " $ -   "]) == [1250, 0.5, 125_000, 1250, 0]
    assert costs(path, ["1,250", "2.500", "0,500"]) == [1.25, 2500, 0.5]
    assert (costs(path, ["1.250"], score="33,333"), costs(path, ["1.250"], ",")) == ([1250], [1.25])
    for cells in (["1,250"], ["1.250"], ["1,250", "0.5", "0,5"]):
        with pytest.raises(BadInput, match=":2: .*could be 1.25 or 1250 dollars"):
            costs(path, cells)
    for cell in ("1,25,0", "1.250.82", "-3", "(3.00)", "3 €", "5%"):
        with pytest.raises(BadInput, match="Write a number of dollars"):
            costs(path, [cell])


def test_a_task_can_have_several_mechanisms_or_none(path):
    table = read(path, HEADER + "1,1,x,Files + crypto,ann,bob,1,1\n2,1,y,,ann,bob,1,1\n")
    assert [match.mechanisms for match in table.matches] == [("crypto", "files"), ()]


def test_missing_rows_and_values_are_reported_and_the_rest_is_used(path):
    table = read(path, HEADER + ROW + "1,2,notes,access,ann,bob,,0.5\n")
    assert [len(side.rounds) for side in table.matches[0].sides] == [2, 0]
    assert table.matches[0].outcome is None
    assert "1 match(es) lack a row or a value, the first from line 2" in table.notes[0]


def test_joined_files_may_repeat_their_header(path):
    assert len(read(path, "a,b,winner\nx,y,a\n\ufeffa,b,winner\nx,y,b\n").pairs) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r":1: no header was found"),
        (HEADER, "a header and no results"),
        (HEADER.replace("opponent", "oponent"), r':1: the column "opponent" is missing.*"oponent"'),
        ("a,b,winner,b\n", ':1: two columns are called "b"'),
        (HEADER + ROW + ROW, ":3: match 1 already has a row for ann in round 1"),
        (HEADER + ROW + "1,2,notes,access,ann,cy,1,1\n", ":3: match 1 is ann against bob on notes in line 2"),
        (HEADER + "1,1,notes,access,ann,ann,1,1\n", ':2: "ann" plays itself'),
        (HEADER + "1,first,notes,access,ann,bob,1,1\n", ':2: round is "first"'),
        (HEADER + "1,1,notes,access,ann,bob,2,1\n", ':2: captured is "2"'),
        ("Title\n\n" + HEADER + "1,1,notes,access,ann,bob,1,95\n", ':4: available is "95".*95%'),
        (HEADER + "1,1,notes,access,ann,bob,1,0,95\n", ":2: the row has more cells than the header"),
        ("a,b,winner\nann,bob,cy\n", ':2: the winner is "cy"'),
        ('a,b,winner\n"ann,bob,a\n' + "ann,bob,a\n" * 50, ":2: .*a quote that is not closed"),
        ("PK\x03\x04", ":1: this is a workbook"),
        pytest.param("a,b,winner\n" + "x," * 40_000, ":2: the line has more than 64,000 characters", id="long line"),
        (HEADER + "".join(f"1,{n},x,,ann,bob,1,1\n" for n in range(101)), "more than 100 different round numbers"),
    ],
)
def test_a_bad_table_is_refused_with_its_line_and_cause(path, text, message):
    with pytest.raises(BadInput, match=message):
        read(path, text)


def test_a_table_past_the_limit_is_refused_before_its_rows_are_read(path, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_ROWS", 3)
    with pytest.raises(BadInput, match=":5: more than 3 rows"):
        read(path, "a,b,winner\n" + "x,x,a\n" * 4)
    assert len(read(path, "a,b,winner\nx,y,a\na,b,winner\nx,y,a\n# more\nx,y,a\n").pairs) == 3
