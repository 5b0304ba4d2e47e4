"""Leaderboards, labelled dots and curves."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import Bbox

from tiltyard.viewer.drawing.canvas import COLOURS, LINE, MARGIN, PAPER, QUIET, WIDTH, Canvas, ChartLink
from tiltyard.viewer.figures import Chart, ChartAxis, Point, Ranking, Series

NAME_ROOM, LONGEST_TICK, PLOT_LEFT, PLOT_RIGHT = 104, 44, 38, WIDTH - 10
# More curves than there are styles get a small panel each.
PANELS_ACROSS, PANEL_HEIGHT = 3, 34
MOST_NAMED = 12
Places = Sequence[tuple[float, float]]
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (2, 2)), (0, (7, 2)))
_STYLES: list[dict[str, Any]] = [
    {"color": colour, "marker": marker, "linestyle": dashes, "markerfacecolor": PAPER if at % 2 else colour}
    for at, (colour, marker, dashes) in enumerate(zip(COLOURS, "os^Dvp", _DASHES, strict=True))
]
_WHISKER: dict[str, Any] = {"linewidth": 0.7, "alpha": 0.6}
_FURTHER: dict[str, Any] = {"color": COLOURS[1], "marker": "D", "linestyle": ":", "markerfacecolor": PAPER}


def draw_ranking(canvas: Canvas, ranking: Ranking) -> None:
    names = [canvas.wrapped(row.name + " *" * row.provisional, NAME_ROOM) for row in ranking.rows]
    edges = [0, *itertools.accumulate(len(lines) * LINE + 4 for lines in names)]
    left, top = MARGIN + max(canvas.width(line) for lines in names for line in lines) + 5, canvas.bottom
    axes = canvas.axes(left, top, WIDTH - left - 28, edges[-1])
    ends = [end for row in ranking.rows for end in (row.low, row.score, row.high) if end is not None]
    axes.set(xlim=_scale(axes.xaxis, ChartAxis("", "score"), ends), ylim=(edges[-1], 0), yticks=[])
    axes.spines["left"].set_visible(False)
    for row, lines, (above, below) in zip(ranking.rows, names, itertools.pairwise(edges), strict=True):
        y, link = (above + below) / 2, ChartLink(f"{row.name}: {row.text} ({row.interval})", row.counted)
        if row.low is not None and row.high is not None:
            axes.plot([row.low, row.high], [y, y], color=COLOURS[0], marker="|")
        canvas.link(axes.plot(row.score, y, "o", color=COLOURS[0])[0], link)
        canvas.write(left - 5, top + y, lines, ha="right")
        canvas.write(WIDTH - MARGIN, top + y, [row.text], ha="right")
    canvas.bottom = top + edges[-1] + 14
    canvas.paragraph(ranking.measure, left - 22, ha="center")
    notes = _interval_note(ranking.interval, [row.low for row in ranking.rows])
    canvas.paragraph(notes + " * is provisional." * any(row.provisional for row in ranking.rows), color=QUIET)


def draw_dots(canvas: Canvas, chart: Chart) -> None:
    axes, dots = _frame(canvas, chart, 150), [series.points[0] for series in chart.series]
    links = [ChartLink(f"{series.name}: {dot.text}", dot.opens) for series, dot in zip(chart.series, dots, strict=True)]
    places, marks = [canvas.place(axes, dot.x, dot.y) for dot in dots], []
    for dot, link in zip(dots, links, strict=True):
        _whisker(axes, dot.x, dot, COLOURS[0])
        if dot.further is not None:
            canvas.link(axes.plot([dot.x, dot.further], [dot.y] * 2, markevery=[1], **_FURTHER)[0], link)
            (start, y), (end, _) = canvas.place(axes, dot.x, dot.y), canvas.place(axes, dot.further, dot.y)
            marks += [(x, y) for x in (*range(round(start), round(end), 5), end)]
        canvas.link(axes.plot(dot.x, dot.y, "o", color=COLOURS[0], zorder=3)[0], link)
    names = [series.name for series in chart.series]
    labels, boxes, numbered = _labels(canvas, names, places, marks, canvas.box(axes))
    for (x, y), box, label, link in zip(places, boxes, labels, links, strict=True):
        middle, (near, side) = box.y0 + LINE / 2, (box.x0, "left") if box.x0 > x else (box.x1, "right")
        if abs(middle - y) > LINE * 0.6 or abs(near - x) > 6:
            canvas.line([x, near], [y, middle], color=QUIET, linewidth=0.3)
        canvas.write(near, middle, [label], link, ha=side)
    if marks:
        canvas.key([chart.further], [_FURTHER])
    if numbered:
        canvas.key([names[at] for at in numbered])
    _footnote(canvas, chart)


def _labels(
    canvas: Canvas, names: Sequence[str], dots: Places, marks: Places, room: Bbox
) -> tuple[list[str], list[Bbox], list[int]]:
    """A name stands beside its dot if it finds room, and otherwise a number does. The last list is of those dots."""
    numbered = [] if len(names) <= MOST_NAMED else list(range(len(names)))
    while True:
        labels = [str(numbered.index(at) + 1) if at in numbered else canvas.legible(n) for at, n in enumerate(names)]
        final = len(numbered) == len(names)
        boxes, crowded = _label_boxes(dots, marks, list(map(canvas.width, labels)), room, 8 if final else 2)
        if final or not crowded:
            return labels, boxes, numbered
        numbered = sorted({*numbered, *crowded}) if set(crowded) - set(numbered) else list(range(len(names)))


def _label_boxes(
    dots: Places, marks: Places, widths: Sequence[float], room: Bbox, reach: int
) -> tuple[list[Bbox], list[int]]:
    """For each dot, the nearest free place within `reach` lines of it, and the dots that found none."""
    taken = [Bbox.from_bounds(x - 2.5, y - 2.5, 5, 5) for x, y in (*dots, *marks)]
    offsets = itertools.product((step * 0.8 * LINE for step in range(-reach, reach + 1)), range(4, 5 * reach, 10))
    nearest, boxes, crowded, room = sorted(offsets, key=lambda at: math.hypot(*at)), [], [], room.padded(3)
    for at, ((x, y), width) in enumerate(zip(dots, widths, strict=True)):
        tried = [
            Bbox.from_bounds(left, y + down - LINE / 2, width, LINE)
            for down, aside in nearest
            for left in (x + aside, x - aside - width)
        ]
        inside = (box for box in tried if room.contains(box.x0 - 4, box.y0) and room.contains(box.x1, box.y1))
        free = next((box for box in inside if not box.count_overlaps(taken)), None)
        if free is None:
            crowded.append(at)
        else:
            taken.append(free.padded(1, -1))
        boxes.append(free or tried[0])
    return boxes, crowded


def draw_curves(canvas: Canvas, chart: Chart) -> None:
    if len(chart.series) > len(_STYLES):
        _panels(canvas, chart)
    else:
        axes = _frame(canvas, chart, 125)
        for at, (series, style) in enumerate(zip(chart.series, _STYLES, strict=False)):
            # Each curve is moved a little to the side, so that equal values do not hide each other.
            _curve(canvas, axes, series, style, (at - (len(chart.series) - 1) / 2) * 2.6)
        canvas.key([series.name for series in chart.series], _STYLES)
    _footnote(canvas, chart)


def _panels(canvas: Canvas, chart: Chart) -> None:
    step, top = (WIDTH - PLOT_LEFT) / PANELS_ACROSS, canvas.bottom
    for first in range(0, len(chart.series), PANELS_ACROSS):
        own = chart.series[first : first + PANELS_ACROSS]
        names = [canvas.wrapped(series.name, step - 4) for series in own]
        canvas.bottom += LINE * max(map(len, names)) + 2
        for at, (series, lines) in enumerate(zip(own, names, strict=True)):
            axes = canvas.axes(PLOT_LEFT + at * step, canvas.bottom, step - 8, PANEL_HEIGHT)
            _scales(canvas, axes, chart, 2)
            axes.tick_params(labelleft=not at, labelbottom=first + at + PANELS_ACROSS >= len(chart.series))
            canvas.write(PLOT_LEFT + at * step, canvas.bottom - 1 - LINE * len(lines) / 2, lines)
            _curve(canvas, axes, series, _STYLES[0] | {"markersize": 2.5}, 0)
        canvas.bottom += PANEL_HEIGHT + (14 if first + 2 * PANELS_ACROSS > len(chart.series) else 5)
    canvas.write(MARGIN + 3, (top + canvas.bottom) / 2, [canvas.legible(chart.y.title)], rotation=90, ha="center")
    canvas.paragraph(chart.x.title, PLOT_LEFT, ha="center")


def _curve(canvas: Canvas, axes: Axes, series: Series, style: dict[str, Any], aside: float) -> None:
    scaled, share = axes.transScale + axes.transLimits, aside / canvas.box(axes).width
    xs = [scaled.inverted().transform(scaled.transform((p.x, p.y)) + (share, 0))[0] for p in series.points]
    axes.plot(xs, [point.y for point in series.points], markevery=[], **style)
    for x, point in zip(xs, series.points, strict=True):
        _whisker(axes, x, point, style["color"])
        link = ChartLink(f"{series.name}, {point.text}", point.opens)
        canvas.link(axes.plot(x, point.y, zorder=3, clip_on=False, **style)[0], link)


def _whisker(axes: Axes, x: float, point: Point, colour: str) -> None:
    if point.low is not None and point.high is not None:
        axes.plot([x, x], [point.low, point.high], color=colour, **_WHISKER)


def _frame(canvas: Canvas, chart: Chart, height: float) -> Axes:
    axes = canvas.axes(PLOT_LEFT, canvas.bottom + 2, PLOT_RIGHT - PLOT_LEFT, height)
    _scales(canvas, axes, chart, 5)
    canvas.write(MARGIN + 3, canvas.bottom + height / 2, [canvas.legible(chart.y.title)], rotation=90, ha="center")
    canvas.bottom += height + 17
    canvas.paragraph(chart.x.title + " (log scale)" * (axes.get_xscale() == "log"), PLOT_LEFT, ha="center")
    canvas.bottom += 2
    return axes


def _scales(canvas: Canvas, axes: Axes, chart: Chart, steps: int) -> None:
    points = [point for series in chart.series for point in series.points]
    xs = [x for point in points for x in (point.x, point.further) if x is not None] + [x for x, _ in chart.x.ticks]
    ys = [y for point in points for y in (point.low, point.y, point.high) if y is not None]
    if spread := chart.x.unit not in ("share", "score") and min(xs) > 0 and max(xs) > 30 * min(xs):
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if max(xs) < 1000 * min(xs) else (1,)))
        axes.xaxis.set_minor_locator(NullLocator())
    limits = _scale(axes.xaxis, chart.x, xs, steps)
    axes.set(xlim=(min(xs) / 1.6, max(xs) * 1.6) if spread else limits, ylim=_scale(axes.yaxis, chart.y, ys, steps))
    axes.xaxis.grid(not chart.joined)
    if chart.x.ticks:
        _name_ticks(canvas, axes, _short_ticks(canvas, chart.x))


def _scale(axis: Axis, scale: ChartAxis, values: Sequence[float], steps: int = 5) -> tuple[float, float]:
    """Sets the axis's ticks, and returns its limits."""
    low, high = min(0, *values), max(values) or 1
    if scale.unit == "share":
        high = 1
    elif scale.unit == "score":
        low = min(90, 10 * math.floor(min(values) / 10))
        high = max(low + 10, 10 * math.ceil(high / 10))
    elif scale.ticks:
        low, high = min(values), max(values)
    if axis.get_scale() == "linear":
        axis.set_major_locator(MaxNLocator(steps + 1, steps=[1, 2, 5, 10], integer=scale.unit == "number"))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(value, scale)))
    margin = (high - low or 1) * (0.4 / len(scale.ticks) + 0.03 if scale.ticks else 0.04)
    return low - margin, high + margin


