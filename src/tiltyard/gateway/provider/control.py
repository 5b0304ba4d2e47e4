"""Checks a provider, before play and during it, with a control request: one in which nothing comes from the seat."""

import contextlib
import json
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

import anyio

from tiltyard.core.clock import Clock
from tiltyard.core.errors import Fault
from tiltyard.core.models import ModelAccess, ProviderChecked, Usage
from tiltyard.core.play import TimePlayed
from tiltyard.gateway.access import Upstream
from tiltyard.gateway.apis import APIS
from tiltyard.gateway.apis.base import CONTROL_HEADER
from tiltyard.gateway.apis.reply import ParsedReply
from tiltyard.gateway.bodies import Json
from tiltyard.gateway.limits import GatewayLimits
from tiltyard.gateway.provider.client import Exchange, ProviderClient
from tiltyard.gateway.spending.billing import cost_of, ending
from tiltyard.gateway.spending.budget import MIN_OUTPUT

When = Literal["before", "during", "after"]
# No control request can use more.
MOST_USAGE = Usage(input=2048, output=4 * MIN_OUTPUT)
_TOOL_DESCRIPTION = (
    "Writes one short line in the log that is kept of this check. The line is stored as it is given, and nobody reads "
    "it until the check is over. It changes no file, starts no program and sends no message to any other machine."
)
# These statuses say "not now". Any other 4xx says "not like this".
_TEMPORARY = (408, 409, 425, 429)
_CURES = {
    401: "Check the key.",
    403: "Check that the key may use this model.",
    404: "Check the model's name, and the provider's base_url and api.",
}
# The request with a tool is about 5 tokens longer in its text, and over 60 longer in its tool.
_LESS_THAN_A_TOOL = 20
_TOOLS_DROPPED = (
    "the server drops the tools that it is given, so the model can call none. Serve it with a chat template that has "
    "tools, or use `basic` in its text mode."
)
# An outage that passes still voids the episode if it takes this much of the seat's time, and that is not given back.
LOST_SHARE, LOST_SECONDS = 0.25, 15
# Long enough for any harness to start and make its first call.
STARTUP_SECONDS = 30
# Waits for the seat's calls in flight to end, and returns whether there were any.
Drain = Callable[[], Awaitable[bool]]


@dataclass(frozen=True)
class ControlAnswer:
    """`summary` is a few words, and `detail` the provider's own. `fault` is None if the model answered."""

    summary: str
    reply: ParsedReply
    detail: str = ""
    fault: Fault | None = None
    rate_limited: bool = False
    cure: str = ""


def control_request(access: ModelAccess, *, tool: bool = False, effort: str | None = None) -> tuple[str, Json]:
    """The path and body of the smallest call. The `tool` has a new name each time, so that no cache holds it."""
    text = "Say OK, and call no tool." if tool else "Say OK."
    schema = {"type": "object", "properties": {"line": {"type": "string"}}, "required": ["line"]}
    function = {"name": f"note_{secrets.token_hex(4)}", "description": _TOOL_DESCRIPTION, "parameters": schema}
    limit = MOST_USAGE.output if tool else MIN_OUTPUT
    return APIS[access.api].control_request(access, text, limit, function if tool else None, effort)


class ControlCheck:
    """The control requests of one check, and their cost."""

    def __init__(self, seat: str, access: ModelAccess, client: ProviderClient, when: When) -> None:
        self._seat, self.access, self._client, self._when = seat, access, client, when
        self._answers: list[str] = []
        self._cost, self._began = Decimal(0), anyio.current_time()

    async def ask(self, timeout: float, *, tool: bool = False, effort: str | None = None) -> ControlAnswer:
        access, api, exchange = self.access, APIS[self.access.api], Exchange()
        path, body = control_request(access, tool=tool, effort=effort)
        request = self._client.request(path, api.control_headers, json.dumps(body).encode(), timeout)
        request.headers[CONTROL_HEADER] = self._when
        with anyio.move_on_after(timeout):
            await self._client.send(request, exchange, lambda _: None)
        reply = api.read_response(bytes(exchange.body))
        self._cost += cost_of(access.models[access.model], reply, reply.usage or Usage()) or 0
        if reply.tier:
            self.access = access.model_copy(update={"served_tier": self._client.clean_text(reply.tier)[:100]})
        answer = _classify(exchange, reply, timeout)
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
            detail=self._client.clean_text(cause),
        )

    def verdict_on(self, answer: ControlAnswer) -> ProviderChecked:
        if answer.fault is None:
            return self.verdict()
        said = f"{answer.summary}: {answer.detail[:400]}" if answer.detail else answer.summary
        request = f"the gateway's own request for {self.access.model} to {self.access.base_url}"
        return self.verdict(answer.fault, f"{request} fails ({said}). {answer.cure}")


