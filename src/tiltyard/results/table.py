"""The wide table: a row for each seat of each episode, with everything that a report knows of it."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tiltyard.analysis.findings import Unread
from tiltyard.analysis.grouping import group_by
from tiltyard.analysis.reporter import EpisodeRecord, SeatRecord
from tiltyard.compose import extras
from tiltyard.core.episode import RuleSet
from tiltyard.core.season import sweep_words
from tiltyard.core.values import storable
from tiltyard.results.report.seat_records import named_seats, read_episode
from tiltyard.results.scoring import relative, scan_bundles

if TYPE_CHECKING:
    import pandas

TableValue = str | float | bool | None
_IDENTITY: dict[str, type] = {
    **dict.fromkeys(("bundle", "episode", "created", "game"), str),
    **{"rules_version": int, "task": str, "seed": int, "attempt": int},
    **dict.fromkeys(("role", "entrant", "opponent", "harness", "model", "effort"), str),
}
_RESULT: dict[str, type] = {"status": str, "score": float}
_EFFORT: dict[str, type] = {
    **{"cause": str, "reason": str, "seconds": float},
    **dict.fromkeys(("tool_calls", "turns", "tokens", "input_tokens", "output_tokens"), int),
    **{"cost_usd": float, "cost_estimated": bool},
}


@dataclass(frozen=True)
class WideTable:
    """`columns` gives each column's type, in order. Every row has every column, with None where there is no value."""

    columns: dict[str, type]
    rows: list[dict[str, TableValue]]
    unread: tuple[Unread, ...] = ()
    notes: tuple[str, ...] = ()


def episode_rows(path: Path, rules: RuleSet = "strict", game: str | None = None) -> WideTable:
    """Of one bundle or a folder of them. Entrants and tasks have the names that a report gives them."""
    read = scan_bundles(path, rules, read_episode, game, remember=True)
    seats, notes = _named(read.found)
    swept = _swept_columns(map(_swept, seats))
    taken = {*_IDENTITY, *swept, *_RESULT, *_EFFORT}
    parts = _own_columns("part", (seat.parts for seat in seats), taken)
    measures = _own_columns("measure", (seat.measures for seat in seats), taken | {*parts.values()})
    columns = _IDENTITY | swept | _RESULT | dict.fromkeys([*parts.values(), *measures.values()], float) | _EFFORT
    rows = []
    for seat in seats:
        values = _identity(seat, read.root) | _effort(seat) | _swept(seat)
        if seat.complete:
            values["score"] = seat.score
            values |= {parts[name]: value for name, value in seat.parts.items()}
            values |= {measures[name]: value for name, value in seat.measures.items()}
        rows.append({name: _typed(values.get(name), kind) for name, kind in columns.items()})
    return WideTable(columns, rows, read.unread, tuple(notes))


def data_frame(table: WideTable) -> "pandas.DataFrame":
    """A column's type does not depend on whether it has gaps, and text is never read as a number or a date."""
    extras.require("data", "a DataFrame", "pandas")
    import pandas

    types = {str: "string", int: "Int64", float: "float64", bool: "boolean"}
    return pandas.DataFrame(
        {
            name: pandas.Series([row[name] for row in table.rows], dtype=types[kind])
            for name, kind in table.columns.items()
        }
    )


def _named(episodes: Sequence[EpisodeRecord]) -> tuple[list[SeatRecord[Any]], list[str]]:
    sets = group_by(episodes, lambda own: (own[0].episode.game_version, sweep_words(own[0].episode.manifest.sweep)))
    games = list(map(named_seats, sets.values()))
    seats = sorted((seat for own, _ in games for seat in own), key=lambda seat: seat.episode.bundle)
    return seats, list(dict.fromkeys(note for _, notes in games for note in notes))


def _own_columns(kind: str, named: Iterable[Mapping[str, object]], taken: set[str]) -> dict[str, str]:
    """A part or a measure keeps its name, unless another column has it."""
    return {name: f"{kind}.{name}" if name in taken else name for own in named for name in own}


def _swept(seat: SeatRecord[Any]) -> dict[str, Any]:
    """The episode's swept `effort` is not every seat's own, so each has a column."""
    return {f"sweep.{key}" if key in _IDENTITY else key: value for key, value in seat.episode.manifest.sweep.items()}


def _swept_columns(sweeps: Iterable[Mapping[str, object]]) -> dict[str, type]:
    """A key is text if its values are of several types, or too large for a column of numbers to hold exactly."""
    columns: dict[str, type] = {}
    for key, own in sorted(group_by((item for sweep in sweeps for item in sweep.items()), lambda i: i[0]).items()):
        kinds = {str if isinstance(it, int) and abs(it) > 2**53 else type(it) for _, it in own if it is not None}
        columns[key] = next((kind for kind in (int, bool) if kinds == {kind}), float if kinds <= {int, float} else str)
    return columns


def _typed(value: Any, kind: type) -> TableValue:
    if value is None:
        return None
    if kind is str:
        return storable(value if isinstance(value, str) else json.dumps(value))
    typed: TableValue = kind(value)
    return typed


def _identity(seat: SeatRecord[Any], root: Path) -> dict[str, Any]:
    episode, entrant = seat.episode, seat.pin.entrant
    return {
        **episode.manifest.model_dump(include={"created", "game", "rules_version", "seed", "attempt"}),
        **entrant.model_dump(include={"harness", "model", "effort"}),
        "bundle": root.resolve().name if (name := relative(episode.bundle, root)) == "." else name,
        "episode": episode.head,
        "task": seat.task,
        "role": seat.role,
        "entrant": seat.entrant,
        "opponent": ", ".join(seat.opponents) or None,
        "status": episode.status,
    }


def _effort(seat: SeatRecord[Any]) -> dict[str, Any]:
    usage = seat.spend.usage
    return {
        "cause": seat.failure and seat.failure.cause,
        "reason": seat.failure and seat.failure.reason,
        "seconds": seat.seconds,
        "tool_calls": seat.tool_calls,
        "turns": seat.spend.calls,
        "tokens": usage.input + usage.output,
        "input_tokens": usage.input,
        "output_tokens": usage.output,
        "cost_usd": seat.cost_usd,
        "cost_estimated": bool(seat.spend.estimated),
    }
