"""The panel of a game that has none of its own: the latest fact of each kind, in the game's own words."""

from collections import defaultdict
from collections.abc import Sequence

from tiltyard.core.events import Event, of_kind
from tiltyard.core.game import AnyGame
from tiltyard.core.panel import Board, Mark, Panel, Track
from tiltyard.viewer.transcript_rows import spelled_out


def generic_panel(game: AnyGame, events: Sequence[Event]) -> Panel:
    latest: dict[str, Track] = defaultdict(Track)
    marks = []
    for event, fact in of_kind(events, *game.facts):
        if fact.source == "referee":
            words = game.describe(fact)
            latest[fact.type].set(event, "note", (words or spelled_out(fact) or "seen")[:200])
            marks += [Mark(event.seq, "note", words)] if words else []
    rows = [(kind, [track]) for kind, track in latest.items()]
    return Panel([Board("What the referee saw", ["Latest"], rows)], marks)
