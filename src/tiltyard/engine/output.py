"""What an agent prints, as it goes into the bundle: its beginning and its end, in events of a readable size."""

from collections import defaultdict
from collections.abc import Callable

from tiltyard.core.events import AgentOutput, Event, Fact, LimitReached
from tiltyard.core.values import storable

MAX_OUTPUT_BYTES = 8 << 20
# Past that limit, this many characters from the end of each stream are stored as well.
TAIL = 32 << 10
MAX_STREAMS, MAX_STREAM_NAME = 32, 100
# JSON's escapes can make a line of the log twelve times this long.
EVENT_CHARACTERS = 256 << 10
LAST_LINES, LAST_CHARACTERS = 10, 2000


class Output:
    def __init__(self, seat: str, record: Callable[[Fact], Event]) -> None:
        self._seat, self._record, self._room = seat, record, MAX_OUTPUT_BYTES
        self._tails: dict[str, str] = defaultdict(str)
        self._unstored: dict[str, str] = defaultdict(str)

    def add(self, text: str, stream: str) -> bool:
        """False means that the limit is spent."""
        text, stream = storable(text), storable(stream)[:MAX_STREAM_NAME]
        kept = ""
        if self._room > 0:
            kept = text.encode()[: self._room].decode(errors="ignore")
            self._store(kept, stream)
            self._room -= len(text.encode())
            if self._room <= 0:
                detail = f"output past {MAX_OUTPUT_BYTES >> 20} MiB is not stored, except for its end"
                self._record(LimitReached(seat=self._seat, limit="output", detail=detail))
        if stream in self._tails or len(self._tails) < MAX_STREAMS:
            self._tails[stream] = (self._tails[stream] + text)[-LAST_CHARACTERS:]
            self._unstored[stream] = (self._unstored[stream] + text[len(kept) :])[-TAIL:]
        return self._room > 0

    def finish(self) -> None:
        while self._unstored:
            stream, text = self._unstored.popitem()
            self._store(text, stream)

    @property
    def last_lines(self) -> str:
        """Of standard error, or of standard output if that is empty."""
        said = self._tails["stderr"].strip() or self._tails["stdout"].strip()
        return "\n".join(said.splitlines()[-LAST_LINES:])

    def _store(self, text: str, stream: str) -> None:
        for start in range(0, len(text), EVENT_CHARACTERS):
            self._record(AgentOutput(seat=self._seat, stream=stream, text=text[start : start + EVENT_CHARACTERS]))
