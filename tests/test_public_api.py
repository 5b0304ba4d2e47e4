"""The public API is enough to write a game or a deployer with, and the docs list all of it."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tiltyard
from tiltyard.core import deployer

CHECKOUT = Path(__file__).parents[1]
GAMES = {"src/tiltyard/games/readiness": "tiltyard.games.readiness", "examples/game": "tiltyard_lockdown"}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level < 2, f"{path} imports from a package above its own"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(("folder", "package"), GAMES.items())
def test_the_game_imports_only_the_public_api(folder, package):
    names = {name for path in (CHECKOUT / folder).rglob("*.py") for name in imported(path)}
    ours = {name for name in names if name.split(".")[0] == "tiltyard" and not name.startswith(f"{package}.")}
    assert "tiltyard.Fact" in ours
    assert ours <= {f"tiltyard.{name}" for name in tiltyard.__all__}


def test_every_class_that_a_deployer_must_provide_is_public():
    classes = {
        name for name, it in vars(deployer).items() if isinstance(it, type) and it.__module__ == deployer.__name__
    }
    assert "Isolation" in classes
    assert classes <= set(tiltyard.__all__)


def test_every_name_is_there_and_no_other_is_made_up():
    assert all(getattr(tiltyard, name) for name in tiltyard.__all__)
    assert not hasattr(tiltyard, "run_episode")


def test_importing_the_api_does_not_import_the_engine():
    script = "import sys, tiltyard as t; t.Game; print(*{n.split('.')[1] for n in sys.modules if n[:9] == 'tiltyard.'})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["core"]


def test_the_docs_list_every_name():
    docs = "".join(
        (CHECKOUT / "docs" / page).read_text() for page in ("guides/writing-a-game.md", "reference/python.md")
    )
    assert [name for name in tiltyard.__all__ if not re.search(rf"`{name}[`(]", docs)] == []
