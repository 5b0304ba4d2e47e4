"""Opens, scores and verifies a bundle or a folder of them."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar, get_args

from tiltyard.analysis.findings import SCOPES, Unread
from tiltyard.compose import plugins
from tiltyard.core.deployer import Check
from tiltyard.core.episode import Manifest, Result, RuleSet, SeatResult
from tiltyard.core.errors import BadInput, DamagedBundle, unknown
from tiltyard.core.events import AgentEnded, of_kind
from tiltyard.core.game import AnyGame
from tiltyard.core.models import ProviderChecked, spend
from tiltyard.core.values import storable
from tiltyard.results.summary_cache import SummaryCache
from tiltyard.store import chain
from tiltyard.store.folders import find_bundles
from tiltyard.store.journal import JOURNAL
from tiltyard.store.reader import Bundle, check_blobs, read_bundle, read_manifest

T = TypeVar("T")


def check_rule_set(rules: str) -> None:
    if rules not in get_args(RuleSet):
        raise BadInput(unknown("rule set", rules, get_args(RuleSet)))


def check_scope(interval: str) -> None:
    if interval not in SCOPES:
        raise BadInput(unknown("interval", interval, SCOPES))


def folder_of(path: Path) -> Path:
    """A bundle can be named by its manifest or its log."""
    return path.parent if path.name in (chain.MANIFEST, chain.EVENTS) else path


def open_bundle(path: Path) -> tuple[AnyGame, Bundle]:
    game, _ = game_of(folder := folder_of(path))
    return game, read_bundle(folder, game.facts)


def game_of(folder: Path) -> tuple[AnyGame, Manifest]:
    """The installed game that can read this bundle."""
    try:
        manifest, _ = read_manifest(folder)
    except OSError as error:
        raise BadInput(f"{folder}: cannot read it: {error.strerror}.") from None
    try:
        game = plugins.game(manifest.game, manifest.rules_version)
    except BadInput as error:
        raise BadInput(f"{folder / chain.MANIFEST}: {error}") from None
    if manifest.rules_version > game.rules_version:
        raise BadInput(f"{folder}: played under {game.name} rules {manifest.rules_version}. Upgrade Tiltyard.")
    return game, manifest


def score_bundle(path: Path, rules: RuleSet = "strict") -> Result:
    return open_and_score(path, rules)[2]


def open_and_score(path: Path, rules: RuleSet) -> tuple[AnyGame, Bundle, Result]:
    check_rule_set(rules)
    game, bundle = open_bundle(path)
    scores = game.score(bundle.events, rules)
    spent = spend(bundle.events, ended=not bundle.playing)
    crashes = {fact.seat: fact.crash for _, fact in of_kind(bundle.events, AgentEnded)}
    result = Result(
        bundle=str(bundle.path),
        game=game.name,
        task=bundle.manifest.task.name,
        status=bundle.ending.status,
        reason=bundle.ending.reason,
        rules=rules,
        head=bundle.head,
        fault=bundle.ending.fault,
        checks_usd=sum(fact.cost_usd for _, fact in of_kind(bundle.events, ProviderChecked)),
        seats=tuple(
            SeatResult(
                role=seat.role,
                entrant=seat.entrant.name,
                cost_usd=spent[seat.role].cost_usd if seat.role in spent else 0.0,
                spend=spent.get(seat.role),
                crash=crashes.get(seat.role),
                **dict(scores[seat.role]),
            )
            for seat in bundle.manifest.seats
        ),
    )
    return game, bundle, result


def verify_bundle(path: Path) -> list[Check]:
    checks: list[Check] = []
    try:
        _, bundle = open_bundle(path)
        summary = f"{len(bundle.events)} events, {bundle.ending.status}, head {bundle.head}"
        checks.append(Check(name="log", ok=True, detail=summary))
        checks.append(Check(name="blobs", ok=True, detail=f"{check_blobs(bundle)} match their names"))
    except DamagedBundle as error:
        checks.append(Check(name="blobs" if checks else "log", ok=False, detail=str(error)))
    return checks


@dataclass(frozen=True)
class BundleScan(Generic[T]):
    root: Path
    found: list[T]
    unread: tuple[Unread, ...]


def relative(bundle: Path, root: Path) -> str:
    return storable(bundle.absolute().relative_to(root.absolute()).as_posix())


def scan_bundles(
    path: Path,
    rules: RuleSet,
    keep: Callable[[AnyGame, Bundle, Result], T],
    game: str | None = None,
    *,
    remember: bool = False,
) -> BundleScan[T]:
    """Sets aside bundles that cannot be read. `keep` takes what is wanted of each, so that only one is in memory.

    With `remember`, a later scan reuses what `keep` gave. It must then be a function of nothing but its arguments.
    """
    check_rule_set(rules)
    root, found, games = folder_of(path), [], set()
    problems: dict[Path, BadInput | DamagedBundle] = {}
    folders = _bundles(root)
    cache = SummaryCache[T](root, len(folders), f"{keep.__name__} {rules}" if remember else None)
    for folder in folders:
        if known := cache.get(folder):
            games.add(known[0])
            found += [known[1]] if game in (None, known[0]) else []
            continue
        try:
            played, bundle, result = open_and_score(folder, rules)
            games.add(played.name)
            if game in (None, played.name):
                found.append(keep(played, bundle, result))
                if not bundle.playing:
                    cache.put(folder, played.name, found[-1])
        except (BadInput, DamagedBundle) as error:
            problems[folder] = error
        except (LookupError, ValueError, TypeError, ArithmeticError, StopIteration) as error:
            # Anyone can rebuild a chain, so a log can be whole and still make no sense to its game.
            problems[folder] = DamagedBundle(f"{folder}: its game cannot read it: {type(error).__name__}: {error}")
    cache.save()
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
    if not (bundles := find_bundles(root)) and os.path.lexists(root / JOURNAL):
        raise BadInput(f"{root}: this season has no episodes yet, so it holds no bundles. Play it with `tournament`.")
    if not bundles:
        raise BadInput(f"{root}: it holds no bundles. Give a bundle, or the --out folder of a run or a tournament.")
    return bundles
