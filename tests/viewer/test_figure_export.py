"""`export --format figures`: the files, their numbers, and what becomes of odd names and thin seasons."""

import csv
import json
import re
import shlex
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from tests.fixtures.commands import tiltyard
from tests.fixtures.reports import MARKUP, row
from tests.fixtures.seasons import ROOT, write_bundle
from tests.fixtures.studies import write_duels, write_forfeit, write_other_games
from tests.games.patch.test_report import grading, play
from tests.viewer.samples import documents
from tiltyard.cli.commands import application
from tiltyard.results.ranking import RankingRequest, rank
from tiltyard.results.report.build import build_report
from tiltyard.results.table import episode_rows
from tiltyard.store.journal import JOURNAL
from tiltyard.viewer import figure_files
from tiltyard.viewer.drawing.chart_files import draw
from tiltyard.viewer.figures import Cell, Chart, ChartAxis, FigureTable, Grid, Point, Series, TableValue
from tiltyard.viewer.table_files import as_csv, as_latex

ODD = ["_hidden", "$x^2$ and $\\frac$", "\\input{/x} 50%&#~", "[2em]<b>--", "通义千问", "Модель"]


def export(source, out, *flags):
    return CliRunner().invoke(application(), ["export", str(source), "--format", "figures", "--out", str(out), *flags])


def sheet(text):
    return list(csv.DictReader(text.splitlines()))


