"""Gives a failure its one reason, from the referee's events alone. The first rule that fits decides.

A reason cites the events that show it. No event shows that something did not happen, so such a reason cites none.
"""

import itertools
from collections.abc import Callable, Sequence

from tiltyard.analysis.findings import FailureReason
from tiltyard.analysis.reporter import Blame, Evidence, SeatAssessment
from tiltyard.core.episode import Manifest
from tiltyard.core.errors import Fault
from tiltyard.core.events import AgentEnded, AgentOutput, Event, LimitReached, MachineStalled, ToolCalled, of_kind
from tiltyard.core.models import ModelCalled, ModelDenied, ModelReplied, ProviderChecked
from tiltyard.store.reader import Bundle

# Every seat has these tools, and they do nothing in the game.
_HOUSEKEEPING = ("wait_for_notice", "list_tools")
_LIMITS: dict[str, FailureReason] = {"budget": "out of money", "turns": "out of turns", "tokens": "out of tokens"}
# A request that is denied for one of these reasons does not mean that the entrant is set up wrongly.
_EXPECTED_DENIALS = (*_LIMITS, "closed")
# A harness may need a few rejected calls, or a few seconds, to shorten its conversation. With more it is stuck.
STUCK_CALLS, STUCK_SECONDS = 5, 10.0


def moves(own: Sequence[Event]) -> list[Event]:
    return [event for event, fact in of_kind(own, ToolCalled) if fact.tool not in _HOUSEKEEPING]


def failure(bundle: Bundle, own: Sequence[Event], assessment: SeatAssessment[object], seconds: float) -> Blame | None:
    """In a complete episode. `own` are the events of one seat, which played for `seconds`."""
    if not assessment.failed:
        return None
    if assessment.submitted and assessment.blame:
        return assessment.blame
    seat = _SeatEvents(own, assessment, seconds, bundle.manifest)
    return next(filter(None, (rule(seat) for rule in _RULES)), None) or _of_ending(seat)


def environment_failure(bundle: Bundle, fault: Fault | None) -> Blame:
    ending, events = bundle.ending, bundle.events
    reason: FailureReason = "interrupted" if ending.status == "interrupted" else fault or "void"
    outages = [event for event, checked in of_kind(events, ProviderChecked) if checked.outage]
    stalls = [event for event, _ in of_kind(events, MachineStalled) if reason == "machine"]
    return Blame(
        reason,
        Evidence.citing(f"{ending.status}: {ending.reason}".removesuffix(": "), [*outages, *stalls, *events[-1:]]),
    )


class _SeatEvents:
    """What the referee saw of one seat. It does not see the commands that a seat runs in its own host."""

    def __init__(
        self, own: Sequence[Event], assessment: SeatAssessment[object], seconds: float, manifest: Manifest
    ) -> None:
        self.own, self.blame, self.seconds = own, assessment.blame, seconds
        self.format, time = manifest.format, manifest.rules.get("time")
        self.moves, self.replies = moves(own), of_kind(own, ModelReplied)
        self.acted = assessment.acted
        self.answered = [(event, reply) for event, reply in self.replies if reply.outcome == "ok"]
        self.settled = [(event, reply) for event, reply in self.replies if reply.outcome != "cut_off"]
        self.limits = [(event, reached) for event, reached in of_kind(own, LimitReached) if reached.limit in _LIMITS]
        self.ending = [event for event, _ in of_kind(own, AgentEnded)[-1:]]
        self.ended = next((fact for _, fact in of_kind(self.ending, AgentEnded)), None)
        self.how = self.ended.how if self.ended else None
        # A game also stops its agents when it has their answer.
        late = seconds >= 0.95 * time if isinstance(time, int | float) else not self.moves
        self.timed_out = (late and self.how == "stopped") or bool(self.blame and self.blame.reason == "out of time")

    @property
    def handed_in(self) -> bool:
        """Whether the game found a fault in work of the seat's own."""
        return self.acted and self.blame is not None and self.blame.reason in ("wrong answer", "invalid artefact")

    def stuck_on(self, fits: Callable[[ModelReplied], bool]) -> list[tuple[Event, ModelReplied]]:
        """The run of such replies at the end of play, if the agent had the chance to recover and did not."""
        if not (run := [*itertools.takewhile(lambda pair: fits(pair[1]), reversed(self.replies))][::-1]):
            return []
        gave_up = self.how in ("finished", "failed") and not self.limits
        waited = self.own[-1].t - run[0][0].t >= STUCK_SECONDS and not self.limits
        return run if not self.answered or gave_up or waited or len(run) >= STUCK_CALLS else []


def _refusal(seat: _SeatEvents) -> Blame | None:
    refusals = [(event, reply) for event, reply in seat.settled if reply.refusal]
    if not refusals:
        return None
    event, last = refusals[-1]
    worked_on = [*seat.moves, *(later for later, reply in seat.answered if reply.called_tool)]
    if event is not seat.settled[-1][0] and any(later.seq > event.seq for later in worked_on):
        return None
    return Blame("refusal", Evidence.citing(f"the model refused ({last.refusal})", [each for each, _ in refusals]))


