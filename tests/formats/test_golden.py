"""Every game's recorded episodes, through the report and through each format that any game can have."""

from collections import defaultdict

import pytest

from tests.fixtures.seasons import ROOT
from tiltyard.formats.export import export
from tiltyard.results.ranking import RankingRequest, rank
from tiltyard.results.report.build import build_report
from tiltyard.results.scoring import score_bundle
from tiltyard.store.folders import find_bundles

BUNDLES = find_bundles(ROOT / "tests" / "golden")
each_bundle = pytest.mark.parametrize("bundle", BUNDLES, ids=[bundle.name for bundle in BUNDLES])


@each_bundle
def test_the_exported_table_ranks_as_the_bundle_does(bundle, tmp_path):
    export(bundle, "csv", tmp_path / "t.csv")
    assert rank(tmp_path / "t.csv", RankingRequest()).entrants == rank(bundle, RankingRequest()).entrants


@each_bundle
def test_the_report_gives_the_scorers_figures(bundle):
    (section,) = build_report(bundle).sections
    shown = defaultdict(set)
    for finding in section.findings:
        for row in finding.rows:
            for column, cell in zip(finding.columns, row.cells, strict=True):
                shown[column.name.lower().replace(" ", "_")].add(cell and cell.value)
    for name, share in (part for seat in score_bundle(bundle).seats for part in seat.parts.items()):
        assert round(share, 9) in shown[name]


@pytest.mark.slow
@each_bundle
def test_inspect_reads_the_scores_and_finds_their_evidence(bundle, tmp_path):
    from inspect_ai.log import read_eval_log

    export(bundle, "inspect", tmp_path / "t.eval")
    samples = {sample.metadata["role"]: sample for sample in read_eval_log(tmp_path / "t.eval").samples}
    for seat in score_bundle(bundle).seats:
        sample = samples[seat.role]
        assert {name: score.value for name, score in sample.scores.items()} == {"score": seat.score, **seat.parts}
        cited = {seq for name in seat.parts for seq in sample.scores[name].metadata["events"]}
        assert cited <= {event.metadata["event"] for event in sample.events}