def _tick(value: float, scale: ChartAxis) -> str:
    size, letter = next((each for each in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if abs(value) >= each[0]), (1, ""))
    text = f"{value / size:zg}{letter}"
    return {"share": f"{value:z.0%}", "usd": f"${text}", "seconds": f"{text} s"}.get(scale.unit, text)


def _short_ticks(canvas: Canvas, scale: ChartAxis) -> list[tuple[float, str]]:
    """Long names, such as those of swept briefs, are replaced by letters that the footnote explains."""
    if all(canvas.width(canvas.legible(name)) <= LONGEST_TICK for _, name in scale.ticks):
        return scale.ticks
    return [(value, chr(ord("A") + at) if at < 26 else str(at + 1)) for at, (value, _) in enumerate(scale.ticks)]


def _name_ticks(canvas: Canvas, axes: Axes, ticks: Sequence[tuple[float, str]]) -> None:
    """A name that would run into the one before it is left out."""
    kept, end = {}, -math.inf
    for value, name in ticks:
        half, (x, _) = canvas.width(label := canvas.legible(name)) / 2, canvas.place(axes, value, 0)
        if x - half > end + 3:
            kept[value], end = label, x + half
    axes.set_xticks(list(kept), list(kept.values()))


def _interval_note(interval: str, lows: Sequence[float | None]) -> str:
    if all(low is None for low in lows):
        return f"There is too little data for intervals {interval}."
    return f"Bars are 90% intervals {interval}." + " A point with too little data has none." * (None in lows)


def _footnote(canvas: Canvas, chart: Chart) -> None:
    for (_, short), (_, name) in zip(_short_ticks(canvas, chart.x), chart.x.ticks, strict=True):
        if short != name:
            canvas.paragraph(f"{short}: {name}")
    if chart.interval:
        lows = [point.low for series in chart.series for point in series.points]
        canvas.paragraph(_interval_note(chart.interval, lows), color=QUIET)
