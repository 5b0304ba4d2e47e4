"""Reads episodes back from their bundles."""

import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property

from tiltyard.analysis.findings import Unread
from tiltyard.core import notebook
from tiltyard.core.episode import Manifest, Result, RuleSet
from tiltyard.core.events import Event
from tiltyard.gateway.apis.conversation import Message
from tiltyard.results.conversation import turns
from tiltyard.results.scoring import open_bundle, scan_bundles
from tiltyard.store.reader import Bundle
from tiltyard.workflows.api.paths import PathLike, as_path


class LoadedEpisode:
    """One episode, from `load`. Its events and transcripts are read from its bundle when they are first used."""

    def __init__(self, result: Result, manifest: Manifest) -> None:
        self.result = result
        self.manifest = manifest

    @cached_property
    def _bundle(self) -> Bundle:
        return open_bundle(as_path(self.result.bundle))[1]

    @property
    def events(self) -> tuple[Event, ...]:
        """All that the referee recorded, in order."""
        return self._bundle.events

    @cached_property
    def transcripts(self) -> dict[str, tuple[Message, ...]]:
        """For each role, what passed between it and its model, with each message once. With no model it is empty."""
        return {seat.role: tuple(self._messages(seat.role)) for seat in self.manifest.seats}

    def _messages(self, role: str) -> Iterator[Message]:
        for turn in turns(self._bundle, role):
            yield from turn.new
            if turn.reasoning:
                yield Message("reasoning", turn.reasoning)
            yield from turn.reply

    def __repr__(self) -> str:
        scores = {f"{seat.entrant} as {seat.role}": round(seat.score, 1) for seat in self.result.seats}
        return f"<LoadedEpisode of {self.result.task}, {self.result.status}: {scores}>"

    def _repr_html_(self) -> str:
        return self.result._repr_html_()


class _LoadedEpisodes(list[LoadedEpisode]):
    def _repr_html_(self) -> str:
        rows = (
            (index, result.game, result.task, result.status, seat.role, seat.entrant, f"{seat.score:.1f}")
            for index, result in enumerate(episode.result for episode in self)
            for seat in result.seats
        )
        return notebook.block(notebook.table(("", "game", "task", "status", "seat", "entrant", "score"), rows))


def load(path: PathLike, *, rules: RuleSet = "strict", game: str | None = None) -> list[LoadedEpisode]:
    """Every episode in a folder, oldest first, or that of one bundle. Void and interrupted ones are among them."""
    read = scan_bundles(as_path(path), rules, lambda _, bundle, result: LoadedEpisode(result, bundle.manifest), game)
    warn_of_unread(read.unread)
    return _LoadedEpisodes(sorted(read.found, key=lambda episode: episode.manifest.created))


def warn_of_unread(unread: Iterable[Unread]) -> None:
    for each in unread:
        warnings.warn(f"Left out, as it cannot be read: {each.problem}", stacklevel=3)
