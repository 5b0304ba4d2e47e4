"""Language models: how one is reached, what it costs, and what the gateway records of each call."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from tiltyard.core.errors import AccountFailure, DamagedBundle, Fault, ProviderFailure
from tiltyard.core.events import Event, Fact
from tiltyard.core.transcript_parts import joined, streamed_texts
from tiltyard.core.values import Digest, Frozen, matching

# Each wire API, by the name of its module in `gateway/apis`, with the other names that an entrant file may use for it.
WIRE_APIS = {
    "responses": ("openai-responses",),
    "chat": ("openai", "openai-chat"),
    "messages": ("anthropic", "anthropic-messages"),
    "gemini": ("google",),
}
_API_NAMES = {alias: name for name, aliases in WIRE_APIS.items() for alias in aliases}
if TYPE_CHECKING:
    Api = str
else:
    Api = Literal[tuple(WIRE_APIS)]
CallOutcome = Literal["ok", "rejected", "rate_limited", "failed", "cut_off"]
MAX_BACK_OFF = 60.0
SIZES_ONLY = "sizes only"


def _as_written(value: object) -> object:
    """YAML reads `api-version: 2024-10-21` as a date."""
    return str(value) if type(value) in (int, date) else value


def _words(command: object) -> object:
    return shlex.split(command) if isinstance(command, str) else command


_Setting = Annotated[str, BeforeValidator(_as_written)]


class Provider(Frozen):
    """As an entrant's file gives it. What is left out follows from the model and the environment."""

    api: Annotated[Api, BeforeValidator(lambda name: _API_NAMES.get(str(name), name))] | None = None
    base_url: str | None = None
    key_env: str | None = None
    key_command: Annotated[tuple[_Setting, ...], BeforeValidator(_words)] = ()
    key_header: str | None = None
    headers: dict[str, _Setting] = Field(default_factory=dict)
    query: dict[str, _Setting] = Field(default_factory=dict)
    proxy: str | None = None
    ca_file: str | None = None


class Usage(Frozen):
    """Tokens, counted alike for every API: `input` includes the cache's share, and `output` includes `reasoning`."""

    input: NonNegativeInt = 0
    cache_read: NonNegativeInt = 0
    cache_write: NonNegativeInt = 0
    cache_write_1h: NonNegativeInt = 0
    output: NonNegativeInt = 0
    reasoning: NonNegativeInt = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: count + getattr(other, name) for name, count in self})


def exact(amount: float) -> Decimal:
    """The number as it was written, so that sums of money gather no binary error."""
    return Decimal(repr(amount))


