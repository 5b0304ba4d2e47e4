"""The opening check of a provider, made before anything is built or spent."""

from dataclasses import replace

import anyio

from tiltyard.core.models import ModelAccess, ProviderChecked
from tiltyard.gateway.access import Upstream
from tiltyard.gateway.control import MOST_USAGE, ControlAnswer, ControlCheck
from tiltyard.gateway.limits import GatewayLimits
from tiltyard.gateway.provider import ProviderLine

# The request with a tool is about 5 tokens longer in its text, and over 60 longer in its tool.
_LESS_THAN_A_TOOL = 20
_TOOLS_DROPPED = (
    "the server drops the tools that it is given, so the model can call none. Serve it with a chat template that has "
    "tools, or use `basic` in its text mode."
)


def ceiling_usd(access: ModelAccess) -> float:
    """The most that the check can cost. A request that fails costs nothing, and at most two succeed."""
    prices = access.models[access.model]
    return float(2 * prices.cost(MOST_USAGE)) if prices else 0.0


async def check_provider(
    seat: str, upstream: Upstream, effort: str | None, needs_tools: bool, limits: GatewayLimits
) -> tuple[Upstream, ProviderChecked]:
    """The upstream that it returns has what the provider taught: by which name it takes an output limit."""
    line = ProviderLine(upstream)
    control = ControlCheck(seat, upstream.access, line, "before")
    try:
        checked = await _check(control, effort, needs_tools, limits)
    finally:
        with anyio.CancelScope(shield=True):
            await line.close()
    return replace(upstream, access=control.access), checked


async def _check(
    control: ControlCheck, effort: str | None, needs_tools: bool, limits: GatewayLimits
) -> ProviderChecked:
    async def ask(*, tool: bool) -> ControlAnswer:
        """A passing failure is tried again, unless it was slow to come."""
        deadline, pause = anyio.current_time() + limits.opening_retries, limits.control_pause
        while True:
            answer = await control.ask(limits.opening_timeout, tool=tool, effort=effort)
            if answer.fault != "provider" or anyio.current_time() >= deadline:
                return answer
            await anyio.sleep(pause)
            pause *= 2

    plain = await ask(tool=False)
    if plain.fault and not control.access.openai and "max_completion_tokens" in plain.detail:
        control.access = control.access.model_copy(update={"new_limit_name": True})
        plain = await ask(tool=False)
    if plain.fault or not needs_tools:
        return control.verdict_on(plain)
    armed = await ask(tool=True)
    return control.verdict("account", _TOOLS_DROPPED) if _drops_tools(plain, armed) else control.verdict_on(armed)


def _drops_tools(plain: ControlAnswer, armed: ControlAnswer) -> bool:
    """The server counted the longer text, so its counts are real, but it did not count the tool."""
    before, after = plain.reading.usage, armed.reading.usage
    if before is None or after is None or armed.fault or armed.reading.called_tool:
        return False
    return 0 < after.input - before.input < _LESS_THAN_A_TOOL
