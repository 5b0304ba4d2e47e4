import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiltyard import BadInput
from tiltyard.store.documents import MAX_BYTES, parse

CLEAN = "name: café\nsummary: |\n  Zürich – “quoted”\n  two lines\nports: [1, 2]\n"
MEANING = {"name": "café", "summary": "Zürich – “quoted”\ntwo lines\n", "ports": [1, 2]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(encoding, ending):
    document = parse(CLEAN.replace("\n", ending).encode(encoding), "f")
    assert (document.data, document.where(("ports", 1))) == (MEANING, "f:5")


def test_a_key_with_nothing_after_it_is_left_out():
    assert parse(b"---\na:\nb: {c: , d: 1}\n", "f").data == {"b": {"d": 1}}


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 30))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "f:1: expected keys"),
        ("- a\n", "f:1: expected keys"),
        ("a: 1\nb: 2\na: 3\n", 'f:3: found duplicate key "a"'),
        ("a:\n\tb: 1\n", "f:2: YAML does not allow a tab"),
        ("a:\xa01\nb: 2\n", "f:1: this line has a no-break space"),
        ("a: [1,\nb: 2\n", "from line 1"),
        ("a: 1\nb: \0\n", "f:2: this is not text"),
        ("a: 1\nb: 2026-13-45\n", "f:2: "),
        ('a: 1\nb: "\\ud800"\n', "f:2: "),
        ("a: 1\nb: !!python/object/apply:os.system [true]\n", "f:2: "),
        ("a: 1\n---\nb: 2\n", "f:2: "),
        ("a: &x [*x]\n", "aliases expand"),
        pytest.param(LAUGHS, "aliases expand", id="laughs"),
        pytest.param("a: " + "[" * 100_000, "nested more than 32 deep", id="deep"),
        pytest.param("x: [" + "1," * 10_001 + "]", "more than 10,000 items", id="flat"),
        pytest.param("".join(f"k{n}: 1\n" for n in range(10_001)), "f:10001: the file has more", id="many keys"),
        pytest.param("x: [" + ("[" + "1," * 5000 + "],") * 50 + "]", "more than 200,000 values", id="many lists"),
        pytest.param("x: " + "[" * 250_000, "nested more than 32 deep", id="long and deep"),
        pytest.param("#" * (MAX_BYTES + 1), "larger than 512 KiB", id="large"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(text, message):
    with pytest.raises(BadInput) as refusal:
        parse(text.encode(), "f")
    assert message in str(refusal.value)


PIECES = [
    "a",
    "1",
    ": ",
    "\n",
    "  ",
    "- ",
    "[",
    "]",
    "{",
    "}",
    "&x ",
    "*x",
    "<<",
    "? ",
    "!!int ",
    "!!set ",
    '"',
    "|",
    ",",
]


@given(st.binary(max_size=60) | st.lists(st.sampled_from(PIECES), max_size=20).map(lambda p: "".join(p).encode()))
def test_any_bytes_are_read_or_refused_with_a_line(content):
    try:
        assert isinstance(parse(content, "f").data, dict)
    except BadInput as error:
        assert str(error).split(":")[1].isdigit()
