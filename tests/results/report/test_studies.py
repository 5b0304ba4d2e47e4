"""Repeats, sweeps and the two kinds of interval, through rank, report, compare and the viewer's data."""

import json

import pytest
from typer.testing import CliRunner

from tests.fixtures.reports import counts, duel_rounds, model, model_call, row
from tests.fixtures.seasons import install_claims, write_bundle, write_log
from tiltyard.cli.commands import application
from tiltyard.core.errors import BadInput
from tiltyard.results.ranking import RankingRequest, rank
from tiltyard.results.report.build import build_report
from tiltyard.results.report.compare import compare_runs
from tiltyard.results.summaries import read_summary
from tiltyard.viewer.divisions import divide
from tiltyard.viewer.episodes import ListedEpisode

LONG = "basic:a-model-with-a-very-long-name-indeed-2026-01-01-preview@high"


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """With 120 s, the model always captures. With 60 s, it does so twice in three on x, and never on y."""
    out = tmp_path_factory.mktemp("swept")
    for time, tasks in ((120, {"x": "111", "y": "111"}), (60, {"x": "110", "y": "000"})):
        for task, captures in tasks.items():
            for n, captured in enumerate(captures):
                facts = [*model_call("north", 0), *duel_rounds(captured, "0")]
                bundle = write_log(out, [model(LONG), "b"], facts, task=task, sweep={"rules.time": time})
                bundle.rename(out / f"{time}-{task}{n}")
    return out


@pytest.mark.parametrize(("interval", "n"), [("these-tasks", 6), ("tasks-like-these", 2)])
def test_the_ranking_the_findings_and_the_viewer_agree_on_each_swept_value(swept, interval, n):
    board, report = rank(swept, RankingRequest(interval=interval)), build_report(swept, interval=interval)
    viewed = divide([ListedEpisode(each.name, read_summary(each), "", False) for each in swept.iterdir()], interval)
    assert [each.label for each in board.divisions] == ["duel, rules.time=60", "duel, rules.time=120"]
    assert (board.interval, report.interval, len(board.entrants)) == (interval, interval, 4)
    for ranked, page, time in zip(board.divisions, viewed, ("60", "120"), strict=True):
        cell = row(report.sections[0], "leaderboard", LONG, time)["expected score"]
        for first in (ranked.entrants[0], page.ranked.entrants[0]):
            assert (first.score, first.low, first.high, first.n) == pytest.approx((cell.value, cell.low, cell.high, n))
        assert row(report.sections[0], "firsts", LONG, time)["captured"].n == n
    assert {finding.keys[-1] for finding in report.sections[0].findings} == {"rules.time"}


def test_a_report_gives_pass_rates_and_score_against_cost(swept):
    (section,) = build_report(swept).sections
    assert list(counts(row(section, "pass-at-k", LONG, "60")).values()) == pytest.approx([1 / 3, 1 / 2, 1 / 2])
    assert list(counts(row(section, "pass-all-k", LONG, "60")).values()) == pytest.approx([1 / 3, 1 / 6, 0])
    found = counts(row(section, "score-against-cost", LONG, "120"))
    assert found == {"score": 100, "cost": 0.25, "tokens": 110, "turns": 1}


def test_every_cell_leads_to_its_episodes(swept):
    report = build_report(swept)
    (section,) = type(report).model_validate_json(report.model_dump_json()).sections
    cells = [cell for finding in section.findings for each in finding.rows for cell in each.cells if cell]
    assert all(section.bundles_of(cell) or cell.text == "0" for cell in cells)
    assert section.bundles_of(row(section, "firsts", LONG, "60")["time to first capture"]) == ["60-x0", "60-x1"]
    assert section.bundles_of(row(section, "causes", LONG, "60")["wrong answer"]) == [
        "60-x2",
        "60-y0",
        "60-y1",
        "60-y2",
    ]
    assert len(section.episode_sets) < 10 < len(cells)