def words(svg):
    return [each.text for each in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def titled(figures, title):
    return next(each for each in figures if each.get("title") == title)


def saved(get, figure, ending):
    return get(f"{figure['files']['name']}-{ending}")["text"]


@pytest.mark.slow
def test_the_guide_goes_from_a_season_file_to_a_figure_and_a_table_in_three_commands(tmp_path):
    guide = (ROOT / "docs/guides/figures.md").read_text()
    season, commands = (re.search(rf"```{kind}\n(.*?)```", guide, re.DOTALL)[1] for kind in ("yaml", "sh"))
    (tmp_path / "season.yaml").write_text(season)
    play, write, show = (shlex.split(line, comments=True) for line in commands.splitlines())
    for program, *arguments in (play, write):
        done = tiltyard(*arguments, cwd=tmp_path)
        assert (program, done.returncode) == ("tiltyard", 0), done.stderr
    table = subprocess.run(show, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    winner = rank(tmp_path / play[-1], RankingRequest()).entrants[0]
    assert re.search(rf"{winner.name} & .* & {winner.score:.1f}", table)
    assert (tmp_path / show[-1]).with_suffix(".pdf").exists()
    for chart in (tmp_path / show[-1]).parent.glob("*.svg"):
        assert [chart.with_suffix(each).read_bytes()[:4] for each in (".pdf", ".png")] == [b"%PDF", b"\x89PNG"]


@pytest.mark.slow
def test_every_game_s_charts_and_tables_are_written(tmp_path, monkeypatch):
    """As SVG alone. Each other format draws the same chart again, and the guide's test has them."""
    monkeypatch.setattr(figure_files, "CHART_ENDINGS", ("svg",))
    write_duels(season := tmp_path / "season", ["a", "b"], 2)
    write_other_games(season)
    (write_bundle(season, ["a", "b"], [1, 0]) / "events.jsonl").write_text("[")
    done = json.loads(export(season, out := tmp_path / "out", "--json").stdout)
    assert sorted(done["files"]) == sorted(map(str, out.iterdir())) and len(done["unread"]) == 1
    for stem in (
        *("duel-leaderboard", "duel-head-to-head", "duel-attack-against-defense", "duel-score-against-cost"),
        *("duel-findings-capture-rate-by-round", "patch-mode-end-to-end-hints-0-findings-stages-passed"),
        *("network-attacker-by-range-with-no-defender", "network-attacker-by-range-against-blue"),
    ):
        starts = {each.suffix: each.read_bytes()[:5] for each in out.glob(f"{stem}.*") if each.suffix != ".csv"}
        assert starts == {".svg": b"<?xml", ".tex": b"\\begi"}, stem
        assert sheet((out / f"{stem}.csv").read_text())
    assert {"duel-findings-score-against-tokens.svg", "network-findings-pass-at-k-attacker.svg"} <= {
        each.name for each in out.iterdir()
    }


@pytest.mark.parametrize("interval", ["these-tasks", pytest.param("tasks-like-these", marks=pytest.mark.slow)])
def test_the_leaderboard_the_findings_the_wide_table_and_the_figures_agree(tmp_path, interval):
    write_duels(tmp_path, ["a", "b", "c"], 9)
    get, end = documents(tmp_path), "" if interval == "these-tasks" else f"-{interval}"
    (division,), (page,) = get(f"standings{end}"), get(f"findings{end}")["sections"]
    (section,), seats = build_report(tmp_path, interval=interval).sections, episode_rows(tmp_path, "strict").rows
    board, by_task = division["headline"][0], titled(division["figures"], "By task")
    drawn, latex = words(saved(get, board, "svg")), saved(get, board, "tex")
    found = {
        each["id"]: {"files": files} for each, files in zip(page["section"]["findings"], page["tables"], strict=True)
    }
    tables = board, titled(division["figures"], "Score against cost"), found["leaderboard"], found["scores"]
    ranked, costed, expected, means = (
        {[*each.values()][0]: each for each in sheet(saved(get, t, "csv"))} for t in tables
    )
    for standing in rank(tmp_path, RankingRequest(interval=interval)).entrants:
        name, wanted = standing.name, pytest.approx([standing.score, standing.low, standing.high])
        for table, column in ((ranked, "Score"), (costed, "Expected score"), (expected, "expected score")):
            assert [float(table[name][column + part]) for part in ("", " low", " high")] == wanted
            assert table[name]["interval"] == f"90% on {interval.replace('-', ' ')}"
        assert drawn[drawn.index(f"{name} *") + 1] == f"{standing.score:.1f}"
        assert f"{standing.score:.1f}* [{standing.low:.1f} to {standing.high:.1f}]" in latex
        own = [seat for seat in seats if seat["entrant"] == name]
        cost = sum(seat["cost_usd"] for seat in own) / len(own)
        assert [float(ranked[name]["Mean cost"]), float(costed[name]["Mean cost of an episode"])] == pytest.approx(
            [cost] * 2
        )
        cells = {each["Task"]: float(each[name]) for each in sheet(saved(get, by_task, "csv"))}
        scores = {task: [seat["score"] for seat in own if seat["task"] == task] for task in cells}
        assert cells == pytest.approx({task: sum(each) / len(each) for task, each in scores.items()})
        mean = pytest.approx(sum(cells.values()) / len(cells))
        assert [float(means[name]["score"]), row(section, "scores", name)["score"].value] == [mean, mean]


def test_a_round_won_by_forfeit_is_not_drawn_as_a_capture(tmp_path):
    write_forfeit(tmp_path, "bot:idle", "bot:shutdown")
    write_bundle(tmp_path, ["a", "bot:idle"], [1, 0])
    (division,) = (get := documents(tmp_path))("standings")
    table = sheet(saved(get, titled(division["figures"], "Attack against defense"), "csv"))
    found = {each["Entrant"]: [float(value) for value in list(each.values())[1:3]] for each in table}
    attack = {each.name: pytest.approx(each.parts["attack"]) for each in rank(tmp_path, RankingRequest()).entrants}
    assert (found["bot:idle"], found["a"]) == ([0, attack["bot:idle"]], [attack["a"]] * 2)


def test_a_sweep_s_chart_has_each_value_s_leaderboard_in_numerical_order(tmp_path):
    for time in (120, 60):
        write_duels(tmp_path, ["a", "b"], 2, sweep={"rules.time": time})
    (chart,), board = (get := documents(tmp_path))("sweeps"), rank(tmp_path, RankingRequest())
    by_round = titled(sum(get("findings")["sections"][0]["charts"], []), "Capture rate by round")
    assert [each["name"] for each in by_round["series"][:2]] == ["a, rules.time=60", "a, rules.time=120"]
    assert (chart["title"], [name for _, name in chart["x"]["ticks"]]) == ("Score by rules.time", ["60", "120"])
    assert {each["name"]: [point["y"] for point in each["points"]] for each in chart["series"]} == {
        name: pytest.approx([each.score for each in board.entrants if each.name == name]) for name in "ab"
    }


def test_swept_values_that_are_long_or_alike_keep_their_own_files_and_labels(tmp_path, monkeypatch):
    monkeypatch.setattr(figure_files, "CHART_ENDINGS", ())
    briefs = ["Be careful. " * 20 + "Attack.", "Be careful. " * 20 + "Defend.", "进攻", "防守"]
    for brief in briefs:
        write_bundle(tmp_path / "season", ["a", "b"], [1, 0], sweep={"brief": brief})
    assert export(tmp_path / "season", out := tmp_path / "out").exit_code == 0
    assert len(list(out.glob("duel-brief-*leaderboard*.tex"))) == len(briefs)
    assert all(f"\\label{{tab:{each.stem}}}" in each.read_text() for each in out.glob("*.tex"))


def test_a_server_forgets_old_figures_by_their_size_and_keeps_those_offered_again(monkeypatch):
    monkeypatch.setattr(figure_files, "MOST_OFFERED", 25_000)
    offered = figure_files.OfferedFigures()
    tables = [figure_files.NamedFigure("", FigureTable("", letter * 10_000, [], [], [])) for letter in "abca"]
    names = [offered.offer(each)["name"] for each in tables]
    offered.prune()
    assert [bool(offered.document(f"{name}-csv")) for name in names] == [True, False, True, True]


def test_names_stay_text_in_every_kind_of_chart(tmp_path):
    series = [Series(name, [Point(at, 10 * at, "", {})]) for at, name in enumerate(ODD)]
    axes = ChartAxis("$x$", "usd"), ChartAxis("y", "score")
    cells = [(name, [Cell(0.5, "50", 50, "", {}, None)]) for name in [*ODD, MARKUP]]
    charts = Chart("", "", *axes, series), Chart("", "", *axes, series, joined=True)
    for chart in (*charts, Grid(MARKUP, "", "Entrant", "Task", "", ["$a$"], cells)):
        assert set(ODD) <= set(drawn := words(draw(chart, "svg").content))
    assert "<script>[red]\\x1b]0;" in "".join(drawn)
    # No font has a letter that Unicode added as late as this one.
    lacking = Grid("", "", "", "", "", ["\U0002b738"], cells[:2])
    pdf = draw(lacking, "pdf")
    assert pdf.missing == "\U0002b738" and pdf.content == draw(lacking, "pdf").content
    if shutil.which("pdftotext"):
        text = subprocess.run(["pdftotext", "-", "-"], input=pdf.content, capture_output=True).stdout.decode()
        assert all(name in text for name in (*ODD[:2], "\\U0002b738"))


@settings(max_examples=40)
@given(st.text(max_size=60) | st.text("\\{}$&#%_~^[*=,-' a模", max_size=60))
def test_any_text_stays_in_its_cell_in_latex_and_csv(text):
    table = FigureTable(text, text, [text], [text], [([text], [TableValue(text)])])
    latex = as_latex(table, "t")
    ours = set(
        re.findall(r"\\[a-zA-Z]+", as_latex(FigureTable("模", "", ["a b" * 20], ["b"], [(["a" * 99], [None])]), "t"))
    )
    signs = "textbackslash textasciitilde textasciicircum textless textgreater textbar texttt char textasciigrave"
    allowed = ours | {f"\\{name}" for name in [*signs.split(), "encodingdefault", "string", "k", "raggedleft"]}
    assert set(re.findall(r"\\[a-zA-Z]+", latex)) <= allowed
    bare = re.sub(r"\\[{}$&#%_\\]", "", latex.replace("{#3}", ""))
    assert [bare.count(sign) for sign in "&%$#_^~"] == [2, 2, 0, 0, 0, 0, 0] and bare.count("{") == bare.count("}")
    lines = list(csv.reader(as_csv(table).splitlines()))
    assert [len(line) for line in lines] == [2, 2] and not any(cell.startswith(tuple("=+-@")) for cell in lines[1])


@pytest.mark.parametrize(
    ("entrants", "status", "sentence"),
    [
        (["a", "b"], "void", "nothing to rank, with 1 void episode"),
        (["a", "a"], "complete", "no complete match is between two different entrants"),
        ([], "", "this season has no episodes yet"),
    ],
)
def test_a_season_with_nothing_to_compare_gets_a_sentence(tmp_path, entrants, status, sentence):
    (season := tmp_path / "season").mkdir()
    (season / JOURNAL).touch()
    if entrants:
        write_bundle(season, entrants, [1, 0], status=status)
    done = export(season, tmp_path / "out")
    assert sentence in " ".join(f"{done.output} {done.exception}".lower().split())
    assert not list(tmp_path.glob("out/duel-leaderboard.*"))


def test_a_field_too_small_or_too_large_for_a_chart_has_its_table_and_a_sentence(tmp_path):
    for task in range(61):
        play(tmp_path, grading(4), task=f"t{task}")
    (division,) = documents(tmp_path)("standings")
    for figure, sentence in (
        (division["headline"][0], "Only one"),
        (titled(division["figures"], "By task"), "than 60"),
    ):
        assert (figure["files"]["endings"], sentence in figure["files"]["undrawn"]) == (["csv", "tex"], True)


@pytest.mark.slow
def test_matplotlib_is_not_imported_until_a_chart_is_asked_for(tmp_path):
    write_duels(tmp_path, ["a", "b"], 2)
    program = (
        "import sys, pathlib; from tiltyard.viewer.site import Site; site = Site(pathlib.Path('.'), 'strict');"
        "site.refresh(None); print('figure-' in site.document('standings') + site.document('findings'),"
        "'matplotlib' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "True False\n"
