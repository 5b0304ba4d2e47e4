"""Whoever has read one game can find their way in the rest."""

from importlib import resources

import pytest

import tiltyard.games
from tiltyard.compose import plugins

MODULES = ("game", "task", "rules", "facts", "referee", "tools", "score", "bots", "task_check", "panel", "report")


def test_the_table_of_shipped_games_names_every_folder():
    folders = [each.name for each in resources.files(tiltyard.games).iterdir() if (each / "game.py").is_file()]
    assert sorted(folders) == sorted(plugins.SHIPPED_GAMES)


@pytest.mark.parametrize("name", plugins.SHIPPED_GAMES)
def test_every_game_has_the_same_modules_and_a_brief_for_each_role(name):
    files = {each.name for each in (resources.files(tiltyard.games) / name).iterdir()}
    assert {f"{module}.py" for module in MODULES} - files == set()
    assert all({"brief.md", f"brief-{role}.md"} & files for role in plugins.game(name).roles)
