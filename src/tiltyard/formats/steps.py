"""One seat's part in an episode, as the steps that trajectory formats are made of."""

import bisect
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from tiltyard.core.episode import Result, SeatResult
from tiltyard.core.errors import DamagedBundle
from tiltyard.core.events import AgentOutput, Event, Noticed, Seated, TimeExtended, ToolCalled, ToolReplied, of_kind
from tiltyard.core.models import Spend, Transcript
from tiltyard.core.values import as_text, storable
from tiltyard.gateway.apis.conversation import Message
from tiltyard.results.conversation import ConversationTurn, turns
from tiltyard.results.summaries import events_of
from tiltyard.store.reader import Bundle, read_blob

# Other tools' readers refuse JSON that is nested very deep.
MAX_NESTING = 32
# Each request repeats the conversation, so to keep every call's bodies would take the square of its size.
_DROPPED = Transcript(b"", b"")


@dataclass
class TrajectoryCall:
    id: str
    name: str
    arguments: dict[str, Any]
    result: str | None = None


@dataclass(frozen=True)
class TrajectoryStep:
    """`turn` is the model call that made an agent's step, if one did, without its bodies."""

    event: Event
    source: Literal["system", "user", "agent"]
    text: str
    calls: Sequence[TrajectoryCall] = ()
    turn: ConversationTurn | None = None


class SeatTrajectory:
    def __init__(self, bundle: Bundle, result: Result, seat: SeatResult) -> None:
        self.bundle, self.result, self.seat = bundle, result, seat
        self.pin = next(pin for pin in bundle.manifest.seats if pin.role == seat.role)
        self.own = events_of(bundle, seat.role)
        self.brief = next((as_text(read_blob(bundle.path, fact.brief)) for _, fact in of_kind(self.own, Seated)), "")
        self._rounds = [(e.seq, number) for e in bundle.events if isinstance(number := vars(e.fact).get("round"), int)]

    def time_at(self, t: float) -> datetime:
        try:
            created = datetime.fromisoformat(self.bundle.manifest.created)
            return created.replace(tzinfo=created.tzinfo or UTC) + timedelta(seconds=t)
        except (ValueError, OverflowError) as error:
            raise DamagedBundle(f"{self.bundle.path}: it holds a time that cannot be: {error}") from None

    def round_of(self, event: Event) -> int | None:
        at = bisect.bisect_right(self._rounds, event.seq, key=lambda found: found[0])
        return self._rounds[at - 1][1] if at else None

    def provenance(self) -> dict[str, Any]:
        """What ties an exported seat to the bundle that proves it."""
        manifest, scored = self.bundle.manifest, self.result.status == "complete"
        spend, ended = self.seat.spend or Spend(), {"reason": self.result.reason, "fault": self.result.fault}
        return {
            "bundle": storable(self.bundle.path.name),
            "head": self.result.head,
            **manifest.model_dump(mode="json", include={"game", "rules_version", "rules", "task", "seed", "images"}),
            **manifest.model_dump(mode="json", include={"budget_usd", "turns", "tokens"}),
            "rule_set": self.result.rules,
            "status": self.result.status,
            **({} if scored else ended),
            "crash": self.seat.crash,
            "estimated_calls": spend.estimated,
            "seconds_lost_to_provider": round(spend.seconds_lost_to_errors + spend.seconds_lost_to_rate_limits, 4),
            "extra_seconds": sum(fact.seconds for _, fact in of_kind(self.own, TimeExtended)),
            "role": self.seat.role,
            "entrant": self.seat.entrant,
            "opponents": [other.entrant for other in self.result.seats if other is not self.seat],
            **(self.seat.model_dump(mode="json", include={"score", "parts", "evidence"}) if scored else {}),
        }

    def steps(self) -> list[TrajectoryStep]:
        """The conversation with its model, or for a seat that had none, what the referee saw of it."""
        return list(self._with_model()) or list(self.referee_steps())

    def referee_steps(self) -> Iterator[TrajectoryStep]:
        replies = {fact.call: fact.reply for _, fact in of_kind(self.own, ToolReplied)}
        for event in self.own:
            match fact := event.fact:
                case Seated():
                    yield TrajectoryStep(event, "user", as_text(read_blob(self.bundle.path, fact.brief)))
                case Noticed():
                    yield TrajectoryStep(event, "system", fact.text)
                case AgentOutput():
                    yield TrajectoryStep(event, "agent", fact.text)
                case ToolCalled():
                    reply = json.dumps(replies[event.seq]) if event.seq in replies else None
                    call = TrajectoryCall(f"event-{event.seq}", fact.tool, fact.arguments, reply)
                    yield TrajectoryStep(event, "agent", "", [call])

    def _with_model(self) -> Iterator[TrajectoryStep]:
        waiting: list[TrajectoryCall] = []
        for turn in turns(self.bundle, self.seat.role):
            asked = self.bundle.events[turn.fact.call]
            for message in turn.new:
                if not _answer(message, waiting):
                    yield TrajectoryStep(
                        asked, "system" if message.role == "system" else "user", storable(message.text)
                    )
            made = (message for message in turn.reply if message.role == "call")
            calls = [as_call(message, f"event-{turn.event.seq}-{index}") for index, message in enumerate(made)]
            waiting += calls
            text = "\n".join(message.text for message in turn.reply if message.role == "assistant")
            yield TrajectoryStep(turn.event, "agent", storable(text), calls, replace(turn, bodies=_DROPPED))


def _answer(message: Message, waiting: list[TrajectoryCall]) -> bool:
    """Gives a tool's result to the call that awaits it, if there is one."""
    for index, call in enumerate(waiting if message.role == "tool" else ()):
        if message.call in ("", call.id):
            waiting.pop(index).result = storable(message.text)
            return True
    return False


def as_call(message: Message, fallback_id: str) -> TrajectoryCall:
    """Arguments that are not a plain JSON object, such as a custom tool's free text, are kept as `input`."""
    try:
        arguments = json.loads(message.text or "{}")
        laid_out = json.dumps(arguments, ensure_ascii=False, allow_nan=False, indent="\t").encode()
        plain = isinstance(arguments, dict) and b"\t" * MAX_NESTING not in laid_out
    except (ValueError, RecursionError):
        plain = False
    arguments = arguments if plain else {"input": storable(message.text)}
    return TrajectoryCall(storable(message.call) or fallback_id, storable(message.tool), arguments)
