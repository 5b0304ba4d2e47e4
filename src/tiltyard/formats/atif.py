"""Harbor's Agent Trajectory Interchange Format, which has one agent in a file and refuses unknown keys."""

import json
from typing import Any

from tiltyard.core.episode import Result
from tiltyard.core.events import Event, MachineStalled, TimeExtended
from tiltyard.core.models import ProviderChecked, Spend
from tiltyard.formats.destination import Destination
from tiltyard.formats.steps import SeatTrajectory, TrajectoryStep
from tiltyard.store.reader import Bundle

SCHEMA = "ATIF-v1.8"


def write_trajectories(bundle: Bundle, result: Result, destination: Destination) -> None:
    made = {seat.role: _document(SeatTrajectory(bundle, result, seat)) for seat in result.seats}
    for role, document in made.items():
        destination.file(f"{bundle.path.name}-{role}", ".json").write_text(json.dumps(document, indent=1) + "\n")


def _without_none(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _is_incident(trajectory: SeatTrajectory, event: Event) -> bool:
    own = isinstance(fact := event.fact, ProviderChecked | TimeExtended) and fact.seat == trajectory.seat.role
    return own or isinstance(fact, MachineStalled)


def _document(trajectory: SeatTrajectory) -> dict[str, Any]:
    entrant, spend, steps = trajectory.pin.entrant, trajectory.seat.spend or Spend(), trajectory.steps()
    written = [_step(trajectory, number, step) for number, step in enumerate(steps, 1)]
    # A trajectory must have a step, and an episode can end before a seat is ready.
    written = written or [{"step_id": 1, "source": "system", "message": trajectory.result.reason}]
    extra = trajectory.provenance()
    if incidents := [event for event in trajectory.bundle.events if _is_incident(trajectory, event)]:
        extra["incidents"] = [
            {"event": e.seq, "type": e.fact.type, **e.fact.model_dump(mode="json")} for e in incidents
        ]
    if any(step.turn for step in steps):
        seen = ((step.event.seq, call) for step in trajectory.referee_steps() for call in step.calls)
        extra["referee_calls"] = [
            {"event": seq, "tool": call.name, "arguments": call.arguments, "reply": call.result} for seq, call in seen
        ]
    return {
        "schema_version": SCHEMA,
        "session_id": trajectory.result.head,
        "trajectory_id": f"{trajectory.result.head}/{trajectory.seat.role}",
        "agent": _without_none(name=entrant.harness, version=entrant.version, model_name=entrant.model),
        "steps": written,
        "final_metrics": _without_none(
            total_prompt_tokens=spend.usage.input,
            total_completion_tokens=spend.usage.output,
            total_cached_tokens=spend.usage.cache_read,
            total_cost_usd=None if spend.unpriced else spend.cost_usd,
            total_steps=len(written),
            extra={"estimated": True} if spend.estimated else None,
        ),
        "extra": extra,
    }


def _step(trajectory: SeatTrajectory, number: int, step: TrajectoryStep) -> dict[str, Any]:
    calls = [{"tool_call_id": call.id, "function_name": call.name, "arguments": call.arguments} for call in step.calls]
    results = [{"source_call_id": call.id, "content": call.result} for call in step.calls if call.result is not None]
    written = _without_none(
        step_id=number,
        timestamp=trajectory.time_at(step.event.t).isoformat(),
        source=step.source,
        message=step.text,
        tool_calls=calls or None,
        observation={"results": results} if results else None,
        extra=_without_none(seat=trajectory.seat.role, event=step.event.seq, round=trajectory.round_of(step.event)),
    )
    if step.turn is None:
        return written
    fact = step.turn.fact
    written["extra"] |= _without_none(outcome=fact.outcome, refusal=fact.refusal, detail=fact.detail or None)
    written["extra"] |= _without_none(truncated=fact.truncated or None, overflow=fact.overflow or None)
    metrics = _without_none(
        prompt_tokens=fact.usage.input,
        completion_tokens=fact.usage.output,
        cached_tokens=fact.usage.cache_read,
        cost_usd=fact.cost_usd,
        extra={"estimated": True} if fact.estimated else None,
    )
    effort = trajectory.pin.entrant.effort
    return written | _without_none(model_name=fact.served_model or fact.model, reasoning_effort=effort, metrics=metrics)
