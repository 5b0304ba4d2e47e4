"""Records which episodes each cell of a section rests on, in little space."""

from collections.abc import Iterable, Mapping
from itertools import groupby

from tiltyard.analysis.findings import Figure, Finding, Row
from tiltyard.analysis.reporter import Seats


class EpisodeSets:
    """`bundles` names each episode's bundle, by its head. The sets are written as a `Section` holds them."""

    def __init__(self, bundles: Mapping[str, str]) -> None:
        self.bundles = tuple(sorted(bundles.values()))
        places = {bundle: place for place, bundle in enumerate(self.bundles)}
        self._places = {head: places[bundle] for head, bundle in bundles.items()}
        self._numbers: dict[frozenset[str], int] = {}

    @property
    def sets(self) -> tuple[str, ...]:
        return tuple(_runs(self._places[head] for head in heads) for heads in self._numbers)

    def linked(self, finding: Finding, seats: Seats) -> Finding:
        """A cell that does not name its episodes rests on those of its row's entrant, or else on all of `seats`."""

        def cell(found: Figure, row: Row) -> Figure:
            if (heads := found.heads) is None or not heads <= self._places.keys():
                own = [seat for seat in seats if seat.entrant in row.labels] or seats
                heads = frozenset(seat.episode.head for seat in own)
            number = self._numbers.setdefault(heads, len(self._numbers))
            return found.model_copy(update={"episodes": number, "heads": None})

        rows = (Row(labels=r.labels, cells=tuple(each and cell(each, r) for each in r.cells)) for r in finding.rows)
        return finding.model_copy(update={"rows": tuple(rows)})


def _runs(places: Iterable[int]) -> str:
    runs = ([place for _, place in run] for _, run in groupby(enumerate(sorted(places)), lambda at: at[1] - at[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
