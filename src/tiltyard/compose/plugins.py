"""Finds plug-ins: built in, by entry point, or as `module:attribute`. Each is imported when first used."""

import functools
import importlib
import inspect
import os
import pkgutil
import sys
import threading
from collections.abc import Mapping
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, cast

from tiltyard.core.agent import Agent
from tiltyard.core.deployer import Deployer
from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.game import AnyGame, Game
from tiltyard.core.values import sha256

SHIPPED_GAMES = ("duel", "network", "patch", "readiness")
BUILT_IN = {
    "game": {name: f"tiltyard.games.{name}.game:GAME" for name in SHIPPED_GAMES}
    | {"authoring": "tiltyard.workflows.authoring.game:GAME"},
    "deployer": {
        "runc": "tiltyard.sandbox.runc.deployer:RuncDeployer",
        "docker": "tiltyard.sandbox.docker.deployer:DockerDeployer",
    },
}
DEFAULT_BACKEND = "runc"
# The entrant's folder that was last added to the import path.
_added_folder: list[str] = []
# Episodes are composed in several threads at once, and there is one import path.
_importing = threading.RLock()


def _installed(kind: str) -> metadata.EntryPoints:
    """A search reads every package's metadata, so it is repeated only when a folder on the import path has changed."""
    folders = [folder for folder in map(os.path.abspath, sys.path) if os.path.exists(folder)]
    return _entry_points(f"tiltyard.{kind}s", tuple((folder, os.stat(folder).st_mtime_ns) for folder in folders))


@functools.lru_cache(maxsize=8)
def _entry_points(group: str, _folders: object) -> metadata.EntryPoints:
    return metadata.entry_points(group=group)


def _find(kind: str, name: str) -> str:
    if name in BUILT_IN[kind]:
        return BUILT_IN[kind][name]
    installed = {point.name: point.value for point in _installed(kind)}
    if name not in installed:
        raise BadInput(unknown("backend" if kind == "deployer" else kind, name, [*BUILT_IN[kind], *installed]))
    return installed[name]


def _import(kind: str, reference: str) -> Any:
    try:
        return pkgutil.resolve_name(reference)
    except Exception as error:  # a plug-in's module can raise anything
        cure = f"Check that it is installed{', or beside the entrant file' * (kind == 'agent')}."
        raise BadInput(f"cannot load the {kind} {reference}: {error}. {cure}") from error


def _load(kind: str, reference: str, protocol: type) -> Any:
    found = _import(kind, reference)
    return _conforming(found() if isinstance(found, type) else found, kind, reference, protocol)


def _conforming(plugin: object, kind: str, reference: str, protocol: type) -> Any:
    defaults, fields = vars(protocol), inspect.get_annotations(protocol)
    # A field with a default is in both, and is optional.
    required = [name for name in (*defaults, *fields) if name[0] != "_" and (name in defaults) != (name in fields)]
    if absent := [name for name in required if not hasattr(plugin, name)]:
        raise BadInput(f"{reference} is not {'an' if kind == 'agent' else 'a'} {kind}: it has no {', '.join(absent)}.")
    return plugin


class _WithDefaults:
    """A game that does not subclass `Game`, with `Game`'s defaults for the optional members that it lacks."""

    def __init__(self, game: object) -> None:
        # Its brief's template is found beside its module.
        self._game, self.__module__ = game, type(game).__module__

    def __getattr__(self, name: str) -> Any:
        return getattr(self._game if hasattr(self._game, name) else Game, name)


def _with_defaults(found: object) -> AnyGame:
    return cast(AnyGame, found if Game in type(found).__mro__ else _WithDefaults(found))


def game(name: str, rules_version: int | None = None) -> AnyGame:
    """Only installed games. The name comes from a task or a bundle, and opening those must not import what they say.

    Given a bundle's `rules_version`, it is the game that reads that bundle.
    """
    latest = _with_defaults(_load("game", _find("game", name), Game))
    earlier = None if rules_version is None else latest.earlier.get(rules_version)
    return latest if earlier is None else _with_defaults(earlier)


def named_by(member: object, kind: str) -> Any:
    """What a game's `panel` or `report` names, or None. A game may have a method of its own by either name."""
    return _import(kind, member) if isinstance(member, str) else None


def deployer(name: str) -> Deployer:
    found: Deployer = _load("deployer", name if ":" in name else _find("deployer", name), Deployer)
    return found


def agents() -> list[str]:
    return sorted(_installed("agent").names)


def agent(name: str, options: Mapping[str, object], folder: Path | None = None) -> tuple[Agent, str]:
    """A new agent, made by calling the plug-in with `options` as keywords, and the version that pins it.

    A module that is not installed is looked for in `folder`.
    """
    point = next(iter(_installed("agent").select(name=name)), None)
    reference = point.value if point else name
    with _importing:
        if folder and not point:
            _look_in(str(folder.absolute()), name)
        factory = _import("agent", reference)
        try:
            made = factory(**options)
        except Exception as error:  # a plug-in may refuse its options in any way
            raise BadInput(f"{reference} cannot be made with these options: {error}. Correct them.") from error
        digest = _source_digest(factory)
    release = [f"{point.dist.name} {point.dist.version}"] if point and point.dist else []
    return _conforming(made, "agent", reference, Agent), " ".join([*release, *digest]) or reference


def is_in(folder: str, reference: str) -> bool:
    """Whether the folder holds the module of a `module:attribute`."""
    importlib.invalidate_caches()
    top = reference.partition(":")[0].partition(".")[0]
    return ":" in reference and top.isidentifier() and PathFinder.find_spec(top, [folder]) is not None


def _look_in(folder: str, reference: str) -> None:
    """The previous entrant's modules are forgotten first, since two folders may each hold an `agent.py`."""
    if not is_in(folder, reference):
        return
    while _added_folder:
        earlier = _added_folder.pop()
        tops = {name for name, module in list(sys.modules.items()) if "." not in name and _home(module) == earlier}
        for name in [name for name in sys.modules if name.partition(".")[0] in tops]:
            del sys.modules[name]
        sys.path[:] = [each for each in sys.path if each != earlier]
    if folder not in sys.path:
        sys.path.append(folder)
        _added_folder.append(folder)


def _home(module: object) -> str | None:
    """The folder on the import path from which a top-level module came."""
    spec = getattr(module, "__spec__", None)
    place = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    return str(Path(place).parent) if place else None


def only_role(agent: Agent) -> str | None:
    """The role that an agent is limited to by its optional `plays`. Agents subclass nothing, so most lack it."""
    return getattr(agent, "plays", None)


def _source_digest(factory: Any) -> list[str]:
    """A plug-in under development changes more often than its version does."""
    try:
        return [sha256(inspect.getsource(sys.modules[factory.__module__]).encode())]
    except (OSError, TypeError, AttributeError, KeyError):
        return []
