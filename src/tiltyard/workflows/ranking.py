"""Ranks a folder of bundles or a table, pooling only results that are comparable."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

from tiltyard.analysis.leaderboard import Leaderboard
from tiltyard.analysis.means import rank_by_means
from tiltyard.analysis.ranking import rank_by_bradley_terry, rank_by_latent
from tiltyard.core.episode import RuleSet
from tiltyard.core.errors import BadInput, DamagedBundle, unknown
from tiltyard.core.matches import Appearance, Match, Pair, pairs_of
from tiltyard.core.values import sha256
from tiltyard.store.folders import find_bundles
from tiltyard.store.tables import read_table
from tiltyard.workflows.played import Played, read_played

MODELS = ("latent", "bradley-terry")
MAX_NEXT = 1000


@dataclass(frozen=True)
class Request:
    """With no `model`, the results get the richest one that they allow."""

    model: str | None = None
    upcoming: int = 0
    rules: RuleSet = "strict"
    game: str | None = None
    rules_version: int | None = None


def rank(source: Path, request: Request) -> Leaderboard:
    if request.model not in (None, *MODELS):
        raise BadInput(unknown("model", str(request.model), MODELS))
    if request.rules not in get_args(RuleSet):
        raise BadInput(unknown("rule set", request.rules, get_args(RuleSet)))
    if not 0 <= request.upcoming <= MAX_NEXT:
        raise BadInput(f"--next takes a number from 0 to {MAX_NEXT}.")
    played = _read_folder(source, request.rules) if os.path.isdir(source) else None
    table = read_table(source) if played is None else None
    if table and request != Request(request.model, request.upcoming):
        raise BadInput(f"{source}: --rules, --game and --rules-version apply to bundles, not to a table. Drop them.")
    try:
        if table:
            return _noted(_rank_matches(table.matches, table.pairs, (), request), table.notes)
        return rank_played(played or (), request)
    except BadInput as error:
        raise BadInput(f"{source}: {error}") from None


def _read_folder(folder: Path, rules: RuleSet) -> list[Played]:
    if not (bundles := find_bundles(folder)):
        raise BadInput(f"{folder}: it holds no bundles. Give the --out folder of a tournament, or a CSV table.")
    try:
        return [read_played(bundle, rules) for bundle in bundles]
    except DamagedBundle as error:
        raise DamagedBundle(f"{error}. To rank the others, move that bundle out of the folder.") from None


def rank_played(everything: Sequence[Played], request: Request) -> Leaderboard:
    chosen = _comparable(everything, request)
    played = sorted({episode.head: episode for episode in chosen}.values(), key=lambda episode: episode.head)
    task_name, task_notes = _telling_apart("task", (episode.manifest.task for episode in played))
    entrant_name, entrant_notes = _telling_apart("entrant", (s.entrant for e in played for s in e.manifest.seats))
    matches, appearances, solitary = [], [], 0
    for episode in played:
        task, names = task_name(episode.manifest.task), [entrant_name(s.entrant) for s in episode.manifest.seats]
        if episode.rounds and names[0] == names[1]:
            solitary += 1
            continue
        matches += [match] if (match := episode.match(task, names)) else []
        appearances += episode.appearances(task, names)
    if all(appearance.score is None for appearance in appearances):
        cause = "is a complete match between two different entrants" if solitary else "is complete"
        raise BadInput(f"none of the {len(played)} episode(s) {cause}, so there is nothing to rank. Play more.")
    if matches:
        board = _rank_matches(matches, (), appearances, request)
    elif request.model or request.upcoming:
        raise BadInput(
            f"{played[0].manifest.game} has no mirrored seats, so it is ranked by means. Drop --model and --next."
        )
    else:
        board = rank_by_means(appearances, sum(episode.status == "complete" for episode in played))
    left_out = {
        "copy of another bundle": len(chosen) - len(played),
        "an entrant against itself": solitary,
        **Counter[str](episode.status for episode in played if episode.status != "complete"),
    }
    notes = [*task_notes, *entrant_notes, *_mixed_settings(played)]
    if counts := ", ".join(f"{cause} ({count})" for cause, count in left_out.items() if count):
        notes.append(f"Episodes left out: {counts}.")
    if unranked := {appearance.entrant for appearance in appearances} - {each.name for each in board.entrants}:
        notes.append(f"Not ranked, for want of a complete episode: {', '.join(sorted(unranked))}.")
    return _noted(board, notes)


def _rank_matches(
    matches: Sequence[Match], pairs: Sequence[Pair], appearances: Sequence[Appearance], request: Request
) -> Leaderboard:
    if matches and request.model != "bradley-terry":
        return rank_by_latent(matches, appearances, request.upcoming)
    if request.model == "latent":
        raise BadInput("a table of winners has no rounds for the latent model. Use --model bradley-terry.")
    if not (pairs := pairs or pairs_of(matches)):
        raise BadInput("no match has captures for both sides, so none has a winner. Use --model latent.")
    return rank_by_bradley_terry(pairs, appearances, request.upcoming)


def _noted(board: Leaderboard, notes: Sequence[str]) -> Leaderboard:
    return board.model_copy(update={"notes": (*notes, *board.notes)})


def _comparable(played: Sequence[Played], request: Request) -> Sequence[Played]:
    for flag, key, wanted in (
        ("--game", "game", request.game),
        ("--rules-version", "rules_version", request.rules_version),
    ):
        found = Counter(getattr(episode.manifest, key) for episode in played)
        listed = ", ".join(f"{value} ({count} episodes)" for value, count in sorted(found.items()))
        what = key.replace("_", " ")
        if wanted is not None and wanted not in found:
            raise BadInput(f"no episode has the {what} {wanted}. Choose from: {listed}.")
        if wanted is None and len(found) > 1:
            raise BadInput(f"results under more than one {what} cannot be pooled: {listed}. Choose one with {flag}.")
        played = [episode for episode in played if wanted in (None, getattr(episode.manifest, key))]
    return played


def _telling_apart(kind: str, pins: Iterable[BaseModel]) -> tuple[Callable[[BaseModel], str], list[str]]:
    """Names each pin. Those that share a name and differ otherwise get a mark after it."""

    def identity(pin: BaseModel) -> tuple[str, str]:
        fields = pin.model_dump(mode="json", exclude_defaults=True)
        return fields["name"], sha256(json.dumps(fields, sort_keys=True).encode())[-6:]

    versions = defaultdict(set)
    for name, mark in map(identity, pins):
        versions[name].add(mark)

    def label(pin: BaseModel) -> str:
        name, mark = identity(pin)
        return f"{name}#{mark}" if len(versions[name]) > 1 else name

    return label, [
        f"The {kind} {name} was played in {len(marks)} versions, which are kept apart by a # and a mark."
        for name, marks in sorted(versions.items())
        if len(marks) > 1
    ]


def _mixed_settings(played: Sequence[Played]) -> list[str]:
    values = defaultdict(set)
    for manifest in (episode.manifest for episode in played if episode.status == "complete"):
        for key, value in (manifest.rules | {"budget": manifest.budget_usd}).items():
            values[key].add(json.dumps(value))
    mixed = "; ".join(f"{key}: {', '.join(sorted(seen)[:5])}" for key, seen in values.items() if len(seen) > 1)
    return [f"These episodes were played under different settings, and are pooled ({mixed})."] if mixed else []
