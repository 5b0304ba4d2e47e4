"""A seat: the one path by which an agent calls tools, gets notices and has its output stored."""

import collections
import json
import secrets
from collections.abc import Callable, Mapping
from typing import Any

import anyio
from pydantic import Field, JsonValue

from tiltyard.core.agent import Model, NoArguments, Notice, Tool, ToolSchema
from tiltyard.core.clock import Clock, RateLimit
from tiltyard.core.deployer import Host
from tiltyard.core.errors import BadInput, ToolError, unknown
from tiltyard.core.events import AgentOutput, Event, Fact, LimitReached, Noticed, ToolCalled, ToolReplied
from tiltyard.core.game import Brief, Offer, RateLimited
from tiltyard.core.validation import validate
from tiltyard.core.values import Frozen, storable

MAX_CALL_BYTES = 64 << 10
MAX_NESTING = 16
CALLS_PER_SECOND, CALL_BURST = 10, 100
# A call also costs one more for each of these in it or its reply, which bounds how fast a seat can grow the log.
BYTES_PER_CALL = 4096
MAX_WAITING_NOTICES = 200
MAX_OUTPUT_BYTES = 8 << 20
# Past that limit, this many characters from the end of each stream are stored as well.
TAIL = 32 << 10
MAX_STREAMS, MAX_STREAM_NAME = 32, 100
# JSON's escapes can make a line of the log twelve times this long.
EVENT_CHARACTERS = 256 << 10
LAST_LINES, LAST_CHARACTERS = 10, 2000


class Wait(Frozen):
    timeout: float = Field(default=60, ge=0, le=3600, description="seconds to wait at most")


class LiveSeat:
    def __init__(
        self,
        role: str,
        offer: Offer,
        host: Host,
        clock: Clock,
        record: Callable[[Fact], Event],
        template: str | None = None,
    ) -> None:
        """`template` replaces that of the offer's brief."""
        brief = offer.brief if isinstance(offer.brief, Brief) else Brief("$text", {"text": offer.brief})
        self.role, self.brief, self.workdir, self.host = role, brief.text(template), offer.workdir, host
        self.token = secrets.token_hex(16)
        self.environment: dict[str, str] = {}
        self.model: Model | None = None
        self.on_notice: Callable[[Notice], None] | None = None
        self._clock, self._record, self._on_wait = clock, record, offer.on_wait
        common: list[Tool[Any]] = [
            Tool("wait_for_notice", "Wait until the referee has a notice for you.", Wait, self._wait),
            Tool("list_tools", "Describe every tool and its arguments.", NoArguments, self._list),
        ]
        self._tools = {tool.name: tool for tool in (*offer.tools, *common)}
        self.tools = tuple(self._tools)
        self._notices: collections.deque[Notice] = collections.deque(maxlen=MAX_WAITING_NOTICES)
        self._news = anyio.Event()
        self._calls = RateLimit(clock, CALLS_PER_SECOND, CALL_BURST)
        self._refusals: dict[str, RateLimit] = collections.defaultdict(lambda: RateLimit(clock, 0.2, 1))
        self.output, self.last_call = Output(role, record), 0.0
        # The game has ended this seat's play, though it may not have stopped the agent yet.
        self.play_over = False

    def notify(self, kind: str, text: str) -> None:
        event = self._record(Noticed(seat=self.role, kind=kind, text=text))
        self._notices.append(notice := Notice(kind=kind, text=text, t=event.t))
        if self.on_notice:
            self.on_notice(notice)
        self.wake()

    def wake(self) -> None:
        """Makes every waiting call look again."""
        self._news.set()
        self._news = anyio.Event()

    def report(self, text: str, stream: str = "stdout") -> bool:
        return self.output.add(text, stream)

    async def call(self, tool: str, /, **arguments: JsonValue) -> dict[str, Any]:
        return await self.dispatch(tool, arguments, lambda: True)

    async def dispatch(self, name: str, arguments: dict[str, Any], listening: Callable[[], bool]) -> dict[str, Any]:
        """Notices stay queued when the caller is no longer `listening`."""
        if _deeper_than(arguments, MAX_NESTING):
            return await self.refuse("size", f"arguments may be nested at most {MAX_NESTING} deep")
        encoded = storable(json.dumps([name, arguments], ensure_ascii=False))
        if (size := len(encoded.encode())) > MAX_CALL_BYTES:
            return await self.refuse_size()
        if self._calls.take(1 + size // BYTES_PER_CALL):
            return await self.refuse("rate", f"too many calls: at most {CALLS_PER_SECOND} a second. Wait and try again")
        name, arguments = json.loads(encoded, parse_constant=str)
        call = self._record(ToolCalled(seat=self.role, tool=name, arguments=arguments))
        self.last_call = call.t
        reply = await self._answer(name, arguments)
        self._record(ToolReplied(seat=self.role, call=call.seq, reply=reply))
        self._calls.charge(len(json.dumps(reply)) // BYTES_PER_CALL)
        return reply | {"notices": [notice.model_dump() for notice in self.take_notices()] if listening() else []}

    async def _answer(self, name: str, arguments: dict[str, Any]) -> dict[str, JsonValue]:
        try:
            if (tool := self._tools.get(name)) is None:
                raise ToolError(unknown("tool", name, self._tools))
            return {"ok": True, **await tool.handle(validate(tool.arguments, arguments, lambda _: name))}
        except RateLimited as error:
            return {"ok": False, "error": str(error), "limit": "rate"}
        except (ToolError, BadInput) as error:
            return {"ok": False, "error": str(error)}

    async def refuse_size(self) -> dict[str, Any]:
        return await self.refuse("size", f"a call may be at most {MAX_CALL_BYTES >> 10} KiB")

    async def refuse(self, limit: str, detail: str) -> dict[str, Any]:
        """Slow on purpose, and recorded once in five seconds, so that refusals cannot become a flood themselves."""
        if not self._refusals[limit].take():
            self._record(LimitReached(seat=self.role, limit=limit, detail=detail))
        await self._clock.sleep_until(self._clock.now() + 0.1)
        return {"ok": False, "error": detail, "limit": limit, "notices": []}

    @property
    def unread(self) -> tuple[Notice, ...]:
        return tuple(self._notices)

    def take_notices(self) -> list[Notice]:
        taken = list(self._notices)
        self._notices.clear()
        return taken

    def schemas(self) -> list[ToolSchema]:
        return [ToolSchema(t.name, t.description, t.arguments.model_json_schema()) for t in self._tools.values()]

    async def _wait(self, arguments: Wait) -> Mapping[str, JsonValue]:
        if self._on_wait:
            self._on_wait()
        if not self._notices:
            with anyio.move_on_after(arguments.timeout):
                await self._news.wait()
        return {}

    async def _list(self, _: NoArguments) -> Mapping[str, JsonValue]:
        return {"tools": [_described(tool) for tool in self._tools.values()]}


def _described(tool: Tool[Any]) -> JsonValue:
    arguments = {name: field.description for name, field in tool.arguments.model_fields.items()}
    return {"name": tool.name, "description": tool.description, "arguments": arguments}


def _deeper_than(value: object, room: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return room == 0 or any(_deeper_than(item, room - 1) for item in inner)


class Output:
    """What an agent prints, as it goes into the bundle: its beginning and its end, in events of a readable size."""

    def __init__(self, seat: str, record: Callable[[Fact], Event]) -> None:
        self._seat, self._record, self._room = seat, record, MAX_OUTPUT_BYTES
        self._tails: dict[str, str] = collections.defaultdict(str)
        self._unstored: dict[str, str] = collections.defaultdict(str)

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
