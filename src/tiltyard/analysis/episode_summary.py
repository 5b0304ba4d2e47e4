"""What rankings and tournaments keep of a bundle. It leaves out the events, so that a season fits in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tiltyard.core.episode import Manifest
from tiltyard.core.errors import Fault
from tiltyard.core.events import Status
from tiltyard.core.matches import Appearance, Match, MatchSide, RoundOutcome, outcome_of
from tiltyard.core.season import Lineup, sweep_key


@dataclass(frozen=True)
class EpisodeSummary:
    """The tuples have an item for each seat, except that `rounds` has none if the game is not played in rounds.

    `estimated` says that a seat's cost includes an estimate, and `crashes` why its agent failed, if it did.
    `false_starts` says why an entrant never got going, if it did not.
    """

    bundle: Path
    manifest: Manifest
    head: str
    status: Status
    reason: str
    scores: tuple[float, ...]
    costs: tuple[float, ...]
    rounds: tuple[tuple[RoundOutcome, ...], ...]
    fault: Fault | None = None
    checks_usd: float = 0.0
    estimated: tuple[bool, ...] = ()
    crashes: tuple[str | None, ...] = ()
    false_starts: tuple[str | None, ...] = ()

    @property
    def lineup(self) -> Lineup:
        manifest = self.manifest
        entrants = tuple(seat.entrant.name for seat in manifest.seats)
        return Lineup(manifest.task.name, entrants, manifest.seed, sweep_key(manifest.sweep))

    @property
    def game_version(self) -> tuple[str, int]:
        """The game and the version of its rules. Episodes that differ in either are not pooled."""
        return self.manifest.game, self.manifest.rules_version

    def match(self, task: str, entrants: Sequence[str]) -> Match | None:
        """This episode under the given names, if it says anything about how two entrants compare."""
        if self.status != "complete" or not self.rounds or entrants[0] == entrants[1]:
            return None
        one, other = map(MatchSide, entrants, self.rounds)
        return Match(task, self.manifest.task.mechanisms, (one, other), outcome_of(*self.scores))

    def appearances(self, task: str, entrants: Sequence[str]) -> list[Appearance]:
        seats = zip(entrants, self.manifest.seats, self.scores, self.costs, self.estimated, strict=True)
        complete, void = self.status == "complete", self.status == "void"
        return [
            Appearance(self.head, name, seat.role, task, score if complete else None, void, cost, estimated)
            for name, seat, score, cost, estimated in seats
        ]
