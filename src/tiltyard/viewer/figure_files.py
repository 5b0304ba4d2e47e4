"""The files that a figure can be saved as. Each is made only when it is asked for."""

import base64
import re
import threading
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
MOST_DRAWINGS = 200
# In characters of their definitions, since one table may have a row for every seat of a season.
MOST_OFFERED = 20_000_000
# For each of the two halves of a file's name.
LONGEST_SLUG = 70


@dataclass(frozen=True, eq=False)
class NamedFigure:
    """`about` says whose figure it is, such as its game's. A chart is not `tabled` if it stands beside its table."""

    about: str
    figure: SeasonFigure
    tabled: bool = True

    @property
    def stem(self) -> str:
        title = self.figure.title.removeprefix(self.about).lower()
        title = re.sub(r"pass([@^])k: [^:]*", lambda found: f"pass {'at' if found[1] == '@' else 'all'} k", title)
        return f"{_slug(self.about)}-{_slug(title)}".strip("-")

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

    def written(self, ending: str, label: str) -> str:
        return as_csv(self.figure.table()) if ending == "csv" else as_latex(self.figure.table(), label)


def _slug(words: str) -> str:
    """A long one, as from a swept brief, ends in a digest of the whole."""
    slug = re.sub(r"[^a-z0-9]+", "-", words.lower()).strip("-")
    return slug if len(slug) <= LONGEST_SLUG else f"{slug[: LONGEST_SLUG - 7].strip('-')}-{sha256(slug.encode())[-6:]}"


class OfferedFigures:
    """The figures that pages have been sent, each known by the digest of its definition.

    So a chart that an update leaves as it was is not drawn again, and a page can still save what it shows.
    """

    def __init__(self) -> None:
        self._figures: dict[str, NamedFigure] = {}
        # In the order in which they were last offered.
        self._sizes: OrderedDict[str, int] = OrderedDict()
        self._lock = threading.Lock()
        self._svg = lru_cache(MOST_DRAWINGS)(lambda named: named.drawn("svg"))

    def prune(self) -> None:
        """Forgets the figures that were offered longest ago. Call it when the season has changed."""
        with self._lock:
            total = sum(self._sizes.values())
            while total > MOST_OFFERED:
                name, size = self._sizes.popitem(last=False)
                del self._figures[name]
                total -= size

    def offer(self, named: NamedFigure) -> dict[str, object]:
        """What the page needs in order to ask for the figure's drawing and files."""
        definition = ascii(named).encode()
        name = f"figure-{sha256(definition)[-16:]}"
        with self._lock:
            self._figures.setdefault(name, named)
            self._sizes[name] = len(definition)
            self._sizes.move_to_end(name)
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
            return {"text": named.written(part, named.stem)}
        if part == "svg":
            return {"text": self._svg(named).content.decode()}
        return {"base64": base64.b64encode(named.drawn(part).content).decode()}
