import pytest
from hypothesis import given
from hypothesis import strategies as st

from tiltyard.agents.human.recording import Recording

SIZE = (4, 20)


def recorded(*chunks):
    recording = Recording(SIZE)
    for chunk in chunks:
        recording.feed(chunk, SIZE)
    return recording.take(last=True)


@pytest.mark.parametrize(
    ("shown", "text"),
    [
        (b"$ lx\x08\x1b[Ks\r\n\x1b[01;34mdocs\x1b[0m\r\n$ ", "$ ls\ndocs\n$\n"),
        (b"10%\r50%\r100%\r\n", "100%\n"),
        (b"0123456789" * 12 + b"\r\n", "0123456789" * 12 + "\n"),
        (b"kept\r\n\x1b[H\x1b[2Jafter clear\r\n", "kept\nafter clear\n"),
        (b"\x1b[?1049hone\r\ntwo\x1b[S\x1b[?1049lback\r\n", "[full screen]\ntwo\n[end of full screen]\nback\n"),
        (b"\x1b[1;2;3;4A\r\nafter a bad one\r\n", "\nafter a bad one\n"),
    ],
)
def test_the_record_is_what_the_person_saw(shown, text):
    assert recorded(shown) == text


@given(st.lists(st.text("ab é€", max_size=90), max_size=8), st.integers(1, 40))
def test_plain_lines_come_back_whole_however_they_are_cut(lines, step):
    shown = "".join(f"{line}\r\n" for line in lines).encode()
    chunks = (shown[start : start + step] for start in range(0, len(shown), step))
    assert recorded(*chunks) == "".join(f"{line.rstrip()}\n" for line in lines)


@given(st.lists(st.one_of(st.binary(max_size=8), st.from_regex(rb"\x1b\[\??[0-9;]{0,6}[@-~]", fullmatch=True))))
def test_any_bytes_leave_it_recording_and_no_escape_in_the_text(pieces):
    text = recorded(*pieces, b"\x07\x07\x18\x1b%G\x1bc\r\nstill here\r\n")
    assert ("still here" in text, "\x1b" in text) == (True, False)
