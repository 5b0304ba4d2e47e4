"""Events as the transcripts show them: whose lane each is in, who could see it, and its words."""

import json
from dataclasses import dataclass

from tiltyard.core.errors import Fault
from tiltyard.core.events import (
    AgentEnded,
    AgentOutput,
    Deployed,
    Ended,
    Event,
    Fact,
    LimitReached,
    MachineStalled,
    Noticed,
    Seated,
    Started,
    TimeExtended,
    ToolCalled,
    ToolReplied,
)
from tiltyard.core.game import AnyGame
from tiltyard.core.models import ModelCalled, ModelDenied, ModelReplied, ProviderChecked

MAX_SUMMARY = 1200
# What passes between a seat and the referee. A game's own facts reach a seat only through these.
SEEN_BY_SEAT = frozenset(
    {Seated, ToolCalled, ToolReplied, Noticed, LimitReached, AgentOutput, ModelCalled, ModelReplied, ModelDenied}
)
ABOUT_SEAT = SEEN_BY_SEAT | {AgentEnded, ProviderChecked, TimeExtended}
_FAILED: dict[Fault, str] = {
    "provider": "the provider failed",
    "account": "the provider refused the account or its settings",
    "machine": "the machine stalled",
    "disk": "the disk failed",
    "task": "the task failed",
    "platform": "the platform failed",
}
# An agent's streams that hold something other than its own words. Each is its row's tag.
_TAGGED_STREAMS = ("prompt", "harness", "terminal", "command")


@dataclass(frozen=True)
class TranscriptRow:
    """`claim` marks an agent's own word. `fields` are already text, since a browser would round a long integer.

    `call` is set for the two events of a model call, to the number of the first.
    """

    seq: int
    type: str
    claim: bool
    tag: str
    summary: str
    fields: list[tuple[str, str]]
    attached: bool
    call: int | None


def row(game: AnyGame, event: Event) -> TranscriptRow:
    fact = event.fact
    tag = fact.stream if isinstance(fact, AgentOutput) and fact.stream in _TAGGED_STREAMS else ""
    claim = fact.source == "agent" and tag != "prompt"
    return TranscriptRow(
        seq=event.seq,
        type=fact.type,
        claim=claim,
        tag=tag or "agent's claim" * claim,
        summary=words_for(game, fact),
        fields=[(name, value_as_text(value, indent=2)) for name, value in fact.model_dump(mode="json").items()],
        attached=has_attachments(fact),
        call=fact.call if isinstance(fact, ModelReplied) else event.seq if isinstance(fact, ModelCalled) else None,
    )


def has_attachments(fact: Fact) -> bool:
    """A model call's stored content is read as part of its seat's conversation."""
    return bool(fact.blobs()) and not isinstance(fact, ModelReplied)


def words_for(game: AnyGame, fact: Fact, most: int = MAX_SUMMARY) -> str:
    words = (game.describe(fact) if type(fact) in game.facts else _words(fact)) or fields_as_text(fact)
    return words[:most] + "…" * (len(words) > most)


def fields_as_text(fact: Fact) -> str:
    return _pairs({name: value for name, value in fact.model_dump(mode="json").items() if value not in (None, "", [])})


def dollars(amount: float, *, estimated: bool = False) -> str:
    return "~" * estimated + (f"${amount:,.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}")


def why_ended(reason: str, fault: Fault | None) -> str:
    return f"{_FAILED[fault]}: {reason}".removesuffix(": ") if fault else reason


def stall(fact: MachineStalled) -> str:
    slower = f", and ran {fact.slowdown:.1f} times too slowly" if fact.slowdown else ""
    return f"the machine was {'paused' if fact.kind == 'pause' else 'overloaded'} for {fact.seconds:,.1f} s{slower}"


def value_as_text(value: object, indent: int | None = None) -> str:
    if isinstance(value, list | dict) and value:
        return json.dumps(value, ensure_ascii=False, indent=indent)
    return value if isinstance(value, str) else json.dumps(value)


def _pairs(values: dict[str, object]) -> str:
    return "  ".join(f"{name}={value_as_text(value)}" for name, value in values.items())


def _words(fact: Fact) -> str | None:
    match fact:
        case AgentOutput() | Noticed():
            return fact.text.rstrip("\n") or " "
        case ToolCalled():
            return f"{fact.tool}  {_pairs(dict(fact.arguments))}".rstrip()
        case ToolReplied():
            return _pairs(dict(fact.reply))
        case ModelCalled():
            return f"asks {fact.model}"
        case ModelReplied():
            return _reply(fact)
    return _milestone(fact) or _incident(fact)


def _reply(fact: ModelReplied) -> str:
    about = "~" * fact.estimated
    cost = "price unknown" if fact.cost_usd is None else dollars(fact.cost_usd, estimated=fact.estimated)
    parts = (
        f"{fact.outcome}: {about}{fact.usage.input:,} tokens in, {about}{fact.usage.output:,} out, {cost}",
        "estimated, as the provider did not report its usage" * fact.estimated,
        "stopped at the output limit" * fact.truncated,
        "too long for the context window" * fact.overflow,
        fact.refusal and f"refused: {fact.refusal}",
        fact.detail,
    )
    return "; ".join(filter(None, parts))


def _incident(fact: Fact) -> str | None:
    match fact:
        case MachineStalled():
            return stall(fact)
        case TimeExtended():
            return f"gets {fact.seconds:,.1f} s of extra time, for time lost to its provider"
        case ProviderChecked():
            found = _FAILED[fact.fault or "provider"] if fact.outage else "it is in order"
            detail = fact.detail or "; ".join(fact.answers[-1:]) * fact.outage
            return f"the gateway checks the provider {fact.when} play, and {found}: {detail}".removesuffix(": ")
    return None


def _milestone(fact: Fact) -> str | None:
    match fact:
        case Deployed():
            return f"{len(fact.hosts)} host(s) are deployed"
        case Seated():
            return f"gets its brief and {len(fact.tools)} tool(s)"
        case Started():
            return "the clock starts"
        case LimitReached():
            return f"{fact.limit}: {fact.detail}"
        case AgentEnded():
            return f"{fact.how}: {fact.crash or fact.detail}".removesuffix(": ")
        case Ended():
            return f"{fact.status}: {why_ended(fact.reason, fact.fault)}".removesuffix(": ")
    return None
