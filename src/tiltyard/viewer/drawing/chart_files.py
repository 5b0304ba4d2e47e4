"""A chart as a file, or as the same SVG in a form that the page can build."""

import io
import threading
import warnings
from typing import Any, NamedTuple
from xml.etree import ElementTree

from matplotlib import style

from tiltyard.viewer.drawing.canvas import INK, PAPER, QUIET, RULE, TYPE, Canvas, ChartLink
from tiltyard.viewer.drawing.fonts import FAMILY, lettering
from tiltyard.viewer.drawing.heatmaps import draw_grid
from tiltyard.viewer.drawing.plots import draw_curves, draw_dots, draw_ranking
from tiltyard.viewer.figures import Drawable, Grid, Ranking

DPI = 400
_SETTINGS: dict[str, Any] = {
    # A name is never read as a formula, and stays text in the file.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "font.size": TYPE,
    "font.sans-serif": [FAMILY, "Verdana"],
    "text.hinting": "none",
    **dict.fromkeys(("text.color", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), QUIET),
    **dict.fromkeys(("axes.linewidth", "grid.linewidth", "xtick.major.width", "ytick.major.width"), 0.5),
    **dict.fromkeys(("xtick.major.size", "ytick.major.size", "xtick.major.pad", "ytick.major.pad"), 2),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right"), False),
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "lines.linewidth": 1,
    "lines.markersize": 3.8,
    "lines.markeredgewidth": 0.8,
}
# With no date, the same results give the same bytes.
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_THEMED = {INK: "var(--ink)", QUIET: "var(--quiet)", RULE: "var(--rule)", PAPER: "var(--card)"}
# Matplotlib's settings and fonts belong to the whole process.
_LOCK = threading.Lock()


class DrawnChart(NamedTuple):
    """`missing` are the letters that had to be spelled out, for want of a font."""

    content: bytes
    links: list[ChartLink]
    missing: str


def draw(chart: Drawable, ending: str) -> DrawnChart:
    with _LOCK, style.context(["default", _SETTINGS]), warnings.catch_warnings():
        fonts = lettering(repr(chart))
        # Whatever shows an SVG brings its own fonts.
        missing = "" if ending == "svg" else fonts.missing
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        # Publishers ask for Type 42 fonts, which only TrueType outlines can give.
        chosen = {"font.family": [*fonts.families, "sans-serif"], "pdf.fonttype": 42 if fonts.truetype else 3}
        style.use(chosen | {"svg.hashsalt": ascii(chart.title)})
        canvas, file = Canvas(missing), io.BytesIO()
        if isinstance(chart, Ranking):
            draw_ranking(canvas, chart)
        elif isinstance(chart, Grid):
            draw_grid(canvas, chart)
        else:
            (draw_curves if chart.joined else draw_dots)(canvas, chart)
        metadata = {"Title": canvas.legible(chart.title), **_UNDATED[ending]}
        canvas.finish().savefig(file, format=ending, dpi=DPI, metadata=metadata)
    return DrawnChart(file.getvalue(), canvas.links, missing)


def for_the_page(svg: DrawnChart) -> list[object]:
    """Each element is [tag, attributes, *children], since the page parses no markup. A link's tag is "a"."""

    def tree(element: ElementTree.Element) -> list[object]:
        tag, attributes = _local(element.tag), {_local(name): value for name, value in element.items()}
        children = [tree(child) for child in element if _local(child.tag) not in ("metadata", "style", "title")]
        if tag == "g" and (name := attributes.pop("id", "")).startswith("link-"):
            return ["a", svg.links[int(name.removeprefix("link-"))]._asdict(), *children]
        pairs = (each.split(":", 1) for each in attributes.get("style", "").split(";") if ":" in each)
        styles = {key.strip(): _THEMED.get(value.strip(), value.strip()) for key, value in pairs}
        return [tag, attributes | {"style": styles}, *([element.text or ""] if tag == "text" else children)]

    return tree(ElementTree.fromstring(svg.content))


def _local(name: str) -> str:
    return name.rpartition("}")[2]
