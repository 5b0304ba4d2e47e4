import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tiltyard.core.text import decode, for_linux
from tiltyard.store.documents import parse

seeded = settings(derandomize=True, deadline=None, database=None)
MARKED = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
ENDINGS = st.sampled_from(["\n", "\r\n", "\r"])


def lines(codec):
    return st.lists(st.text(st.characters(codec=codec, exclude_characters="\0\r\n\ufeff")), max_size=4)


@seeded
@given(lines("utf-8"), ENDINGS, st.sampled_from(MARKED))
def test_unicode_reads_as_it_was_written(written, ending, encoding):
    assert decode(ending.join(written).encode()) == "\n".join(written)
    assert decode(("\ufeff" + ending.join(written)).encode(encoding)) == "\n".join(written)
    assert for_linux(("\ufeff" + ending.join(written)).encode(encoding)) == ending.join(written).encode()


@seeded
@given(lines("cp1252"), ENDINGS)
def test_what_is_not_utf8_is_windows_1252_however_short(written, ending):
    content = ending.join(written).encode("cp1252")
    assume(not content.startswith((b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf")))
    assume(content.isascii() or "\ufffd" in content.decode(errors="replace"))
    assert decode(content) == "\n".join(written)


@seeded
@given(st.binary())
def test_a_patch_keeps_its_bytes(content):
    assert for_linux(b"--- " + content) == for_linux(b"\xef\xbb\xbf--- " + content) == b"--- " + content


def test_a_file_cannot_name_its_own_encoding():
    declared = '<?xml version="1.0" encoding="koi8-r"?>é'
    assert decode(declared.encode()) == decode(declared.encode("cp1252")) == declared


@pytest.mark.parametrize("encoding", MARKED)
def test_an_empty_file_is_no_cause_for_a_warning(encoding, caplog):
    assert decode(b"") == decode("\ufeff".encode(encoding)) == ""
    assert not caplog.records


def test_a_comment_in_another_code_page_does_no_harm():
    assert parse("# 日本、語\nname: plain\n".encode("shift_jis"), "a.yaml").data == {"name": "plain"}
