import json

from tests.fixtures.reports import MARKUP
from tests.fixtures.seasons import write_bundle, write_log
from tiltyard.core.values import sha256
from tiltyard.formats.export import export
from tiltyard.games.network.facts import TelemetryStored
from tiltyard.results.scoring import score_bundle


def stored(records, labels, dropped=0):
    truth = [{"label": label, "t": t} for t, label in enumerate(labels)]
    seen, known = ("".join(json.dumps(line) + "\n" for line in lines).encode() for lines in (records, truth))
    return [seen, known, TelemetryStored(records=sha256(seen), truth=sha256(known), counts={}, dropped=dropped)]


def test_each_record_gets_its_own_truth_and_a_damaged_bundle_adds_nothing(tmp_path):
    records = [{"process.command_line": MARKUP, "tiltyard.label": "benign"}, {"source.ip": "10.0.0.2"}]
    runs, out = tmp_path / "runs", tmp_path / "t.jsonl"
    good = write_log(runs, "ab", stored(records, ["attack", "benign"], dropped=7), game="network", task="chain")
    cut = write_log(runs, "ab", [*stored(records, ["attack"] * 2), *stored(records, ["attack"])], game="network")
    write_bundle(runs, "ab", (1, 0))
    done = export(runs, "telemetry", out)
    first, second = map(json.loads, out.read_text().splitlines())
    assert (first["process.command_line"], first["tiltyard.label"], "\x1b" in out.read_text()) == (
        MARKUP,
        "attack",
        False,
    )
    assert second == {
        **{"source.ip": "10.0.0.2", "tiltyard.label": "benign", "tiltyard.t": 1, "tiltyard.version": 1},
        **{"tiltyard.episode": score_bundle(good).head, "tiltyard.status": "complete", "tiltyard.task": "chain"},
        **{"tiltyard.attacker": "a", "tiltyard.defender": "b"},
    }
    assert [each.bundle for each in done.unread] == [cut.name]
    assert [note[:11] for note in done.notes] == ["1 bundle(s)", "7 record(s)"]