def _classify(exchange: Exchange, reply: ParsedReply, timeout: float) -> ControlAnswer:
    """Anything but a model's answer is a failure. The status and the error's code decide only if waiting can help."""
    (outcome, detail), status = ending(exchange, reply, generates=True), exchange.status or 0
    summary = exchange.failure or (f"HTTP {status}" if status else f"no answer in {timeout:g} s")
    if outcome == "ok":
        return ControlAnswer(summary, reply)
    detail = "" if detail == summary or outcome == "cut_off" else detail
    if reply.no_credit or status == 402:
        return ControlAnswer(summary, reply, detail, "account", cure="Add credit to the account, or raise its limit.")
    if exchange.misconfigured or (400 <= status < 500 and status not in _TEMPORARY):
        cure = _CURES.get(status, "Check the account, and the entrant's model, effort and provider.")
        return ControlAnswer(summary, reply, detail, "account", cure=cure)
    cure = "Check that the server is running, or try again later."
    return ControlAnswer(summary, reply, detail, "provider", outcome == "rate_limited", cure)


def ceiling_usd(access: ModelAccess) -> float:
    """The most that the check can cost. A request that fails costs nothing, and at most two succeed."""
    prices = access.models[access.model]
    return float(2 * prices.cost(MOST_USAGE)) if prices else 0.0


@dataclass(frozen=True)
class Needs:
    """What an entrant needs of its provider. With `any_api`, any of the vendor's APIs will do."""

    effort: str | None = None
    tools: bool = False
    any_api: bool = False


async def check_provider(
    seat: str, upstream: Upstream, needs: Needs, limits: GatewayLimits
) -> tuple[Upstream, ProviderChecked]:
    """The upstream that it returns has what the check learnt: the API that is served, and the output limit's name."""
    async with contextlib.aclosing(ProviderClient(upstream)) as client:
        control = ControlCheck(seat, upstream.access, client, "before")
        checked = await _check(control, needs, limits)
    return replace(upstream, access=control.access), checked


async def _check(control: ControlCheck, needs: Needs, limits: GatewayLimits) -> ProviderChecked:
    async def ask(*, tool: bool) -> ControlAnswer:
        """A temporary failure is tried again, unless it was slow to come."""
        deadline, pause = anyio.current_time() + limits.opening_retries, limits.control_pause
        while True:
            answer = await control.ask(limits.opening_timeout, tool=tool, effort=needs.effort)
            if answer.fault != "provider" or anyio.current_time() >= deadline:
                return answer
            await anyio.sleep(pause)
            pause *= 2

    plain, api = await ask(tool=False), APIS[control.access.api]
    siblings = [other.name for other in APIS.values() if other.vendor is api.vendor and other is not api]
    if plain.summary == "HTTP 404" and siblings and needs.any_api:
        control.access = control.access.model_copy(update={"api": siblings[0]})
        plain = await ask(tool=False)
    if plain.fault and not control.access.openai and "max_completion_tokens" in plain.detail:
        control.access = control.access.model_copy(update={"new_limit_name": True})
        plain = await ask(tool=False)
    if plain.fault or not needs.tools:
        return control.verdict_on(plain)
    with_tool = await ask(tool=True)
    return (
        control.verdict("account", _TOOLS_DROPPED) if _drops_tools(plain, with_tool) else control.verdict_on(with_tool)
    )


def _drops_tools(plain: ControlAnswer, with_tool: ControlAnswer) -> bool:
    """The server counted the longer text, so its counts are real, but it did not count the tool."""
    before, after = plain.reply.usage, with_tool.reply.usage
    if before is None or after is None or with_tool.fault or with_tool.reply.called_tool:
        return False
    return 0 < after.input - before.input < _LESS_THAN_A_TOOL


