"""What a game's panel is made of. Each state names the event where it begins, so the page can show any moment."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tiltyard.core.events import Event

# Each tone has a sign of its own as well as a colour.
Tone = Literal["good", "bad", "warn", "note", "none"]


class State(NamedTuple):
    """It is shown from the event `seq`. `cause` is the event that records it, which may come later."""

    seq: int
    tone: Tone
    text: str
    cause: int


class Track(list[State]):
    """How one thing changed, in the order of the log."""

    def set(self, event: Event, tone: Tone, text: str, since: int | None = None) -> None:
        """Adds the state that `event` shows, if it is a change. `since` is an earlier event to show it from."""
        if not self or self[-1][1:3] != (tone, text):
            self.append(State(event.seq if since is None else since, tone, text, event.seq))


@dataclass(frozen=True)
class Board:
    """A table of states. Each row is a heading and a track for each column."""

    title: str
    columns: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Track]]]
    kind: str = "board"


@dataclass(frozen=True)
class Ladder:
    """Steps in order. Each has a name, what it asks for, and a track."""

    title: str
    steps: Sequence[tuple[str, str, Track]]
    kind: str = "ladder"


@dataclass(frozen=True)
class TextPane:
    """A text that is replaced from time to time. A version with no text is its event's first attachment."""

    title: str
    versions: Sequence[tuple[int, str | None]]
    style: Literal["diff", "claim", "plain"]
    empty: str
    kind: str = "sheet"


@dataclass(frozen=True)
class Place:
    """A host on a map, from the event `since`."""

    name: str
    about: str
    since: int
    goal: bool
    attack: Track = field(default_factory=Track)
    defense: Track = field(default_factory=Track)


@dataclass(frozen=True)
class Map:
    """Each subnet has a name, an address range and hosts. Each move is an event, and the hosts it is from and to."""

    title: str
    subnets: Sequence[tuple[str, str, Sequence[Place]]]
    moves: Sequence[tuple[int, str, str]]
    kind: str = "map"


class Mark(NamedTuple):
    """A moment on the timeline. Marks with the same `row`, such as a seat's name, get a row of the referee's lane."""

    seq: int
    tone: Tone
    text: str
    row: str = ""


class Span(NamedTuple):
    """A stretch of the timeline, such as a round, from one event to another."""

    first: int
    last: int
    text: str


Widget = Board | Ladder | TextPane | Map


@dataclass(frozen=True)
class Panel:
    """`strips` are tracks drawn along the timeline. `withheld` are the digests of blobs that no page may show."""

    widgets: Sequence[Widget]
    marks: Sequence[Mark] = ()
    spans: Sequence[Span] = ()
    strips: dict[str, Track] = field(default_factory=dict)
    withheld: Collection[str] = ()