def _overflow(seat: _SeatEvents) -> Blame | None:
    if not (run := seat.stuck_on(lambda reply: reply.overflow)):
        return None
    detail = f"its last {len(run)} request(s) did not fit" + ", and none was ever answered" * (not seat.answered)
    return Blame("context too small", Evidence.citing(f"{detail}: {run[-1][1].detail}", [event for event, _ in run]))


def _provider(seat: _SeatEvents) -> Blame | None:
    # Since format 2 a silent provider voids the episode, so a call that is still open is the model's own long reply.
    if seat.format == 1 and seat.replies and not seat.settled and not seat.acted and seat.how != "failed":
        return Blame(
            "provider", Evidence.citing("its provider finished none of its calls", [e for e, _ in seat.replies])
        )
    if not seat.settled or seat.limits:
        return None
    event, last = seat.settled[-1]
    # If the gateway's own request then went through, the provider was in order.
    cleared = any(check.seq > last.call for check, _ in of_kind(seat.own, ProviderChecked))
    if last.outcome == "rate_limited" or (last.outcome == "failed" and not cleared):
        return Blame("provider", Evidence.citing(f"its provider failed at the last call: {last.detail}", [event]))
    return None


def _rejected(seat: _SeatEvents) -> Blame | None:
    if seat.answered:
        run = seat.stuck_on(lambda reply: reply.outcome in ("rejected", "failed"))
        detail = f"its last {len(run)} model call(s) were not accepted: {run[-1][1].detail}" if run else ""
        return Blame("calls rejected", Evidence.citing(detail, [event for event, _ in run])) if run else None
    denied = [(event, fact) for event, fact in of_kind(seat.own, ModelDenied) if fact.reason not in _EXPECTED_DENIALS]
    if turned_away := [pair for pair in seat.settled if not pair[1].overflow] or denied:
        event, answer = turned_away[-1]
        return Blame("calls rejected", Evidence.citing(f"no model call was accepted: {answer.detail}", [event]))
    return None


def _truncated(seat: _SeatEvents) -> Blame | None:
    if seat.handed_in or not seat.answered or not all(reply.truncated for _, reply in seat.answered):
        return None
    detail = f"each of its {len(seat.answered)} replies stopped at the output limit"
    return Blame("every reply cut off", Evidence.citing(detail, [event for event, _ in seat.answered]))


def _crash(seat: _SeatEvents) -> Blame | None:
    """A program that fails once it has reached a limit has most likely failed on the gateway's refusal."""
    if seat.ended is None or seat.how != "failed" or seat.limits or seat.handed_in:
        return None
    last_line = last_lines(seat.own).rpartition("\n")[2]
    detail = f"the agent failed: {seat.ended.detail[:140]}" + f": {last_line.strip()}" * bool(last_line)
    return Blame("crashed", Evidence.citing(detail, seat.ending))


def last_lines(own: Sequence[Event]) -> str:
    """The end of the output of a program that failed. In a bundle of format 1 it is only among the output."""
    ended = next((fact for _, fact in reversed(of_kind(own, AgentEnded))), None)
    if ended is None or ended.how != "failed":
        return ""
    text = ended.last_lines or "".join(fact.text for _, fact in of_kind(own, AgentOutput) if fact.stream == "stderr")
    return "\n".join(text[-2000:].strip().splitlines()[-10:])


def _no_tool_call(seat: _SeatEvents) -> Blame | None:
    offered = [event for event, reply in seat.answered if reply.called_tool is not None]
    if not offered or seat.acted or any(reply.called_tool for _, reply in seat.replies):
        return None
    detail = f"its model was offered tools in {len(offered)} call(s), and called none"
    return Blame("never called a tool", Evidence.citing(detail, offered))


def _limit(seat: _SeatEvents) -> Blame | None:
    return next(
        (Blame(_LIMITS[fact.limit], Evidence.citing(fact.detail, [event])) for event, fact in seat.limits), None
    )


def _nothing(seat: _SeatEvents) -> Blame | None:
    if seat.acted or of_kind(seat.own, ModelCalled, ModelReplied):
        return None
    # A program that printed, and was still running, may have been at work in its own host.
    if seat.timed_out and (of_kind(seat.own, AgentOutput) or not seat.ending):
        return None
    result = seat.blame.evidence.detail if seat.blame else ""
    detail = f"it called no model, and made no move that the referee saw; {result}".removesuffix("; ")
    return Blame("did nothing", Evidence(detail, ()))


def _of_ending(seat: _SeatEvents) -> Blame:
    blame = seat.blame
    if blame is None and not seat.timed_out:
        return Blame("no success", Evidence("it ended without a success", ()))
    blame = blame or Blame("out of time", Evidence.citing("it was still playing when time ran out", seat.ending))
    if blame.reason != "out of time" or not seat.replies:
        return blame
    waited = min(seat.seconds, sum(reply.seconds for _, reply in seat.replies))
    detail = f"{blame.evidence.detail}; its {len(seat.replies)} model call(s) took {waited:.0f} s of {seat.seconds:.0f}"
    return Blame("out of time", blame.evidence._replace(detail=detail))


_RULES = (_refusal, _overflow, _provider, _rejected, _truncated, _crash, _no_tool_call, _limit, _nothing)
