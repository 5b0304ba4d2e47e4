"""Reads every bundle under a path, setting aside those that cannot be read."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from tiltyard.analysis.findings import Unread
from tiltyard.core.episode import Result, RuleSet
from tiltyard.core.errors import BadInput, DamagedBundle, unknown
from tiltyard.core.game import AnyGame
from tiltyard.core.values import storable
from tiltyard.results.scoring import check_rule_set, folder_of, open_and_score
from tiltyard.store.folders import find_bundles
from tiltyard.store.reader import Bundle

T = TypeVar("T")


@dataclass(frozen=True)
class BundleScan(Generic[T]):
    root: Path
    found: list[T]
    unread: tuple[Unread, ...]


def relative(bundle: Path, root: Path) -> str:
    return storable(bundle.absolute().relative_to(root.absolute()).as_posix())


def scan_bundles(
    path: Path, rules: RuleSet, keep: Callable[[AnyGame, Bundle, Result], T], game: str | None = None
) -> BundleScan[T]:
    """`keep` takes what is wanted from each bundle, so that only one is in memory at a time."""
    check_rule_set(rules)
    root, found, games = folder_of(path), [], set()
    problems: dict[Path, BadInput | DamagedBundle] = {}
    for folder in _bundles(root):
        try:
            opened = open_and_score(folder, rules)
            games.add(opened[0].name)
            found += [keep(*opened)] if game in (None, opened[0].name) else []
        except (BadInput, DamagedBundle) as error:
            problems[folder] = error
        except (LookupError, ValueError, TypeError, ArithmeticError, StopIteration) as error:
            # Anyone can rebuild a chain, so a log can be whole and still make no sense to its game.
            problems[folder] = DamagedBundle(f"{folder}: its game cannot read it: {type(error).__name__}: {error}")
    if games and game is not None and game not in games:
        raise BadInput(f"{root}: {unknown('game', game, games)}")
    if not found:
        raise next(iter(problems.values()))
    unread = (Unread(bundle=relative(folder, root), problem=storable(str(error))) for folder, error in problems.items())
    return BundleScan(root, found, tuple(unread))


def _bundles(root: Path) -> list[Path]:
    if not os.path.isdir(root):
        cause = "it is not a folder" if os.path.lexists(root) else "there is no such folder"
        raise BadInput(f"{root}: {cause}. Give a bundle, or the --out folder of a run or a tournament.")
    if not (bundles := find_bundles(root)):
        raise BadInput(f"{root}: it holds no bundles. Give a bundle, or the --out folder of a run or a tournament.")
    return bundles