class Rates(Frozen):
    """US dollars for a million tokens. A cache rate that is left out is the rate of the next plainer kind."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None
    cache_write_1h: NonNegativeFloat | None = None

    def _input_rates(self) -> tuple[float, float, float, float]:
        read = self.input if self.cache_read is None else self.cache_read
        write = self.input if self.cache_write is None else self.cache_write
        return self.input, read, write, write if self.cache_write_1h is None else self.cache_write_1h

    def dearest_input(self, *, long_cache: bool) -> float:
        return max(self._input_rates()[: 4 if long_cache else 3])

    def charge(self, usage: Usage) -> Decimal:
        plain = max(0, usage.input - usage.cache_read - usage.cache_write - usage.cache_write_1h)
        counts = (plain, usage.cache_read, usage.cache_write, usage.cache_write_1h, usage.output)
        rates = (*self._input_rates(), self.output)
        return sum((count * exact(rate) for count, rate in zip(counts, rates, strict=True)), Decimal(0)) / 10**6

    def times(self, factor: Decimal) -> Self:
        rates = {name: rate for name in Rates.model_fields if (rate := getattr(self, name)) is not None}
        return self.model_copy(update={name: float(exact(rate) * factor) for name, rate in rates.items()})


class Tier(Rates):
    """The rates for the whole of a call whose input is longer than `above` tokens."""

    above: NonNegativeInt


class TieredRates(Rates):
    tiers: tuple[Tier, ...] = ()

    def times(self, factor: Decimal) -> Self:
        return super().times(factor).model_copy(update={"tiers": tuple(tier.times(factor) for tier in self.tiers)})


class Prices(TieredRates):
    """One model's prices, and the sizes that bound a call. An override is the same thing, written by the user.

    `variants` are the rates of a reply that names a service tier or a region, such as `priority` or `us`.
    """

    variants: dict[str, TieredRates] = Field(default_factory=dict)
    per_call: NonNegativeFloat = 0.0
    context_window: PositiveInt | None = None
    max_output: PositiveInt | None = None
    source: str = "override"

    @model_validator(mode="before")
    @classmethod
    def _sizes_need_no_rates(cls, given: object) -> object:
        if isinstance(given, dict) and given and given.keys() <= {"context_window", "max_output"}:
            return given | {"input": 0, "output": 0, "source": SIZES_ONLY}
        return given

    @property
    def priced(self) -> bool:
        """False if only sizes were given. The rates then mean nothing."""
        return self.source != SIZES_ONLY

    def served(self, tier: str | None) -> Self:
        return self.model_copy(update=dict(self.variants[tier])) if tier in self.variants else self

    def cost(self, usage: Usage) -> Decimal:
        reached = [tier for tier in self.tiers if usage.input > tier.above]
        rates = max(reached, key=lambda tier: tier.above) if reached else self
        return rates.charge(usage) + exact(self.per_call)


class ModelAccess(Frozen):
    """What a seat may call, fit for the manifest. `models` gives each allowed model's prices, or None if unknown."""

    model: Annotated[str, matching(r"[!-~]{1,200}", "a model's name")]
    api: Api
    base_url: str
    key_env: str | None
    models: dict[str, Prices | None]
    # Set where the model is known to take a chat's output limit only as `max_completion_tokens`.
    new_limit_name: bool = False
    # The service tier or region that the provider serves unasked, if it has named one.
    served_tier: str | None = None

    @property
    def context_window(self) -> int | None:
        return prices.context_window if (prices := self.models[self.model]) else None

    @property
    def openai(self) -> bool:
        """Whether the model behind a chat API is OpenAI's own, which names some settings differently."""
        known = self.new_limit_name or bool(re.match(r"gpt-(?!oss)|o\d", self.model))
        return self.api in ("responses", "chat") and known


class Rewrite(Frozen):
    field: str
    before: JsonValue
    after: JsonValue


class ModelCalled(Fact):
    """Recorded before the request leaves, so that even a killed referee's log shows what may have been spent."""

    type = "model.called"
    seat: str
    api: Api
    path: str
    model: str
    reserved_usd: float
    waited: float
    rewrites: tuple[Rewrite, ...] = ()


class ModelReplied(Fact):
    """`call` is the sequence number of the ModelCalled. `status` is None if the provider never answered.

    `truncated` means that the reply stopped at the output limit, and `overflow` that the request was too long for the
    context window. `called_tool` is None if the request offered no tools, and in bundles of format 1.
    """

    type = "model.replied"
    seat: str
    call: int
    model: str
    served_model: str | None
    status: int | None
    outcome: CallOutcome
    detail: str = ""
    refusal: str | None = None
    usage: Usage
    estimated: bool = False
    cost_usd: float | None
    started: float
    seconds: float
    transcript: Digest
    truncated: bool = False
    overflow: bool = False
    called_tool: bool | None = None
    served_tier: str | None = None

    def blobs(self) -> tuple[str, ...]:
        return (self.transcript,)

    def happened_at(self) -> float:
        """The seat gets the reply before it is stored, and may have acted on it by then."""
        return self.started + self.seconds


class ModelDenied(Fact):
    """The gateway turned a request away, and the provider never saw it."""

    type = "model.denied"
    seat: str
    status: int
    reason: str
    detail: str


class ProviderChecked(Fact):
    """The gateway's own control requests. Their cost is the platform's, not the seat's.

    An `outage` voids the episode: `fault` says of what kind it is, and `detail` gives the cause and the cure.
    """

    type = "model.checked"
    seat: str
    outage: bool
    answers: tuple[str, ...]
    seconds: float
    cost_usd: float
    when: Literal["before", "during", "after"] = "during"
    fault: Fault | None = None
    detail: str = ""

    def raise_outage(self) -> None:
        if self.outage:
            kind = AccountFailure if self.fault == "account" else ProviderFailure
            raise kind(f"{self.seat}'s model provider is out of order: {self.detail}")


MODEL_FACTS: tuple[type[Fact], ...] = (ModelCalled, ModelReplied, ModelDenied, ProviderChecked)


