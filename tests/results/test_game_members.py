"""A game brings its own panel and report, so the code that shows them knows no game."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tiltyard
from tests.viewer.foreign import Race, race
from tests.viewer.samples import documents
from tiltyard.compose.plugins import SHIPPED_GAMES
from tiltyard.results.report.build import build_report

SOURCE = Path(tiltyard.__file__).parent
# As a whole string, or as a step of an import path. In a sentence, "patch" and "network" are ordinary words.
NAME = re.compile(rf"([\w.]+\.)?({'|'.join(SHIPPED_GAMES)})([.:][\w.:]+)?", re.IGNORECASE)


def strings(path):
    if path.suffix == ".js":
        return re.findall(r"""(?<=["'`])[\w.:]+(?=["'`])""", path.read_text())
    nodes = ast.walk(ast.parse(path.read_text()))
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def games_named(folder):
    files = [path for path in (SOURCE / folder).rglob("*") if path.suffix in (".py", ".js")]
    return {(path.name, text) for path in files for text in strings(path) if NAME.fullmatch(text)}


def test_results_and_the_viewer_name_no_shipped_game():
    assert ("plugins.py", "duel") in games_named("compose")
    assert games_named("results") | games_named("viewer") == set()


def test_loading_the_games_and_the_engine_imports_no_panel_report_or_numerics():
    script = (
        "import sys, tiltyard; from tiltyard.compose import plugins; tiltyard.run;"
        "[plugins.game(name) for name in plugins.SHIPPED_GAMES]; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "tiltyard.games.duel.referee" in loaded
    assert [name for name in loaded if re.fullmatch(r"numpy|scipy|tiltyard\..*\.(panel|report|reporter)", name)] == []


@pytest.mark.parametrize("own_methods", [(), ("panel", "report")])
def test_a_game_that_names_neither_gets_the_generic_ones(tmp_path, monkeypatch, own_methods):
    for name in own_methods:
        monkeypatch.setattr(Race, name, lambda self: 1 / 0, raising=False)
    bundle = race(tmp_path, monkeypatch, [1, 2])
    assert [widget["title"] for widget in documents(bundle)("replay")["widgets"]] == ["What the referee saw"]
    assert [finding.id for finding in build_report(bundle).sections[0].findings][:2] == ["scores", "effort"]


def test_a_member_that_cannot_be_imported_is_named_in_the_error(tmp_path, monkeypatch):
    for name in ("panel", "report"):
        monkeypatch.setattr(Race, name, f"nowhere:{name}", raising=False)
    bundle = race(tmp_path, monkeypatch, [1])
    assert "cannot load the panel nowhere:panel" in documents(bundle)("replay")["error"]
    with pytest.raises(tiltyard.BadInput, match="cannot load the report nowhere:report"):
        build_report(bundle)
