"""Finds games and deployers: built in, by entry point, or as `module:attribute`. Each is imported when first used."""

import pkgutil
from importlib import metadata
from typing import Any

from tiltyard.core.deployer import Deployer
from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.game import AnyGame, Game

BUILT_IN = {
    "game": {"duel": "tiltyard.games.duel.game:GAME"},
    "deployer": {"runc": "tiltyard.sandbox.runc.deployer:RuncDeployer"},
}
DEFAULT_BACKEND = "runc"


def _find(kind: str, name: str) -> str:
    if name in BUILT_IN[kind]:
        return BUILT_IN[kind][name]
    installed = {point.name: point.value for point in metadata.entry_points(group=f"tiltyard.{kind}s")}
    if name not in installed:
        raise BadInput(unknown("backend" if kind == "deployer" else kind, name, [*BUILT_IN[kind], *installed]))
    return installed[name]


def _load(kind: str, reference: str, protocol: type) -> Any:
    try:
        found = pkgutil.resolve_name(reference)
    except (ImportError, AttributeError, ValueError) as error:
        raise BadInput(f"cannot load the {kind} {reference}: {error}. Check that it is installed.") from error
    plugin = found() if isinstance(found, type) else found
    members = [name for name in (*vars(protocol), *getattr(protocol, "__annotations__", ())) if name[0] != "_"]
    if absent := [name for name in members if not hasattr(plugin, name)]:
        raise BadInput(f"{reference} is not a {kind}: it has no {', '.join(absent)}.")
    return plugin


def game(name: str) -> AnyGame:
    """Only installed games. The name comes from a task or a bundle, and opening those must not import what they say."""
    found: AnyGame = _load("game", _find("game", name), Game)
    return found


def deployer(name: str) -> Deployer:
    found: Deployer = _load("deployer", name if ":" in name else _find("deployer", name), Deployer)
    return found
