"""The writers on a disk that fills. A limit on the size of files stands for it, since that needs no root."""

import contextlib
import resource

import pytest

from tests.fixtures.seasons import write_bundle
from tiltyard.core.errors import DiskFailure, PlatformError
from tiltyard.core.events import AgentOutput, Ended
from tiltyard.store.folders import pack, unpack
from tiltyard.store.journal import Header, Pinned, hold, read_journal
from tiltyard.store.reader import MAX_LINE, read_bundle, read_manifest
from tiltyard.store.writer import BundleWriter


@contextlib.contextmanager
def full_at(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(DiskFailure, match="cannot write"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)


def said(length):
    return AgentOutput(seat="north", stream="stdout", text="x" * length)


@pytest.fixture
def sample(tmp_path_factory):
    return write_bundle(tmp_path_factory.mktemp("sample"), "ab", (1, 0))


@pytest.fixture
def writer(tmp_path, sample):
    return BundleWriter(tmp_path, read_manifest(sample)[0])


def test_a_bundle_that_cannot_be_begun_or_carried_in_leaves_no_folder(tmp_path, sample):
    with full_at(100):
        BundleWriter(tmp_path, read_manifest(sample)[0])
    with full_at(100):
        unpack(pack(sample), tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("write", [lambda w: w.append(0, said(5000)), lambda w: w.put(b"x" * 5000)])
def test_a_failed_write_voids_the_bundle_even_if_play_goes_on(writer, write):
    with full_at(1000):
        write(writer)
    writer.append(1, said(1))
    writer.seal(2, Ended(status="complete"))
    bundle = read_bundle(writer.path, ())
    assert (bundle.ending.status, bundle.ending.fault, len(bundle.events)) == ("void", "disk", 2)
    assert sorted(path.name for path in writer.path.rglob("*")) == ["blobs", "events.jsonl", "manifest.json"]


@pytest.mark.parametrize(("logged", "room"), [(0, 500), (5000, 5250)])
def test_a_bundle_that_cannot_be_sealed_reads_as_interrupted(writer, logged, room):
    writer.append(0, said(logged))
    with full_at(room):
        writer.seal(1, Ended(status="complete"))
    assert read_bundle(writer.path, ()).ending.status == "interrupted"


def test_the_writer_takes_an_event_only_if_the_reader_will(writer):
    writer.append(0, said(0))
    room = MAX_LINE - (writer.path / "events.jsonl").stat().st_size
    with pytest.raises(PlatformError, match=r"agent\.output takes 16,777,217 bytes"):
        writer.append(0, said(room + 1))
    writer.append(0, said(room))
    writer.seal(1, Ended(status="complete"))
    assert len(read_bundle(writer.path, ()).events) == 3


def test_a_journal_never_keeps_half_a_line(tmp_path):
    with hold(tmp_path) as journal:
        journal.append(first := Pinned(what="the seed", value=1))
        with full_at(200):
            journal.append(Pinned(what="x" * 500, value=1))
        journal.append(last := Pinned(what="the game", value=1))
    assert read_journal(tmp_path) == [Header(), first, last]
