"""A figure one column wide, which grows downward. Places are in points from its top left corner."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, Bbox, ScaledTranslation

from tiltyard.core.values import printable, sha256
from tiltyard.viewer.figures import Selection

# 3.3 inches, which is a column of a two-column paper.
WIDTH = 238.0
TYPE, LINE, MARGIN = 7.0, 8.4, 3.0
LONGEST_NAME = 120
INK, QUIET, RULE, PAPER = "#1a1a1a", "#555555", "#dddddd", "#ffffff"
# Okabe and Ito's colours, which colour-blind readers can tell apart. No chart relies on colour alone.
COLOURS = ("#0072b2", "#d55e00", "#009e73", INK, "#cc79a7", "#e69f00")


class ChartLink(NamedTuple):
    """What a mark says and opens in the page. A mark of a single `episode` opens its replay."""

    words: str
    opens: Selection
    episode: str | None = None


class Canvas:
    """`bottom` is how far down it has been filled. Letters that are `missing` from the fonts are spelled out."""

    def __init__(self, missing: str) -> None:
        self.figure, self.bottom = Figure(), MARGIN
        self.links: list[ChartLink] = []
        self._spelled = {ord(letter): ascii(letter)[1:-1] for letter in missing}
        self._boxes: dict[Axes, Bbox] = {}
        self._widths: dict[str, float] = {}
        from_the_top = ScaledTranslation(0, 1, cast(Affine2D, self.figure.transFigure))
        self.points = Affine2D().scale(1 / 72, -1 / 72) + self.figure.dpi_scale_trans + from_the_top

    def legible(self, text: str) -> str:
        return " ".join(printable(text).translate(self._spelled).split())

    def width(self, text: str) -> float:
        if text not in self._widths:
            self._widths[text] = text_to_path.get_text_width_height_descent(text, FontProperties(), False)[0]
        return self._widths[text]

    def words(self, text: str) -> list[str]:
        """Each has the space or sign that ends it."""
        return list(filter(None, re.split(r"(?<=[-\s:/@_,=])", self.legible(text))))

    def wrapped(self, text: str, room: float, longest: int = LONGEST_NAME) -> list[str]:
        """Lines end between words or after a sign, and inside a word only if it has a line to itself."""
        if len(text := self.legible(text)) > longest:
            text = f"{text[: longest // 2]}…{text[-longest // 3 :]}#{sha256(text.encode())[-4:]}"
        lines = [""]
        for word in self.words(text):
            for piece in [word] if self.width(word.rstrip()) <= room else word:
                if lines[-1] and self.width((lines[-1] + piece).rstrip()) > room:
                    lines.append("")
                lines[-1] += piece
        return [line.strip() for line in lines]

    def link(self, artist: Artist, link: ChartLink | None) -> None:
        if link:
            artist.set_gid(f"link-{len(self.links)}")
            self.links.append(link)

    def write(self, x: float, y: float, lines: Sequence[str], link: ChartLink | None = None, **style: Any) -> None:
        """The middle of the lines is at `y`, or at `x` if they are turned."""
        for at, line in enumerate(lines):
            shift = (at - (len(lines) - 1) / 2) * LINE + 0.35 * TYPE
            place = (x + shift, y) if style.get("rotation") else (x, y + shift)
            self.link(self.figure.text(*place, line, transform=self.points, rotation_mode="anchor", **style), link)

    def line(self, xs: Sequence[float], ys: Sequence[float], **style: Any) -> None:
        self.figure.add_artist(Line2D(xs, ys, transform=self.points, **style))

    def paragraph(self, text: str, left: float = MARGIN, **style: Any) -> None:
        """Adds text below all the rest."""
        lines = self.wrapped(text, WIDTH - left - MARGIN, longest=400)
        x = (left + WIDTH - MARGIN) / 2 if style.get("ha") == "center" else left
        self.write(x, self.bottom + len(lines) * LINE / 2, lines, **style)
        self.bottom += len(lines) * LINE + 2

    def key(self, names: Sequence[str], styles: Sequence[dict[str, Any]] = ()) -> None:
        """Adds a list of names, each after its line or else its number. It has two columns if most names fit."""
        indent, half = 23 if styles else 14, WIDTH / 2 - MARGIN
        fitting = sum(self.width(self.legible(name)) <= half - indent - 3 for name in names)
        columns = 2 if fitting >= 0.7 * len(names) else 1
        top, each = self.bottom, -(-len(names) // columns)
        for column in range(columns):
            x, y = MARGIN + column * half, top
            for at in range(column * each, min(len(names), (column + 1) * each)):
                lines = self.wrapped(names[at], 2 * half / columns - indent - 3)
                if styles:
                    self.line([x, x + 9.5, x + 19], [y + LINE / 2] * 3, markevery=[1], **styles[at])
                else:
                    self.write(x + indent - 4, y + LINE / 2, [str(at + 1)], ha="right", color=QUIET)
                self.write(x + indent, y + len(lines) * LINE / 2, lines)
                y += len(lines) * LINE + 1
            self.bottom = max(self.bottom, y + 2)

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        made = self.figure.add_axes((0, 0, 1, 1))
        self._boxes[made] = Bbox.from_bounds(left, top, width, height)
        return made

    def box(self, axes: Axes) -> Bbox:
        return self._boxes[axes]

    def place(self, axes: Axes, x: float, y: float) -> tuple[float, float]:
        """Where a point of the data is."""
        (across, up), box = (axes.transScale + axes.transLimits).transform((x, y)), self._boxes[axes]
        return box.x0 + across * box.width, box.y1 - up * box.height

    def finish(self) -> Figure:
        height = self.bottom + MARGIN
        self.figure.set_size_inches(WIDTH / 72, height / 72)
        for axes, box in self._boxes.items():
            axes.set_position((box.x0 / WIDTH, 1 - box.y1 / height, box.width / WIDTH, box.height / height))
        return self.figure