def test_compare_pairs_each_swept_value_with_itself_unless_that_is_what_differs(swept, tmp_path):
    contrasts = compare_runs(swept, swept, entrants=("b", LONG)).contrasts
    assert [(each.sweep["rules.time"], round(each.difference.value)) for each in contrasts] == [(60, 22), (120, 67)]
    for time in (1, 2):
        write_bundle(tmp_path / str(time), "ab", (1, 0), sweep={"rules.time": time})
    assert [each.sweep for each in compare_runs(tmp_path / "1", tmp_path / "2").contrasts] == [{}, {}]


def test_the_terminal_fits_100_columns_and_starts_with_the_answer(swept):
    for command, answer in (
        (["rank", swept, "--details"], f"{LONG} leads b"),
        (["report", swept, "--details"], "expected score"),
        (["compare", swept, swept, "--entrants", "b", LONG], "B is better"),
    ):
        shown = CliRunner().invoke(application(), list(map(str, command))).stdout
        assert max(map(len, shown.splitlines())) <= 100
        assert answer in " ".join(shown[:450].split()) and "on these tasks" in shown and "…" not in shown


def test_the_gate_fails_on_a_real_regression_and_not_on_luck_or_an_opponents_loss(tmp_path, monkeypatch):
    install_claims(tmp_path, monkeypatch)
    for version, wins in (("good", 9), ("unlucky", 8), ("bad", 2)):
        for n in range(10):
            points = (100, 0) if n < wins else (0, 100)
            write_bundle(tmp_path / version, [model(version=version), "wall"], points, game="claims")

    def gate(a, b, *flags):
        done = CliRunner().invoke(application(), ["compare", str(tmp_path / a), str(tmp_path / b), "--json", *flags])
        return done.exit_code, [each["regression"] for each in json.loads(done.stdout)["contrasts"]]

    assert gate("good", "bad", "--fail-on-regression") == (1, [True, False])
    assert gate("good", "bad") == (0, [True, False])
    assert gate("good", "unlucky", "--fail-on-regression") == gate("bad", "good", "--fail-on-regression")
    assert gate("bad", "good", "--fail-on-regression") == (0, [False, False])
    assert gate("good", "bad", "--fail-on-regression", "--interval", "tasks-like-these") == (0, [False, False])
    write_bundle(tmp_path / "void", [model(version="void"), "wall"], (100, 0), game="claims", status="void")
    write_bundle(tmp_path / "void", ["other", "wall"], (100, 0), game="claims")
    assert gate("good", "void", "--fail-on-regression") == (1, [False])


def test_a_season_with_nothing_to_rank_gets_a_sentence(tmp_path):
    (tmp_path / "tournament.jsonl").touch()
    with pytest.raises(BadInput, match="this season has no episodes yet"):
        rank(tmp_path, RankingRequest())
    write_bundle(tmp_path, "ab", (1, 0), status="void")
    with pytest.raises(BadInput, match="nothing to rank, with 1 void episode and none that is complete"):
        rank(tmp_path, RankingRequest())
    with pytest.raises(BadInput, match="no episode is complete"):
        compare_runs(tmp_path, tmp_path)
    assert build_report(tmp_path).sections[0].notes[0].startswith("No episode is complete")


def test_a_swept_null_is_not_pooled_with_none_nor_paired_with_what_was_not_swept(tmp_path):
    for sweep in ({}, {"effort": None}, {"effort": "none"}):
        write_bundle(tmp_path / "swept", "ab", (1, 0), sweep=sweep)
    write_bundle(tmp_path / "plain", "ab", (1, 0))
    labels = [each.label for each in rank(tmp_path / "swept", RankingRequest()).divisions]
    assert labels == ["duel", "duel, effort=default", "duel, effort=none"]
    for baseline in ("swept", "plain"):
        contrasts = compare_runs(tmp_path / baseline, tmp_path / "swept", entrants=("a", "a")).contrasts
        assert [each.sweep for each in contrasts] == [{}, {"effort": None}, {"effort": "none"}]
