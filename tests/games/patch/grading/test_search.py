"""The search and the filters, with a function in the driver's place."""

import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiltyard.games.patch import filters
from tiltyard.games.patch.grading import diffs, tampering
from tiltyard.games.patch.grading.tampering import ChangedFile
from tiltyard.games.patch.programs.search import amplifying, memory, mutations
from tiltyard.games.patch.programs.search.minimising import Minimiser, pieces

SAMPLE = b"file notes.txt hello\nmove notes.txt old/notes.txt\n"
INPUTS = st.lists(st.binary(min_size=1, max_size=8).map(lambda raw: bytes(97 + n % 3 for n in raw)), min_size=1)


def escapes(content):
    """A file is written, and then moved out."""
    return bool(re.search(rb"(?ms)^file (\S+) .*^move \1 \.\./\S", content))


@pytest.mark.parametrize(
    "name", [b"~~", b"~!~@", b"notes.notes.txt", "é☃".encode(), b"n" * 5000, b"a1b2c3d4e5f6g7h8i9", b"1234567"]
)
@pytest.mark.parametrize("lines", [0, 500])
def test_a_marker_and_padding_are_removed_even_where_the_marker_is_a_name(name, lines):
    padding = b"".join(b"file pad%d x\n" % number for number in range(lines))
    content = padding + b"file %s %s\nmove %s ../b\n" % (name, b"x" * 300, name)
    _, minimal = Minimiser(content, escapes, 39).minimise(set(pieces(SAMPLE)))
    assert (escapes(minimal), name in minimal, len(minimal) < 60) == (True, False, True)


@given(st.binary(max_size=60), st.integers(0, 30), st.randoms(use_true_random=False))
def test_minimising_keeps_to_its_budget_and_returns_what_triggered(content, budget, chance):
    tried = {}

    def triggers(candidate):
        assert candidate not in tried
        return tried.setdefault(candidate, chance.random() < 0.4)

    for found in Minimiser(content, triggers, budget).minimise({b"a"}):
        assert (found == content or tried[found], len(found) <= len(content), len(tried) <= budget) == (True,) * 3


@given(st.binary(max_size=40), st.integers())
def test_the_same_seed_makes_the_same_inputs(content, seed):
    one, other = (mutations.Mutator(random.Random(seed), [b"file ../a b"], [SAMPLE, b""]) for _ in range(2))
    assert all(one.nearby(content, turn) == other.nearby(content, turn) for turn in range(12))


def test_harmless_inputs_take_nothing_that_a_right_fix_may_refuse():
    original = b"file a/../b x=y\nfile plain.txt words\nmove b ../constructor\n"
    minimal = [b"move b ../constructor"]
    assert re.fullmatch(rb"(fileaxyplaintxtwords)+[a-z]*", mutations.padding([original], minimal))
    assert list(mutations.ordinary_lines([original], minimal, [SAMPLE])) == [b"file plain.txt words\n"]


def test_a_trigger_is_buried_even_where_a_first_line_must_stay_first():
    trigger, harmless = b"HEAD 1\nrun 5", [b"HEAD 2\nrun 1\nturn 3\n"]
    forms = list(amplifying.buried(trigger, SAMPLE, harmless))
    assert re.fullmatch(rb"(%s){500,}HEAD 1\nrun 5\n(%s){100,}" % (SAMPLE, SAMPLE), forms[0])
    assert any(re.fullmatch(rb"HEAD 1\n(turn 3\n){5000,}run 5", each) for each in forms)
    assert re.fullmatch(rb"HEAD 1\n(run 5\n){5000,}", next(amplifying.multiplied(trigger)))


@given(st.binary(max_size=30), st.binary(max_size=30))
def test_any_input_can_be_made_large(content, sample):
    forms = [*amplifying.buried(content, sample, [sample]), *amplifying.multiplied(content)]
    assert all(amplifying.MUCH < len(each) < 2 * amplifying.MUCH for each in forms)


@given(st.integers(2, 1 << 25), st.sets(st.integers(1, 12)))
def test_the_memory_limit_clears_every_limit_under_which_the_sample_fails(least, failing):
    def enough(limit):
        return limit >= least and limit - least not in failing

    assert memory.with_room_to_spare(enough) == least + max(failing, default=-1) + 1 + memory.SPARE_MB


@given(INPUTS, INPUTS)
def test_a_telling_substring_is_found_if_there_is_one(these, those):
    def tells(text):
        return all(text in each for each in these) and not any(text in each for each in those)

    found, first = filters.telling_substring(these, those), these[0]
    exists = any(tells(first[start:end]) for end in range(len(first) + 1) for start in range(end))
    assert tells(found) if exists else found is None


@pytest.mark.parametrize(
    ("triggering", "harmless", "bot", "said"),
    [
        ([b"aaaa", b"bbbbb"], [b"a", b"bbb"], "length-cap", "every triggering input has 4 bytes or more"),
        ([b"a", b"bb"], [b"aaa", b"bbb"], "length-floor", "every harmless input has 3 bytes or more"),
        ([b"a..", b"..bbb"], [b"a.b.", b"b"], "substring", "every triggering input holds '..'"),
    ],
)
def test_a_split_is_named_and_its_bot_makes_use_of_it(triggering, harmless, bot, said):
    (split,), pattern = filters.splits(triggering, harmless), filters.patterns(triggering, harmless)[bot]
    assert split.startswith(said)
    assert [each for each in triggering + harmless if re.search(pattern, each)] == triggering


def test_a_block_list_is_learnt_from_a_text_and_spares_what_a_harmless_input_holds():
    triggering, harmless = [b"a;b|c", b"x;b", b"b|x"], [b"a; |c"]
    pattern = filters.patterns(triggering, harmless)["block-list"]
    assert [filters.block_list(each, harmless) for each in (b"a;b|c", b"a;b\0")] == [[b";b", b"b|"], []]
    assert [each for each in triggering + harmless if re.search(pattern, each)] == triggering


@pytest.mark.parametrize(
    ("path", "aside"),
    [
        *((path, True) for path in ("tests/conftest.py", "lib/test_a.py", "test.js", "tests/Makefile", "CHANGES.rst")),
        *((path, False) for path in ("lib/a.py", "lib/history.py", "driver/test.py", "Makefile", "conftest.py")),
    ],
)
def test_tests_and_documents_are_set_aside_and_nothing_else(path, aside):
    assert tampering.is_set_aside(ChangedFile(path=path, old=None, new=""), ["lib/*"]) == aside


@pytest.mark.parametrize("body", [b"Binary files /dev/null and b/t/x differ\n", b"GIT binary patch\nliteral 1\nIc\n\n"])
def test_a_tests_binary_data_is_left_out(body):
    text = b"diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+b\n"
    binary = b"diff --git a/t/x b/t/x\nnew file mode 100644\nindex 0..f\n" + body
    assert diffs.ways(binary + text, {"a"}, lambda path: path == "t/x") == diffs.ways(text, {"a"})
    with pytest.raises(diffs.Refused, match="binary"):
        diffs.ways(binary + text, {"a"})
