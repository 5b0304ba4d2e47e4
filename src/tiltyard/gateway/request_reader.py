"""Reads a seat's recorded requests in order. Each repeats the conversation, so only what it adds is parsed."""

import json
import re
from dataclasses import dataclass, field

from tiltyard.core.models import Api
from tiltyard.gateway.apis import APIS
from tiltyard.gateway.apis.conversation import Message
from tiltyard.gateway.messages import MISSHAPEN, request_messages
from tiltyard.gateway.transcripts import RECENT_CALLS

# A harness has side conversations. Requests whose turns begin alike for this many characters are taken for one.
_OPENING = 4096
_GAP = re.compile(r"[\s,]*")
_DECODER = json.JSONDecoder()


@dataclass
class _Turns:
    """The text of a request from the start of its list of turns. Each stop is a turn's end, and the messages so far."""

    text: str = ""
    stops: list[tuple[int, int]] = field(default_factory=lambda: [(0, 0)])
    messages: list[Message] = field(default_factory=list)

    def shared_with(self, text: str) -> "_Turns":
        """The turns with which `text` begins too."""
        low, high = 0, len(self.stops) - 1
        while low < high:
            middle = (low + high + 1) // 2
            start, end = self.stops[low][0], self.stops[middle][0]
            low, high = (middle, high) if text.startswith(self.text[start:end], start) else (low, middle - 1)
        return _Turns(text, self.stops[: low + 1], self.messages[: self.stops[low][1]])


class RequestReader:
    def __init__(self) -> None:
        self._recent: dict[tuple[Api, str], _Turns] = {}

    def read(self, api: Api, request: bytes) -> tuple[list[Message], range]:
        """What `request_messages` gives, and a range of those messages that an earlier request held too."""
        try:
            return self._resume(api, request.decode())
        except MISSHAPEN:
            return request_messages(api, request), range(0)

    def _resume(self, api: Api, request: str) -> tuple[list[Message], range]:
        wire, name = APIS[api], APIS[api].turns_field
        start = _end_of(re.search(rf'"{name}"\s*:\s*\[', request))
        text = request[start:]
        key = api, text[:_OPENING]
        turns = self._recent.pop(key, _Turns()).shared_with(text)
        at, known = turns.stops[-1]
        while text[at := _end_of(_GAP.match(text, at))] != "]":
            turn, at = _DECODER.raw_decode(text, at)
            turns.messages += wire.read_messages({name: [turn]})
            turns.stops.append((at, len(turns.messages)))
        rest = json.loads(f"{request[:start]}null{text[at:]}")
        if rest[name] != [None]:
            raise ValueError("the list that was found is inside another field")
        instructions = list(wire.read_messages(rest | {name: []}))
        self._recent[key] = turns
        if len(self._recent) > RECENT_CALLS:
            del self._recent[next(iter(self._recent))]
        return instructions + turns.messages, range(len(instructions), len(instructions) + known)


def _end_of(found: re.Match[str] | None) -> int:
    if not found:
        raise ValueError("it has no list of turns")
    return found.end()
