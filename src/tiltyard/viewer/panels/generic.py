"""The panel of a game that the viewer knows nothing about: the latest fact of each kind, in the game's own words."""

from collections import defaultdict

from tiltyard.viewer.panels.shapes import Board, Log, Mark, Panel, Track
from tiltyard.viewer.transcript_rows import spelled_out


def panel(log: Log) -> Panel:
    latest: dict[str, Track] = defaultdict(Track)
    marks = []
    for event, fact in log.of(*log.game.facts):
        if fact.source == "referee":
            words = log.game.describe(fact)
            latest[fact.type].set(event, "note", (words or spelled_out(fact) or "seen")[:200])
            marks += [Mark(event.seq, "note", words)] if words else []
    rows = [(kind, [track]) for kind, track in latest.items()]
    return Panel([Board("What the referee saw", ["Latest"], rows)], marks)
