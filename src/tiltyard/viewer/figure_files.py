"""The files that a figure can be saved as. Each is made only when it is asked for."""

import base64
import re
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from tiltyard.core.values import sha256
from tiltyard.viewer.figures import Drawable, FigureTable, SeasonFigure, why_undrawn
from tiltyard.viewer.table_files import as_csv, as_latex

if TYPE_CHECKING:
    from tiltyard.viewer.drawing.chart_files import DrawnChart

CHART_ENDINGS, TABLE_ENDINGS = ("svg", "pdf", "png"), ("csv", "tex")
# Static pages hold every file that they offer, and these are slow to draw.
SERVED_ONLY = ("pdf", "png")
MOST_OFFERED, MOST_DRAWINGS = 500, 200


@dataclass(frozen=True, eq=False)
class NamedFigure:
    """`about` says whose figure it is, such as its game's. A chart is not `tabled` if it stands beside its table."""

    about: str
    figure: SeasonFigure
    tabled: bool = True

    @property
    def stem(self) -> str:
        words = f"{self.about} {self.figure.title.removeprefix(self.about)}".lower()
        words = re.sub(r"pass([@^])k: [^:]*", lambda found: f"pass {'at' if found[1] == '@' else 'all'} k", words)
        return re.sub(r"[^a-z0-9]+", "-", words)[:140].strip("-")

    @property
    def undrawn(self) -> str:
        return "" if isinstance(self.figure, FigureTable) else why_undrawn(self.figure)

    @property
    def chart(self) -> Drawable | None:
        return None if isinstance(self.figure, FigureTable) or self.undrawn else self.figure

    @property
    def endings(self) -> tuple[str, ...]:
        return CHART_ENDINGS * bool(self.chart) + TABLE_ENDINGS * self.tabled

    def drawn(self, ending: str) -> "DrawnChart":
        from tiltyard.viewer.drawing.chart_files import draw

        assert self.chart
        return draw(self.chart, ending)

    def written(self, ending: str) -> str:
        return as_csv(self.figure.table()) if ending == "csv" else as_latex(self.figure.table(), self.stem)


class OfferedFigures:
    """The figures that pages have been sent, each known by the digest of its definition.

    So a chart that an update leaves as it was is not drawn again, and a page can still save what it shows.
    """

    def __init__(self) -> None:
        self._figures: OrderedDict[str, NamedFigure] = OrderedDict()
        self._svg = lru_cache(MOST_DRAWINGS)(lambda named: named.drawn("svg"))

    def prune(self) -> None:
        """Forgets the figures that were offered longest ago. Call it when the season has changed."""
        while len(self._figures) > MOST_OFFERED:
            self._figures.popitem(last=False)

    def offer(self, named: NamedFigure) -> dict[str, object]:
        """What the page needs in order to ask for the figure's drawing and files."""
        name = f"figure-{sha256(ascii(named).encode())[-16:]}"
        self._figures[name] = self._figures.pop(name, named)
        return {"name": name, "stem": named.stem, "endings": named.endings, "undrawn": named.undrawn}

    def shown(self, named: NamedFigure) -> dict[str, object]:
        return vars(named.figure) | {"files": self.offer(named)}

    def static_names(self) -> Iterator[str]:
        for name, named in list(self._figures.items()):
            parts = ("page",) * bool(named.chart) + named.endings
            yield from (f"{name}-{part}" for part in parts if part not in SERVED_ONLY)

    def document(self, name: str) -> object | None:
        figure, _, part = name.rpartition("-")
        if (named := self._figures.get(figure)) is None:
            return None
        if part == "page" and named.chart:
            from tiltyard.viewer.drawing.chart_files import for_the_page

            return for_the_page(self._svg(named))
        if part not in named.endings:
            return None
        if part in TABLE_ENDINGS:
            return {"text": named.written(part)}
        if part == "svg":
            return {"text": self._svg(named).content.decode()}
        return {"base64": base64.b64encode(named.drawn(part).content).decode()}
