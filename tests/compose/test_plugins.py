import os

import pytest

from tiltyard import BadInput, Game
from tiltyard.compose import plugins
from tiltyard.compose.briefs import shipped_template


@pytest.mark.parametrize("name", plugins.SHIPPED_GAMES)
def test_a_shipped_game_subclasses_game(name):
    assert Game in type(plugins.game(name)).__mro__


def test_a_game_that_subclasses_nothing_gets_the_defaults_and_keeps_its_own_hooks_and_brief(tmp_path, monkeypatch):
    (package := tmp_path / "older").mkdir()
    (package / "brief.md").write_text("Find $thing.")
    (package / "__init__.py").write_text(
        "from tests.fixtures.solo import Solo\nclass Older(Solo):\n    seeds_in_turn = True\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(plugins.BUILT_IN["game"], "older", "older:Older")
    game = plugins.game("older")
    assert (game.name, game.seeds_in_turn) == ("solo", True)
    assert (game.rounds, game.regrade, game.kept_task, game.telemetry) == (None,) * 4
    assert shipped_template(game, "player") == "Find $thing."


def test_only_required_members_are_reported_missing(monkeypatch):
    monkeypatch.setitem(plugins.BUILT_IN["game"], "empty", "builtins:object")
    with pytest.raises(BadInput, match=r"it has no plan, play, .*, task_schema, rules_schema\.$"):
        plugins.game("empty")


def test_a_plug_in_is_found_once_it_is_installed_though_an_earlier_search_missed_it(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    os.utime(tmp_path, (0, 0))
    assert "late" not in plugins.agents()
    (installed := tmp_path / "late-1.dist-info").mkdir()
    (installed / "entry_points.txt").write_text("[tiltyard.agents]\nlate = late:Agent\n")
    assert "late" in plugins.agents()
