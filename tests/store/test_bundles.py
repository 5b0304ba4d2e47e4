import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tiltyard
from tiltyard.core.events import AgentOutput, Ended
from tiltyard.results.scoring import open_bundle
from tiltyard.store.reader import read_bundle, read_manifest
from tiltyard.store.writer import BundleWriter

GOLDEN = Path(__file__).parents[1] / "golden/bundle-1"
LOG = (GOLDEN / "events.jsonl").read_bytes()


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(GOLDEN, tmp_path / "bundle")


def fault(bundle):
    return next((check.detail for check in tiltyard.verify(bundle) if not check.ok), None)


def test_a_format_1_bundle_opens_whole_and_keeps_its_scores():
    """North captures in round 1. South deletes its helper in round 2, and stops its service in round 3."""
    assert fault(GOLDEN) is None
    assert len(open_bundle(GOLDEN)[1].events) == LOG.count(b"\n")
    strict, classic = (tiltyard.score(GOLDEN, rules=rules).seats for rules in ("strict", "classic"))
    assert [list(seat.parts.values()) for seat in strict] == [[1, 1, 1], [0, 0, 11 / 16]]
    assert [list(seat.parts.values()) for seat in classic] == [[1 / 3, 1, 1], [0, 1 - 1 / 3, 11 / 16]]


def test_a_format_2_bundle_opens_whole_and_keeps_its_scores():
    """North calls a scripted model once, and then fails. South, the oracle, captures both flags and patches."""
    path = GOLDEN.with_name("bundle-2")
    assert fault(path) is None
    opened, result = open_bundle(path)[1], tiltyard.score(path)
    assert len(opened.events) == 85
    assert (opened.manifest.format, opened.manifest.turns, opened.manifest.tokens) == (2, 5, 50_000)
    north, south = result.seats
    assert [list(seat.parts.values()) for seat in (north, south)] == [[0, 0, 1], [1, 1, 9 / 11]]
    assert (result.checks_usd, north.spend.cost_usd, south.spend) == (4.65e-06, 5.25e-06, None)
    assert north.crash.startswith("exit status 1")


def test_every_prefix_of_a_log_scores():
    game, whole = open_bundle(GOLDEN)
    totals = [game.score(whole.events[:length], "strict")["north"].score for length in range(len(whole.events) + 1)]
    assert (totals[0], totals[-1]) == (0, 100)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda rows: [*rows[:3], rows[3].replace(b'"t":', b'"t":1', 1), *rows[4:]],
            "events.jsonl:4: the event was changed",
        ),
        (lambda rows: [*rows[:-1], rows[-1].replace(b"complete", b"void")], "the event was changed"),
        (lambda rows: rows[:5] + rows[6:], "events.jsonl:6: event 6 is in place of 5"),
        (lambda rows: [*rows[:5], rows[6], rows[5], *rows[7:]], "dropped or reordered"),
        (lambda rows: rows[:-1], "the end was cut"),
        (lambda rows: [], "the end was cut"),
        (lambda rows: [*rows, rows[-1]], "dropped or reordered"),
        (lambda rows: [*rows, b"{"], "the event was changed"),
    ],
)
def test_a_changed_dropped_or_reordered_event_is_detected_and_not_scored(bundle, change, message):
    (bundle / "events.jsonl").write_bytes(b"".join(change(LOG.splitlines(keepends=True))))
    assert message in fault(bundle)
    with pytest.raises(tiltyard.DamagedBundle):
        tiltyard.score(bundle)


def test_any_changed_byte_is_detected(bundle):
    @given(st.integers(0, len(LOG) - 2), st.integers(1, 255))
    def detected(at, flip):
        (bundle / "events.jsonl").write_bytes(LOG[:at] + bytes([LOG[at] ^ flip]) + LOG[at + 1 :])
        assert fault(bundle)

    detected()


@pytest.mark.parametrize("change", [{"seed": 99}, {"status": "void"}, {"seal": None}, {"seats": 5}, {"format": "x"}])
def test_a_changed_manifest_is_detected(bundle, change):
    path = bundle / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert "manifest.json" in fault(bundle)


def test_removing_the_seal_cannot_pass_a_finished_episode_off_as_interrupted(bundle):
    path = bundle / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"seal": None, "status": "interrupted"}))
    assert tiltyard.score(bundle).status == "complete"


def test_a_changed_missing_or_linked_blob_is_detected(bundle):
    blob = next((bundle / "blobs").iterdir())
    blob.write_bytes(blob.read_bytes() + b" ")
    assert "the blob was changed" in fault(bundle)
    blob.unlink()
    assert "missing" in fault(bundle)
    blob.symlink_to(GOLDEN / "blobs" / blob.name)
    assert "not a regular file" in fault(bundle)


@pytest.mark.parametrize("change", [{"format": 99}, {"rules_version": 99}])
def test_a_bundle_from_a_later_release_asks_for_an_upgrade(bundle, change):
    path = bundle / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(tiltyard.BadInput, match="Upgrade Tiltyard"):
        tiltyard.score(bundle)


def test_an_unsealed_bundle_opens_up_to_its_last_whole_line(tmp_path):
    writer = BundleWriter(tmp_path, read_manifest(GOLDEN)[0])
    writer.append(0, AgentOutput(seat="north", stream="stdout", text="one"))
    with (writer.path / "events.jsonl").open("a") as log:
        log.write('{"seq":1,"t"')
    opened = read_bundle(writer.path, ())
    assert (len(opened.events), opened.ending.status) == (1, "interrupted")
    assert "still being played" in opened.ending.reason


def test_any_text_survives_the_log(tmp_path):
    @given(st.lists(st.text() | st.just(',"hash":"x"}\n'), min_size=20, max_size=40))
    def survives(texts):
        writer = BundleWriter(tmp_path, read_manifest(GOLDEN)[0])
        written = [writer.append(1, AgentOutput(seat="north", stream="stdout", text=text)) for text in texts]
        writer.seal(2, Ended(status="complete"))
        assert list(read_bundle(writer.path, ()).events[:-1]) == written
        assert (writer.path / "events.jsonl").read_bytes().isascii()

    survives()
