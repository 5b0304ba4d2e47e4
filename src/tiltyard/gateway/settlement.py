"""Decides how a call ended and what it is charged for, even when the provider never said."""

from dataclasses import dataclass

from tiltyard.core.models import CallOutcome, Usage
from tiltyard.gateway.meter import ParsedReply, note_status
from tiltyard.gateway.provider import Exchange


@dataclass(frozen=True)
class CallEnding:
    outcome: CallOutcome
    detail: str


def ending(exchange: Exchange, reading: ParsedReply, *, generates: bool) -> CallEnding:
    """Also completes `reading` with what an error's status says."""
    status = exchange.status or 0
    if status >= 400:
        note_status(reading, status, bytes(exchange.body))
    if status >= 400 or reading.error:
        return _error_ending(status if status >= 400 else reading.error_status, reading)
    # Some clients hang up at the last event, and so do some servers.
    if reading.final or (exchange.complete and (reading.finished or not generates)):
        return CallEnding("ok", "")
    if exchange.failure or exchange.complete:
        return CallEnding("failed", exchange.failure or "the response ended before the model did")
    return CallEnding("cut_off", "the gateway stopped waiting for the provider")


def _error_ending(status: int, reading: ParsedReply) -> CallEnding:
    detail = reading.error or f"HTTP {status}"
    if reading.no_credit:
        return CallEnding("failed", detail)
    if status == 429:
        return CallEnding("rate_limited", detail)
    if not reading.overflow and (status >= 500 or status in (401, 408)):
        return CallEnding("failed", detail)
    return CallEnding("rejected", detail)


def charged(exchange: Exchange, reading: ParsedReply, tokens: int, most_output: int) -> tuple[Usage, bool]:
    """The usage, and whether it is only a bound: `tokens` for input, and a token for each byte of output."""
    if reading.usage and reading.final:
        return reading.usage, False
    never_ran = exchange.failure and not exchange.timed_out if exchange.status is None else exchange.status >= 300
    if never_ran or (reading.error and not reading.shown and not reading.usage):
        return Usage(), False
    known = reading.usage if reading.usage and reading.usage.input else Usage(input=tokens)
    return known.model_copy(update={"output": max(known.output, min(reading.shown, most_output))}), True
