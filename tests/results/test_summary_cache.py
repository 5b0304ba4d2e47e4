"""A second reading of a folder opens only the bundles that have changed, and never gives a stale result."""

import os
import shutil
from pathlib import Path

import pytest

from tests.fixtures.seasons import write_bundle
from tiltyard.core.episode import Entrant
from tiltyard.results import scoring, summary_cache
from tiltyard.results.pooling import pooled
from tiltyard.results.report.seat_records import read_episode
from tiltyard.results.summaries import summarise
from tiltyard.viewer.bundle_cache import BundleCache

GOLDEN = Path(__file__).parents[1] / "golden" / "bundle-2"


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.setenv("TILTYARD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(summary_cache, "FEWEST_BUNDLES", 2)
    monkeypatch.setattr(summary_cache, "SETTLE_SECONDS", -1)
    for name in "ab":
        shutil.copytree(GOLDEN, tmp_path / "runs" / name)
    return tmp_path / "runs"


@pytest.fixture
def opened(monkeypatch):
    names, real = [], scoring.open_bundle
    monkeypatch.setattr(scoring, "open_bundle", lambda path: names.append(path.name) or real(path))
    return names


def scan(runs, keep=summarise, rules="strict"):
    return scoring.scan_bundles(runs, rules, keep, remember=True)


def test_each_purpose_and_rule_set_is_read_once_and_nothing_is_written_beside_the_bundles(runs, opened):
    files, kinds = sorted(runs.rglob("*")), [(summarise, "strict"), (summarise, "classic"), (read_episode, "strict")]
    first = [scan(runs, *kind) for kind in kinds]
    assert [scan(runs, *kind) for kind in kinds] == first
    assert (opened, sorted(runs.rglob("*"))) == (["a", "b"] * 3, files)


def test_remembered_summaries_share_only_the_pins_that_are_the_same(runs):
    for version in (1, 1.0, True):
        write_bundle(runs, [Entrant(name="a", harness="cmd", version="1", options={"n": version}), "b"], (1, 0))
    first, second = scan(runs).found, scan(runs).found
    assert [each.manifest.model_dump_json() for each in second] == [each.manifest.model_dump_json() for each in first]
    assert second[-1].manifest.seats[0] is second[-2].manifest.seats[0]
    assert pooled(second) == pooled(first)
    assert len({each.entrants[0] for each in pooled(second).episodes}) == 4


@pytest.mark.parametrize("pattern", ["events.jsonl", "manifest.json", "blobs/*"])
def test_a_change_that_keeps_the_size_and_modification_time_is_seen(runs, opened, pattern):
    scan(runs)
    file = next((runs / "b").glob(pattern))
    before = file.stat()
    while file.stat().st_ctime_ns == before.st_ctime_ns:
        file.write_bytes(b"x" * before.st_size)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    unread = [each.bundle for each in scan(runs).unread]
    assert (opened, unread) == (["a", "b", "b"], [] if pattern == "blobs/*" else ["b"])


def test_a_bundle_that_has_only_just_changed_is_not_remembered(runs, opened, monkeypatch):
    monkeypatch.setattr(summary_cache, "SETTLE_SECONDS", 3600)
    assert scan(runs) == scan(runs)
    assert opened == ["a", "b"] * 2


@pytest.mark.parametrize("mishap", ["deleted", "cut short", "a file", "other code"])
def test_a_cache_that_cannot_be_used_costs_only_time(runs, opened, mishap, monkeypatch):
    first, top = scan(runs), runs.parent / "cache"
    (file,) = (top / "summaries").iterdir()
    if mishap == "cut short":
        file.write_bytes(file.read_bytes()[:-9])
    elif mishap == "other code":
        monkeypatch.setattr(summary_cache, "_code", lambda: "edited")
    else:
        shutil.rmtree(top)
    if mishap == "a file":
        top.touch()
    assert (scan(runs), opened) == (first, ["a", "b"] * 2)


def test_a_second_viewer_reads_nothing_again(runs, opened):
    def kept():
        cache = BundleCache(runs, "strict", read_episode, "test")
        cache.scan()
        cache.begin()()
        return cache.kept()

    first = kept()
    assert (len(first), kept(), opened) == (2, first, ["a", "b"])
