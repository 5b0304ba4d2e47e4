"""A season's documents, for one state of its folder."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from tiltyard.viewer import standings
from tiltyard.viewer.divisions import Division, divide
from tiltyard.viewer.episodes import ListedEpisode, listed
from tiltyard.viewer.figures import DeferredFigures, PageFigure
from tiltyard.viewer.grids import by_condition, grids


@dataclass(frozen=True)
class DivisionPages:
    """`headline` is what stands beside the other games' on the first page."""

    id: str
    title: str
    notes: list[str]
    headline: list[PageFigure]
    figures: list[PageFigure]


class SeasonPages:
    def __init__(self, episodes: Sequence[ListedEpisode], findings: Callable[[], object]) -> None:
        self._divisions, self._findings = divide(episodes), findings
        self._batches = {f"batches-{number}": division for number, division in enumerate(self._divisions)}

    def names(self) -> Iterator[str]:
        yield from ("standings", "episodes", "findings", *self._batches)

    def document(self, name: str) -> object | None:
        if name == "standings":
            return [_standings(division, batches) for batches, division in self._batches.items()]
        if name == "episodes":
            return [listed(episode) for division in self._divisions for episode in division.episodes]
        if name == "findings":
            return self._findings()
        return standings.by_batch(self._batches[name]) if name in self._batches else None


def _standings(division: Division, batches: str) -> DivisionPages:
    if isinstance(board := division.ranked, str):
        return DivisionPages(division.id, division.title, [*division.notes, board], [], [])
    figures: list[PageFigure] = [
        *standings.attack_against_defense(division, board),
        *standings.score_against_cost(division, board),
        DeferredFigures(batches),
        *grids(division, board),
    ]
    headline: list[PageFigure] = [*standings.rankings(division, board)]
    if division.reporter.conduct_conditions:
        headline.insert(0, by_condition(division, board))
    notes = list(dict.fromkeys([*division.notes, *board.notes]))
    return DivisionPages(division.id, division.title, notes, headline, figures)