class Spend(Frozen):
    """`cost_usd` leaves out the `unpriced` calls, and includes the `estimated` ones."""

    cost_usd: float = 0.0
    calls: int = 0
    usage: Usage = Field(default_factory=Usage)
    estimated: int = 0
    unpriced: int = 0
    refusals: int = 0
    served_models: tuple[str, ...] = ()
    seconds_lost_to_errors: float = 0.0
    seconds_lost_to_rate_limits: float = 0.0


def spend(events: Iterable[Event], *, ended: bool = False) -> dict[str, Spend]:
    """By role, from any prefix of the log. A seat that called no model is left out.

    In a log that has `ended`, as when its referee was killed, a call with no reply is estimated at what it reserved.
    """
    replies: dict[str, list[ModelReplied]] = defaultdict(list)
    unsettled: dict[str, dict[int, float]] = defaultdict(dict)
    for event in events:
        if isinstance(fact := event.fact, ModelCalled) and ended:
            unsettled[fact.seat][event.seq] = fact.reserved_usd
        elif isinstance(fact, ModelReplied):
            replies[fact.seat].append(fact)
            unsettled[fact.seat].pop(fact.call, None)
    return {seat: _total(replies[seat], list(reserved.values())) for seat, reserved in unsettled.items()}


def time_lost(replies: Iterable[ModelReplied], resumed: float = 0.0) -> dict[CallOutcome, float]:
    """Seconds from the start of each failed call to the start of the next, which for the last is `resumed`."""
    calls = sorted(replies, key=lambda call: call.started)
    lost: dict[CallOutcome, float] = {"failed": 0.0, "rate_limited": 0.0}
    counted = 0.0
    for call, following in zip(calls, [*(call.started for call in calls[1:]), resumed], strict=False):
        if call.outcome in lost:
            end = call.started + call.seconds
            # The client's back-off is lost too. A longer silence is its own choice.
            end = max(end, min(following, end + MAX_BACK_OFF))
            lost[call.outcome] += max(0.0, end - max(call.started, counted))
            counted = max(counted, end)
    return lost


def _total(calls: Sequence[ModelReplied], unsettled: Sequence[float]) -> Spend:
    lost = time_lost(calls)
    return Spend(
        cost_usd=float(sum(map(exact, [*(call.cost_usd or 0.0 for call in calls), *unsettled]))),
        calls=len(calls) + len(unsettled),
        usage=sum((call.usage for call in calls), Usage()),
        estimated=sum(call.estimated for call in calls) + len(unsettled),
        unpriced=sum(call.cost_usd is None for call in calls),
        refusals=sum(call.refusal is not None for call in calls),
        served_models=tuple(sorted({call.served_model for call in calls if call.served_model})),
        seconds_lost_to_errors=round(lost["failed"], 4),
        seconds_lost_to_rate_limits=round(lost["rate_limited"], 4),
    )


@dataclass(frozen=True)
class Transcript:
    """The bodies of one call: the request as the provider got it, and the response as the seat got it."""

    request: bytes
    response: bytes


def transcript(
    fact: ModelReplied, read: Callable[[str], bytes], known: Mapping[str, Transcript] | None = None
) -> Transcript:
    """`read` gives a blob by its digest. `core.transcript_parts` explains what is in one.

    With earlier transcripts `known` by their digests, reading a whole conversation takes each blob twice at most.
    """
    chain: dict[str, Any] = {}
    bodies, streamed, digest = {"request": "", "response": ""}, list[str](), fact.transcript
    try:
        while digest is not None:
            if known and digest in known:
                bodies = {name: getattr(known[digest], name).decode(errors="surrogateescape") for name in bodies}
                streamed = streamed_texts(json.loads(read(digest))["response"])
                break
            if digest in chain:
                raise ValueError("it is based on itself")
            chain[digest] = json.loads(read(digest))
            digest = chain[digest]["base"]
        for blob in reversed(chain.values()):
            bodies = {name: joined(blob[name], base, streamed) for name, base in bodies.items()}
            streamed = streamed_texts(blob["response"])
        return Transcript(**{name: body.encode(errors="surrogateescape") for name, body in bodies.items()})
    except (ValueError, LookupError, TypeError, RecursionError, OverflowError) as error:
        raise DamagedBundle(f"{fact.transcript}: not a transcript: {error}") from None
