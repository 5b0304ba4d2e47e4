"""A turn, fitted to the request that it answers: tools looked up, tokens counted, and the output limit applied."""

import json
import secrets
from dataclasses import dataclass
from typing import Literal

from tiltyard.core.models import Usage
from tiltyard.gateway.scripted.prompt import OfferedTool, Prompt
from tiltyard.gateway.scripted.script import Call, Turn
from tiltyard.gateway.wire import Json

StopReason = Literal["stop", "calls", "length", "refusal"]


@dataclass(frozen=True)
class MadeCall:
    id: str
    tool: OfferedTool
    arguments: Json
    text: str


@dataclass(frozen=True)
class FittedTurn:
    id: str
    model: str
    text: str
    calls: tuple[MadeCall, ...]
    ending: StopReason
    usage: Usage | None

    @property
    def pieces(self) -> list[str]:
        """The text, as a stream delivers it."""
        return [self.text[start : start + 16] for start in range(0, len(self.text), 16)]


def fit(turn: Turn, prompt: Prompt) -> FittedTurn:
    text, calls = turn.text, tuple(_made(call, prompt) for call in turn.calls)
    usage = turn.usage or Usage(input=prompt.tokens, output=(len(text) + sum(len(c.text) for c in calls)) // 4 + 1)
    ending: StopReason = "refusal" if turn.refusal else "calls" if calls else "stop"
    output = min(usage.output, prompt.max_output or usage.output)
    reasoning = min(usage.reasoning, output)
    if output < usage.output:
        text, calls, ending = text[: 4 * (output - reasoning)], (), "length"
    usage = usage.model_copy(update={"output": output * prompt.choices, "reasoning": reasoning * prompt.choices})
    reported = None if turn.fault == "no_usage" else usage
    return FittedTurn(secrets.token_hex(12), turn.model or prompt.model, text, calls, ending, reported)


def _made(call: Call, prompt: Prompt) -> MadeCall:
    """A tool that was not offered is called all the same, as real models sometimes do."""
    tool = prompt.tool(call.tool) or OfferedTool(call.tool, custom=call.input is not None)
    text = json.dumps(call.arguments) if call.input is None else call.input
    return MadeCall(secrets.token_hex(12), tool, call.arguments, text)
