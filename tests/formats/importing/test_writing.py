from hypothesis import given
from hypothesis import strategies as st

from tiltyard.core.task import TaskSpec
from tiltyard.formats.importing.writing import task_yaml, valid_name
from tiltyard.store.documents import parse

TEXT = st.text(max_size=8) | st.text("a1:, \n#-'\"\\_.=e<0x", max_size=6) | st.sampled_from(["null", "2024-01-01"])


@given(TEXT, TEXT, TEXT)
def test_any_text_reads_back_as_it_was(one, two, three):
    keys = {"top": one, "listed": [two, [three]], "nested": {"inner": {one: two}, three: [1, True]}}
    assert parse(task_yaml(keys).content, "task.yaml").data == keys


def test_short_values_share_a_line_and_a_script_keeps_its_own():
    keys = {"name": "2048", "summary": None, "hosts": {"web": {"users": ["a"], "count": None}}, "run": "cd\nmake\n"}
    assert task_yaml(keys).content.decode() == "name: '2048'\n\nhosts:\n  web: {users: [a]}\n\nrun: |\n  cd\n  make\n"


@given(st.text(max_size=80) | st.text("ab-_", min_size=40, max_size=60))
def test_any_text_gives_a_valid_name_that_is_not_taken(text):
    first = valid_name(text)
    second = valid_name(text, taken={first})
    assert TaskSpec(game="any", name=first).name != TaskSpec(game="any", name=second).name


def test_a_name_stays_readable_and_long_ones_stay_apart():
    assert (valid_name("Café Service (v2)"), valid_name("арена")) == ("cafe-service-v2", "task")
    assert valid_name("a" * 60 + "1") != valid_name("a" * 60 + "2")
