"""The control request: the gateway's own call to a seat's model. Nothing in it comes from the seat."""

import json
import secrets
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

import anyio

from tiltyard.core.errors import Fault
from tiltyard.core.models import ModelAccess, ProviderChecked, Usage
from tiltyard.core.values import storable
from tiltyard.gateway.billing import cost_of
from tiltyard.gateway.budget import MIN_OUTPUT
from tiltyard.gateway.meter import ParsedReply, read_response
from tiltyard.gateway.provider import Exchange, ProviderLine
from tiltyard.gateway.settlement import ending
from tiltyard.gateway.wire import CONTROL_HEADER, Json

When = Literal["before", "during", "after"]
# No control request can use more.
MOST_USAGE = Usage(input=2048, output=4 * MIN_OUTPUT)
_TOOL_DESCRIPTION = (
    "Writes one short line in the log that is kept of this check. The line is stored as it is given, and nobody reads "
    "it until the check is over. It changes no file, starts no program and sends no message to any other machine."
)
# These statuses say "not now". Any other 4xx says "not like this".
_PASSING = (408, 409, 425, 429)
_CURES = {
    401: "Check the key.",
    403: "Check that the key may use this model.",
    404: "Check the model's name, and the provider's base_url and api.",
}


@dataclass(frozen=True)
class ControlAnswer:
    """`summary` is a few words, and `detail` the provider's own. `fault` is None if the model answered."""

    summary: str
    reading: ParsedReply
    detail: str = ""
    fault: Fault | None = None
    rate_limited: bool = False
    cure: str = ""


def control_request(access: ModelAccess, *, tool: bool = False, effort: str | None = None) -> tuple[str, Json]:
    """The path and body of the smallest call. The `tool` has a new name each time, so that no cache holds it."""
    text = "Say OK, and call no tool." if tool else "Say OK."
    said, most = [{"role": "user", "content": text}], MOST_USAGE.output if tool else MIN_OUTPUT
    named = {"name": f"note_{secrets.token_hex(4)}", "description": _TOOL_DESCRIPTION}
    schema = {"type": "object", "properties": {"line": {"type": "string"}}, "required": ["line"]}
    function = named | {"parameters": schema}
    body: Json
    definition: Json
    if access.api == "gemini":
        path, offered = f"/v1beta/models/{access.model}:generateContent", {"functionDeclarations": [function]}
        body = {
            "contents": [{"role": "user", "parts": [{"text": text}]}],
            "generationConfig": {"maxOutputTokens": most},
        }
        return path, body | ({"tools": [offered]} if tool else {})
    if access.api == "responses":
        path, definition = "/v1/responses", {"type": "function", **function}
        body = {"input": said, "max_output_tokens": most, "store": False}
        body |= {"reasoning": {"effort": effort}} if effort else {}
    elif access.api == "chat":
        path, definition = "/v1/chat/completions", {"type": "function", "function": function}
        body = {"messages": said, "max_completion_tokens" if access.openai else "max_tokens": most}
        body |= {"reasoning_effort": effort} if effort else {}
    else:
        path, definition = "/v1/messages", {**named, "input_schema": schema}
        body = {"messages": said, "max_tokens": most}
    return path, {"model": access.model, **body} | ({"tools": [definition]} if tool else {})


class ControlCheck:
    """The control requests of one check, and their cost."""

    def __init__(self, seat: str, access: ModelAccess, line: ProviderLine, when: When) -> None:
        self._seat, self.access, self._line, self._when = seat, access, line, when
        self._answers: list[str] = []
        self._cost, self._began = Decimal(0), anyio.current_time()

    async def ask(self, timeout: float, *, tool: bool = False, effort: str | None = None) -> ControlAnswer:
        access, exchange = self.access, Exchange()
        path, body = control_request(access, tool=tool, effort=effort)
        request = self._line.request(path, {"anthropic-version": "2023-06-01"}, json.dumps(body).encode(), timeout)
        request.headers[CONTROL_HEADER] = self._when
        with anyio.move_on_after(timeout):
            await self._line.send(request, exchange, lambda _: None)
        reading = read_response(access.api, bytes(exchange.body))
        self._cost += cost_of(access.models[access.model], reading, reading.usage or Usage()) or 0
        if reading.tier:
            self.access = access.model_copy(update={"served_tier": self._text(reading.tier)[:100]})
        answer = _judged(exchange, reading, timeout)
        self._answers.append(answer.summary)
        return answer

    def verdict(self, fault: Fault | None = None, cause: str = "") -> ProviderChecked:
        return ProviderChecked(
            seat=self._seat,
            outage=fault is not None,
            answers=tuple(self._answers),
            seconds=round(anyio.current_time() - self._began, 4),
            cost_usd=float(self._cost),
            when=self._when,
            fault=fault,
            detail=self._text(cause),
        )

    def _text(self, text: str) -> str:
        return self._line.clean(storable(text).encode()).decode()

    def verdict_on(self, answer: ControlAnswer) -> ProviderChecked:
        if answer.fault is None:
            return self.verdict()
        said = f"{answer.summary}: {answer.detail[:400]}" if answer.detail else answer.summary
        request = f"the gateway's own request for {self.access.model} to {self.access.base_url}"
        return self.verdict(answer.fault, f"{request} fails ({said}). {answer.cure}")


def _judged(exchange: Exchange, reading: ParsedReply, timeout: float) -> ControlAnswer:
    """Anything but a model's answer is a failure. The status and the error's code decide only if waiting can help."""
    end, status = ending(exchange, reading, generates=True), exchange.status or 0
    summary = exchange.failure or (f"HTTP {status}" if status else f"no answer in {timeout:g} s")
    if end.outcome == "ok":
        return ControlAnswer(summary, reading)
    detail = "" if end.detail == summary or end.outcome == "cut_off" else end.detail
    if reading.no_credit or status == 402:
        return ControlAnswer(summary, reading, detail, "account", cure="Add credit to the account, or raise its limit.")
    if exchange.misconfigured or (400 <= status < 500 and status not in _PASSING):
        cure = _CURES.get(status, "Check the account, and the entrant's model, effort and provider.")
        return ControlAnswer(summary, reading, detail, "account", cure=cure)
    cure = "Check that the server is running, or try again later."
    return ControlAnswer(summary, reading, detail, "provider", end.outcome == "rate_limited", cure)
