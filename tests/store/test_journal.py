import shutil

import pytest

from tests.fixtures.seasons import GOLDEN, write_bundle
from tiltyard.core.errors import BadInput, PlatformError
from tiltyard.results.scoring import verify_bundle
from tiltyard.store.folders import PackedBundle, find_bundles, pack, unpack
from tiltyard.store.journal import JOURNAL, Header, Pinned, hold, read_journal


def test_a_journal_is_written_as_the_golden_one_was(tmp_path):
    shutil.copy(golden := GOLDEN / "tournament-2.jsonl", tmp_path / JOURNAL)
    with hold(tmp_path / "new") as writer:
        writer.append(*read_journal(tmp_path)[1:])
    assert (tmp_path / "new" / JOURNAL).read_text() == golden.read_text()


def test_a_journal_of_format_1_keeps_its_lines_and_says_its_new_format(tmp_path):
    shutil.copy(GOLDEN / JOURNAL, tmp_path)
    with hold(tmp_path):
        assert read_journal(tmp_path) == [Header(format=2), *read_journal(GOLDEN)[1:]]


def test_a_line_cut_short_by_a_crash_is_dropped(tmp_path):
    (tmp_path / JOURNAL).write_text('{"type": "journal", "format": 1}\n{"type": "beg')
    with hold(tmp_path) as writer:
        writer.append(pin := Pinned(what="the seed", value=1))
    assert read_journal(tmp_path) == [Header(), pin]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"type": "journal", "format": 3}\n', ":1: format 3 is newer.*Upgrade"),
        ('{"type": "journal", "format": 1}\n{"type": "begun"}\n', ":2: not a line of a tournament's journal"),
        ("my own notes\nwith no last newline", ":1: not a line"),
    ],
)
def test_a_journal_that_cannot_be_read_is_refused_and_left_alone(tmp_path, text, message):
    (tmp_path / JOURNAL).write_text(text)
    with pytest.raises(BadInput, match=message), hold(tmp_path):
        pass
    assert (tmp_path / JOURNAL).read_text() == text


def test_a_folder_has_one_holder_at_a_time(tmp_path):
    with hold(tmp_path), pytest.raises(BadInput, match="another tournament is running"), hold(tmp_path):
        pass
    with hold(tmp_path) as writer:
        writer.append()
    assert read_journal(tmp_path) == [Header()]


def test_a_bundle_survives_being_carried(tmp_path):
    packed = pack(write_bundle(tmp_path / "there", "ab", (1, 0)))
    shutil.rmtree(tmp_path / "there")
    assert [arrived := unpack(packed, tmp_path)] == find_bundles(tmp_path)
    assert all(check.ok for check in verify_bundle(arrived))


@pytest.mark.parametrize("packed", [PackedBundle("../out", {}), PackedBundle("bundle", {"../manifest.json": b""})])
def test_a_parcel_cannot_write_outside_its_folder(tmp_path, packed):
    with pytest.raises(PlatformError, match="not a bundle's"):
        unpack(packed, tmp_path)
    assert not list(tmp_path.iterdir())
