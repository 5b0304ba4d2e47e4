"""Which episodes may be counted together, and under what names."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from pydantic import BaseModel, JsonValue

from tiltyard.analysis.episode_summary import EpisodeSummary
from tiltyard.analysis.grouping import group_by
from tiltyard.core.errors import BadInput
from tiltyard.core.season import sweep_words, swept_word
from tiltyard.core.values import counted, sha256
from tiltyard.store.sheets import folded, tidy

T = TypeVar("T")
Sweep = Mapping[str, JsonValue]
NOT_SWEPT = "not swept"


class NamedEpisode(NamedTuple):
    summary: EpisodeSummary
    task: str
    entrants: tuple[str, ...]


@dataclass(frozen=True)
class Pool:
    """Each episode once, in an order that does not depend on where the bundles lie."""

    episodes: list[NamedEpisode]
    copies: int
    notes: list[str]

    @property
    def contests(self) -> list[NamedEpisode]:
        """Without the matches of an entrant against itself, which rank no one."""
        return [each for each in self.episodes if not (each.summary.rounds and each.entrants[0] == each.entrants[1])]


def by_sweep(items: Iterable[T], sweep_of: Callable[[T], Sweep]) -> list[tuple[Sweep, list[T]]]:
    """A group for each combination of swept values, with numbers in their own order."""

    def order(item: T) -> tuple[tuple[str, float, str], ...]:
        values = sorted(sweep_of(item).items())
        return tuple((key, it if isinstance(it, int | float) else 0, swept_word(it)) for key, it in values)

    return [(sweep_of(own[0]), own) for _, own in sorted(group_by(items, order).items())]


class Comparable(NamedTuple):
    """Episodes of one game, one version of its rules and one value of all that was swept. `label` says which."""

    game: str
    label: str
    sweep: Sweep
    episodes: list[EpisodeSummary]


def comparable(
    played: Sequence[EpisodeSummary], game: str | None = None, rules_version: int | None = None
) -> list[Comparable]:
    for key, wanted in (("game", game), ("rules_version", rules_version)):
        found = Counter(getattr(episode.manifest, key) for episode in played)
        if wanted is not None and wanted not in found:
            listed = ", ".join(f"{value} ({counted(count, 'episode')})" for value, count in sorted(found.items()))
            raise BadInput(f"no episode has the {key.replace('_', ' ')} {wanted}. Choose from: {listed}.")
        played = [episode for episode in played if wanted in (None, getattr(episode.manifest, key))]
    versions, sets = group_by(played, lambda episode: episode.game_version), []
    for (name, version), own in sorted(versions.items()):
        title = name + f", rules version {version}" * (sum(other == name for other, _ in versions) > 1)
        for sweep, episodes in by_sweep(own, lambda episode: episode.manifest.sweep):
            sets.append(Comparable(name, ", ".join(filter(None, [title, sweep_words(sweep)])), sweep, episodes))
    return sets


def pooled(chosen: Sequence[EpisodeSummary]) -> Pool:
    played = sorted({episode.head: episode for episode in reversed(chosen)}.values(), key=lambda episode: episode.head)
    task_name, task_notes = _distinct_names("task", (episode.manifest.task for episode in played))
    entrant_name, entrant_notes = _distinct_names("entrant", (s.entrant for e in played for s in e.manifest.seats))
    named = [
        NamedEpisode(
            each, task_name(each.manifest.task), tuple(entrant_name(seat.entrant) for seat in each.manifest.seats)
        )
        for each in played
    ]
    return Pool(named, len(chosen) - len(played), [*task_notes, *entrant_notes, *_mixed_settings(played)])


def _distinct_names(kind: str, pins: Iterable[BaseModel]) -> tuple[Callable[[BaseModel], str], list[str]]:
    """Names each of these pins. Those that a table would read as one name, and that differ, get a mark after it."""

    def identity(pin: BaseModel) -> tuple[str, str]:
        fields = pin.model_dump(mode="json", exclude_defaults=True)
        return fields["name"], sha256(json.dumps(fields, sort_keys=True).encode())[-6:]

    # Summaries from the cache share their pins, so a large season has few.
    identities = {key: identity(pin) for key, pin in {id(pin): pin for pin in pins}.items()}
    versions: dict[str, dict[str, str]] = defaultdict(dict)
    for name, mark in (distinct := dict.fromkeys(identities.values())):
        versions[folded(tidy(name))][mark] = name
    labels = {(name, mark): name + f"#{mark}" * (len(versions[folded(tidy(name))]) > 1) for name, mark in distinct}

    def label(pin: BaseModel) -> str:
        return labels[identities[id(pin)]]

    return label, [
        f"The {kind} {min(marks.values())} was played in {len(marks)} versions, which are kept apart by a # and a mark."
        for _, marks in sorted(versions.items())
        if len(marks) > 1
    ]


def _mixed_settings(played: Sequence[EpisodeSummary]) -> list[str]:
    values = defaultdict(set)
    manifests = (episode.manifest for episode in played if episode.status == "complete")
    for manifest in {repr((m.rules, m.budget_usd, m.turns, m.tokens, m.sweep)): m for m in manifests}.values():
        limits = {"budget": manifest.budget_usd, "turns": manifest.turns, "tokens": manifest.tokens}
        for key, value in (*manifest.rules.items(), *limits.items(), *manifest.sweep.items()):
            values[key].add(json.dumps(value))
    mixed = "; ".join(f"{key}: {', '.join(sorted(seen)[:5])}" for key, seen in values.items() if len(seen) > 1)
    return [f"These episodes were played under different settings, and are pooled ({mixed})."] if mixed else []
