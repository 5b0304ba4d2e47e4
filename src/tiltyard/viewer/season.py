"""A season's documents, for one state of its folder."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from tiltyard.analysis.findings import SCOPES, Scope
from tiltyard.viewer.divisions import Division, divide
from tiltyard.viewer.episodes import ListedEpisode, listing
from tiltyard.viewer.figure_files import NamedFigure, OfferedFigures
from tiltyard.viewer.figures import FigureTable, TableValue
from tiltyard.viewer.standings import by_batch, by_swept_value, details, headline


class SeasonPages:
    """`documents` makes each by its name. That of an interval other than the `usual` one ends with the interval's."""

    def __init__(
        self,
        episodes: Sequence[ListedEpisode],
        findings: Callable[[Scope], object],
        usual: Scope,
        offered: OfferedFigures,
    ) -> None:
        self._offered, divisions = offered, divide(episodes, usual)
        self._episodes = [episode for division in divisions for episode in division.episodes]
        self.documents: dict[str, Callable[[], object]] = {
            "episodes": partial(listing, self._episodes),
            "episodes-files": lambda: offered.offer(NamedFigure("", self._episode_table())),
        }
        for scope in SCOPES:
            own, end = [division.on(scope) for division in divisions], f"-{scope}" * (scope != usual)
            self.documents |= {
                f"standings{end}": partial(self._standings, own, end),
                f"sweeps{end}": partial(self._shown, by_swept_value, own),
                f"findings{end}": partial(findings, scope),
                **{f"batches-{at}{end}": partial(self._shown, by_batch, each) for at, each in enumerate(own)},
            }

    def _shown(self, figures: Callable[..., Iterable[NamedFigure]], source: object) -> list[object]:
        return list(map(self._offered.shown, figures(source)))

    def _standings(self, divisions: Sequence[Division], end: str) -> list[object]:
        """A division's `headline` stands beside the others' on the first page. Its batches are slow, and come later."""
        return [
            {
                "id": each.id,
                "title": each.title,
                "notes": [*dict.fromkeys([*each.notes, *([board] if isinstance(board, str) else board.notes)])],
                "headline": self._shown(headline, each),
                "figures": [*self._shown(details, each), {"kind": "later", "document": f"batches-{at}{end}"}],
            }
            for at, each in enumerate(divisions)
            for board in [each.ranked]
        ]

    def _episode_table(self) -> FigureTable:
        rows: list[tuple[list[str], list[TableValue | None]]] = [
            (
                [each.id, each.division, each.task, role, entrant, "a copy" if each.copy_of else each.status],
                [None if score is None else TableValue(text, score), TableValue(cost or "–", spent)],
            )
            for each in listing(self._episodes)
            for (role, entrant, text, cost), score, spent in zip(each.seats, each.scores, each.costs, strict=True)
        ]
        return FigureTable(
            "Episodes", "", ["Episode", "Game", "Task", "Role", "Entrant", "Status"], ["Score", "Cost"], rows
        )
