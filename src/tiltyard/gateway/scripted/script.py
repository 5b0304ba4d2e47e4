"""What the scripted model is asked and what it is to say, in one form whichever API carries them."""

import json
import secrets
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, JsonValue

from tiltyard.core.models import Api, Usage
from tiltyard.core.values import Frozen
from tiltyard.gateway.apis.base import CONTROL_HEADER, Purpose, Route
from tiltyard.gateway.apis.conversation import FittedTurn, MadeCall, Message, OfferedTool, StopReason
from tiltyard.gateway.bodies import Json, dig


@dataclass(frozen=True)
class Prompt:
    """A request to a model. `path` includes the query, and the names in `headers` are in lower case."""

    api: Api
    purpose: Purpose
    model: str
    messages: tuple[Message, ...]
    tools: tuple[OfferedTool, ...]
    stream: bool
    max_output: int | None
    choices: int
    path: str
    headers: Mapping[str, str] = field(repr=False)
    body: Json = field(repr=False)
    raw: bytes = field(repr=False)

    @property
    def control(self) -> bool:
        """Whether this is the gateway's own check of the provider."""
        return CONTROL_HEADER in self.headers

    @property
    def tokens(self) -> int:
        return len(self.raw) // 4 + 1

    def texts(self, role: str) -> list[str]:
        return [message.text for message in self.messages if message.role == role]

    def tool(self, name: str) -> OfferedTool | None:
        """The tool of that name, or else one that a harness has prefixed, as in `mcp__arena__some_tool`."""
        named = [tool for tool in self.tools if name in (tool.name, f"{tool.namespace}.{tool.name}")]
        return next(iter(named or [tool for tool in self.tools if tool.name.endswith(f"_{name}")]), None)


def read_prompt(route: Route, path: str, headers: Mapping[str, str], raw: bytes) -> Prompt:
    api, body = route.api, json.loads(raw)
    return Prompt(
        api=api.name,
        purpose=route.purpose,
        model=route.model or body["model"],
        messages=tuple(api.read_messages(body)),
        tools=tuple(api.read_tools(body)),
        stream=bool(body.get("stream")) or route.streams,
        max_output=next(filter(None, (dig(body, *place) for place in api.limit_fields)), None),
        choices=dig(body, *api.choices_field) or 1,
        path=path,
        headers=headers,
        body=body,
        raw=raw,
    )


class Call(Frozen):
    """`tool` is looked up with `Prompt.tool`. A custom tool takes free text as `input`, in place of `arguments`."""

    tool: str
    arguments: dict[str, JsonValue] = {}
    input: str | None = None


class Turn(Frozen):
    """One answer. With a `status` other than 200 it is an error, and `text` is the message.

    `usage` is for one choice, and by default is a token for every four characters. `model` is the one to report as
    served. `delay` is seconds before the answer, and `pace` is seconds between the events of a stream.
    """

    text: str = ""
    calls: tuple[Call, ...] = ()
    refusal: bool = False
    usage: Usage | None = None
    model: str | None = None
    status: int = Field(default=200, ge=200, le=599)
    headers: dict[str, str] = {}
    fault: Literal["hang_up", "broken_stream", "stream_error", "no_usage", "context_window"] | None = None
    delay: float = Field(default=0, ge=0)
    pace: float = Field(default=0, ge=0)


ScriptedModel = Callable[[Prompt], Turn | str]
_Written = Annotated[Turn, BeforeValidator(lambda turn: {"text": turn} if isinstance(turn, str) else turn)]


class Script(Frozen):
    """`turns` answer requests in order, and `then` answers the rest, and the gateway's control requests.

    Harnesses also ask for titles and summaries. So if any turn calls a tool, a request that offers none gets `aside`.
    """

    version: Literal[1] = 1
    turns: tuple[_Written, ...] = ()
    then: _Written = Turn(text="Done.")
    aside: _Written = Turn(text="OK")

    def model(self) -> ScriptedModel:
        """A fresh reading of the script, from its first turn."""
        turns, lock = iter(self.turns), threading.Lock()
        uses_tools = any(turn.calls for turn in self.turns)

        def answer(prompt: Prompt) -> Turn:
            if prompt.control:
                return self.then
            if uses_tools and not prompt.tools:
                return self.aside
            with lock:
                return next(turns, self.then)

        return answer


def fit(turn: Turn, prompt: Prompt) -> FittedTurn:
    """Looks the tools up, counts the tokens, and applies the output limit."""
    text, calls = turn.text, tuple(_made(call, prompt) for call in turn.calls)
    usage = turn.usage or Usage(input=prompt.tokens, output=(len(text) + sum(len(c.text) for c in calls)) // 4 + 1)
    ending: StopReason = "refusal" if turn.refusal else "calls" if calls else "stop"
    output = min(usage.output, prompt.max_output or usage.output)
    reasoning = min(usage.reasoning, output)
    if output < usage.output:
        text, calls, ending = text[: 4 * (output - reasoning)], (), "length"
    usage = usage.model_copy(update={"output": output * prompt.choices, "reasoning": reasoning * prompt.choices})
    shown = None if turn.fault == "no_usage" else usage
    model, compacts = turn.model or prompt.model, prompt.purpose == "compact"
    return FittedTurn(secrets.token_hex(12), model, text, calls, ending, shown, prompt.body, prompt.choices, compacts)


def _made(call: Call, prompt: Prompt) -> MadeCall:
    """A tool that was not offered is called all the same, as real models sometimes do."""
    tool = prompt.tool(call.tool) or OfferedTool(call.tool, custom=call.input is not None)
    text = json.dumps(call.arguments) if call.input is None else call.input
    return MadeCall(secrets.token_hex(12), tool, call.arguments, text)
