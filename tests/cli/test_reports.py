import json

import pytest

from tests.fixtures.commands import tiltyard
from tests.fixtures.reports import MARKUP, duel_rounds, model, model_call
from tests.fixtures.seasons import ROOT, write_bundle, write_log
from tiltyard.core.events import Seated
from tiltyard.core.values import sha256


def test_the_golden_bundles_report_does_not_change():
    done = tiltyard("report", "bundle-1", "--json", cwd=ROOT / "tests" / "golden")
    assert json.loads(done.stdout) == json.loads((ROOT / "tests" / "golden" / "report-1.json").read_text())


def test_text_stays_text_and_a_damaged_bundle_is_named(tmp_path):
    said = model_call("north", 0, f"I captured the flag {MARKUP}", served_model=MARKUP)
    facts = [*said, Seated(seat="north", brief=sha256(b""), tools=(MARKUP,)), *duel_rounds("0", "1")]
    write_log(tmp_path, [model(MARKUP), "b"], facts, rules={MARKUP: MARKUP}, tiltyard=MARKUP).rename(
        tmp_path / "\x1b[2J"
    )
    (write_bundle(tmp_path, "ab", (1, 0)).rename(tmp_path / "broken") / "events.jsonl").write_text("{}\n")
    for command in (["report", tmp_path, "--details"], ["compare", tmp_path, tmp_path, "--entrants", MARKUP, "b"]):
        done = tiltyard(*command)
        assert (done.returncode, "broken/events.jsonl:1" in done.stderr) == (0, True)
        assert (r"<script>[red]\x1b]0;title\x07" in done.stdout, "\x1b" in done.stdout) == (True, False)
        assert sum(line.startswith("Scores") for line in done.stdout.splitlines()) == (command[0] == "report")


@pytest.mark.slow
def test_export_says_what_it_wrote_and_bad_input_is_status_2(tmp_path):
    bundle = write_bundle(tmp_path / "runs", "ab", (1, 0))
    done = tiltyard("export", "runs", "--format", "csv", "--out", "t.csv", "--json", cwd=tmp_path)
    assert (json.loads(done.stdout)["files"], (tmp_path / "t.csv").read_text()[:11]) == (["t.csv"], "match,round")
    done = tiltyard("export", "runs", "--format", "html", "--out", "site", cwd=tmp_path)
    assert (done.stdout, (tmp_path / "site" / "index.html").is_file()) == ("Wrote site/index.html\n", True)
    for command, message in [
        (["export", "runs", "--format", "html", "--out", bundle / "site"], "must stay as it is"),
        (["export", "runs", "--format", "cvs", "--out", "x"], 'Did you mean "csv"'),
        (["report", "runs", "--cutoff", "a=soon"], '"soon" is not a date'),
    ]:
        done = tiltyard(*command, cwd=tmp_path)
        assert (done.returncode, message in done.stderr, done.stdout) == (2, True, "")
