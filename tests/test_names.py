"""Names that users import stay importable, and the name of a class means one thing."""

import ast
from collections import defaultdict
from importlib import import_module
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src" / "tiltyard"
# What release 0.1.0 exports, and what its docs and examples import. Add to this, and never remove.
RELEASED = {
    "tiltyard": """
        Agent BadInput Brief Build Check Completed ConnectionSeen Container Context DamagedBundle Deployer Duration
        Event Fact File FileFacts FileSeen Frozen Game Host HostError HostSpec Image Isolation Link Name Network
        NotReady Offer Packages Plan PlatformError PlayEpisode Process ProcessSeen Result RuleSet Score Seat Subnet
        Task TaskSpec TiltyardError Tool ToolCalled ToolError ToolReplied Topology deployer run score verify
    """,
    "tiltyard.core.models": "spend transcript",
    "tiltyard.gateway.access": "host_environment",
    "tiltyard.gateway.scripted": "Call Message OfferedTool Prompt Script ScriptedServer Turn",
}
# These run in hosts, as programs of their own.
SEPARATE_PROGRAMS = {"programs", "template", "tally"}


@pytest.mark.parametrize("module", RELEASED)
def test_every_released_name_still_imports(module):
    imported = import_module(module)
    assert [name for name in RELEASED[module].split() if not hasattr(imported, name)] == []


def one_in_each_game(paths):
    games = {path.parts[1] for path in paths if path.parts[0] == "games" and len(path.parts) > 2}
    return len(games) == len(paths)


def test_no_two_classes_share_a_name_unless_they_are_in_different_games():
    places = defaultdict(list)
    for path in (path.relative_to(SOURCE) for path in SOURCE.rglob("*.py")):
        if SEPARATE_PROGRAMS.isdisjoint(path.parts):
            for node in ast.walk(ast.parse((SOURCE / path).read_bytes())):
                if isinstance(node, ast.ClassDef):
                    places[node.name].append(path)
    assert "Seat" in places
    assert {name: paths for name, paths in places.items() if len(paths) > 1 and not one_in_each_game(paths)} == {}