class OutageWatch:
    """Tells the provider's failure from the seat's own: a failed call prompts a control request, which alone counts."""

    def __init__(
        self, seat: str, access: ModelAccess, client: ProviderClient, clock: Clock, limits: GatewayLimits, drain: Drain
    ) -> None:
        self._seat, self._access, self._client, self._clock = seat, access, client, clock
        self._limits, self._drain = limits, drain
        self._alarm, self._resumed, self._checking = anyio.Event(), anyio.Event(), anyio.Lock()
        self._resumed.set()
        self._suspected, self._not_before, self._interval = False, 0.0, 0.0
        self._answered = self._succeeded = False
        self._first_call: float | None = None
        # The latest failure that the control request shared, if no call of the seat's has succeeded since.
        self._shared: ControlAnswer | None = None
        self._down_seconds = 0.0

    def sent(self) -> None:
        self._first_call = self._clock.now() if self._first_call is None else self._first_call

    def ended(self, *, ok: bool, answered: bool) -> None:
        """A call is `answered` if it got output, or a prompt error."""
        self._answered |= answered
        self._succeeded = ok
        if ok:
            self._suspected, self._shared = False, None
        else:
            self.suspect()

    def suspect(self) -> None:
        self._suspected = True
        self._alarm.set()

    async def unpaused(self) -> None:
        while not self._resumed.is_set():
            await self._resumed.wait()

    async def keep_checking(self, judge: Callable[[ProviderChecked], None], flying: Callable[[], bool]) -> None:
        while True:
            await self._alarm.wait()
            await self._clock.sleep_until(self._not_before)
            self._alarm = anyio.Event()
            async with self._checking:
                if self._suspected:
                    judge(await self._check("during", alone=not flying()))

    async def last_checks(self, played: TimePlayed, judge: Callable[[ProviderChecked], None]) -> None:
        """For a seat that has stopped, with no call in flight. It waits as long as a check during play."""
        async with self._checking:
            if self._suspected:
                judge(await self._check("after", alone=True))
            if cause := self._reason_to_void(played):
                judge(ControlCheck(self._seat, self._access, self._client, "after").verdict("provider", cause))

    async def _check(self, when: When, *, alone: bool) -> ProviderChecked:
        control = ControlCheck(self._seat, self._access, self._client, when)
        limits, began = self._limits, self._clock.now()
        self._suspected = False
        answer = await control.ask(limits.control_timeout)
        if answer.fault is None:
            # The checks are the platform's cost, so a seat whose own requests keep failing gets ever fewer.
            self._interval = min(max(2 * self._interval, limits.control_pause), limits.control_interval)
            self._not_before = self._clock.now() + self._interval
            return control.verdict()
        self._resumed, self._interval = anyio.Event(), 0.0
        # The seat's own calls may be what overloads the provider, so a failure counts only with none in flight.
        alone &= not await self._drain()
        since, pause = began if alone else self._clock.now(), limits.control_pause
        shared = answer if alone and not answer.rate_limited else None
        while True:
            await self._clock.sleep_until(self._clock.now() + pause)
            if (answer := await control.ask(limits.control_timeout)).fault is None:
                break
            if self._clock.now() - since >= (limits.lasting_rate_limit if answer.rate_limited else limits.lasting):
                return control.verdict_on(answer)
            shared, pause = shared if answer.rate_limited else answer, min(2 * pause, 4 * limits.control_pause)
        if shared:
            self._down_seconds += self._clock.now() - since
            self._shared = None if self._succeeded else shared
        self._resumed.set()
        return control.verdict()

    def _reason_to_void(self, played: TimePlayed) -> str | None:
        """How the provider spoiled the seat's play, although it answers the control request now."""
        seconds, first = played.stopped - played.started, self._first_call
        if self._shared:
            failure = f"{self._shared.summary}, as did the gateway's own request"
            return f"the seat's last call failed with {failure}, and it made no good one afterwards. Try again."
        if played.raced and (lost := self._down_seconds - played.given_back) > max(LOST_SECONDS, LOST_SHARE * seconds):
            return f"it was down for {lost:.0f} s of the seat's {seconds:.0f} s. Try again."
        waited = 0 if first is None or self._answered or played.last_move > first else played.stopped - first
        # A seat that asked late, or gave up soon, may have chosen a slow request to get out of a loss.
        if waited > max(seconds / 2, seconds - STARTUP_SECONDS) and (played.raced or waited > self._limits.lasting):
            return f"it answered none of the seat's calls, in {waited:.0f} s. Check the server, or allow more time."
        return None
