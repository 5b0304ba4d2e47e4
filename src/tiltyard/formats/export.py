"""Writes the bundles under a path in another tool's format."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from tiltyard.analysis.findings import Unread
from tiltyard.compose import extras
from tiltyard.core.episode import Result, RuleSet
from tiltyard.core.errors import BadInput
from tiltyard.core.game import AnyGame
from tiltyard.core.values import Frozen, storable
from tiltyard.formats.atif import write_trajectories
from tiltyard.formats.csv_tables import write_tables
from tiltyard.formats.destination import Destination, writing
from tiltyard.formats.telemetry import write_telemetry
from tiltyard.formats.wide_table import write_wide_table
from tiltyard.results.scoring import scan_bundles
from tiltyard.results.summaries import summarise
from tiltyard.results.table import episode_rows
from tiltyard.store.reader import Bundle

T = TypeVar("T")


class Exported(Frozen):
    files: tuple[str, ...]
    unread: tuple[Unread, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass
class _Source:
    path: Path
    rules: RuleSet
    game: str | None
    unread: tuple[Unread, ...] = ()

    def each(self, keep: Callable[[AnyGame, Bundle, Result], T]) -> list[T]:
        """Passes over copies of a bundle."""
        kept: dict[str, T] = {}

        def once(game: AnyGame, bundle: Bundle, result: Result) -> None:
            if bundle.head not in kept:
                kept[bundle.head] = keep(game, bundle, result)

        self.unread = scan_bundles(self.path, self.rules, once, self.game).unread
        return list(kept.values())


def _csv(source: _Source, destination: Destination) -> Sequence[str]:
    return write_tables(source.each(summarise), destination)


def _table(source: _Source, destination: Destination) -> Sequence[str]:
    table = episode_rows(source.path, source.rules, source.game)
    source.unread = table.unread
    write_wide_table(table, destination)
    return table.notes


def _atif(source: _Source, destination: Destination) -> Sequence[str]:
    source.each(lambda _, bundle, result: write_trajectories(bundle, result, destination))
    return ()


def _telemetry(source: _Source, destination: Destination) -> Sequence[str]:
    with destination.file("telemetry", ".jsonl").open("w") as target:
        counts = source.each(lambda game, bundle, _: write_telemetry(game, bundle, target))
    if not any(written for written, _ in counts):
        damage = f" {source.unread[0].problem}" if source.unread else ""
        raise BadInput(f"{source.path}: no bundle holds telemetry. Only the network game records it.{damage}")
    notes = {
        "bundle(s) hold no telemetry.": sum(not written for written, _ in counts),
        "record(s) were dropped by the sensors in a flood, and are in no bundle.": sum(lost for _, lost in counts),
    }
    return [f"{count} {text}" for text, count in notes.items() if count]


def _inspect(source: _Source, destination: Destination) -> Sequence[str]:
    extras.require("inspect", "this format", "inspect_ai")
    from tiltyard.formats import inspect_log

    with tempfile.TemporaryFile(dir=destination.staging) as shelf:
        return inspect_log.write_logs(source.each(partial(inspect_log.read_samples, shelf)), destination)


# Each format's writer, and the endings that make `--out` a file.
FORMATS = {
    "csv": (_csv, (".csv",)),
    "table": (_table, (".csv", ".parquet")),
    "telemetry": (_telemetry, (".jsonl", ".ndjson", ".json")),
    "inspect": (_inspect, (".eval",)),
    "atif": (_atif, (".json",)),
}


def export(path: Path, kind: str, out: Path, rules: RuleSet = "strict", game: str | None = None) -> Exported:
    (write, suffixes), source = FORMATS[kind], _Source(path, rules, game)
    with writing(out, suffixes) as destination:
        notes = write(source, destination)
    return Exported(files=(storable(str(file)) for file in destination.files), unread=source.unread, notes=notes)
