"""Harbor's Agent Trajectory Interchange Format, which has one agent in a file and refuses unknown keys."""

import json
from typing import Any

from tiltyard.core.episode import Result
from tiltyard.core.events import Event, MachineStalled, TimeExtended
from tiltyard.core.models import ProviderChecked, Spend
from tiltyard.formats.destination import Destination
from tiltyard.formats.steps import Story, TrajectoryStep
from tiltyard.store.reader import Bundle

SCHEMA = "ATIF-v1.8"


def write_trajectories(bundle: Bundle, result: Result, destination: Destination) -> None:
    made = {seat.role: _trajectory(Story(bundle, result, seat)) for seat in result.seats}
    for role, trajectory in made.items():
        destination.file(f"{bundle.path.name}-{role}", ".json").write_text(json.dumps(trajectory, indent=1) + "\n")


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _is_incident(story: Story, event: Event) -> bool:
    own = isinstance(fact := event.fact, ProviderChecked | TimeExtended) and fact.seat == story.seat.role
    return own or isinstance(fact, MachineStalled)


def _trajectory(story: Story) -> dict[str, Any]:
    entrant, spend, steps = story.pin.entrant, story.seat.spend or Spend(), story.steps()
    written = [_step(story, number, step) for number, step in enumerate(steps, 1)]
    # A trajectory must have a step, and an episode can end before a seat is ready.
    written = written or [{"step_id": 1, "source": "system", "message": story.result.reason}]
    extra = story.provenance()
    if incidents := [event for event in story.bundle.events if _is_incident(story, event)]:
        extra["incidents"] = [
            {"event": e.seq, "type": e.fact.type, **e.fact.model_dump(mode="json")} for e in incidents
        ]
    if any(step.turn for step in steps):
        seen = ((step.event.seq, call) for step in story.as_seen() for call in step.calls)
        extra["referee_calls"] = [
            {"event": seq, "tool": call.name, "arguments": call.arguments, "reply": call.result} for seq, call in seen
        ]
    return {
        "schema_version": SCHEMA,
        "session_id": story.result.head,
        "trajectory_id": f"{story.result.head}/{story.seat.role}",
        "agent": _given(name=entrant.harness, version=entrant.version, model_name=entrant.model),
        "steps": written,
        "final_metrics": _given(
            total_prompt_tokens=spend.usage.input,
            total_completion_tokens=spend.usage.output,
            total_cached_tokens=spend.usage.cache_read,
            total_cost_usd=None if spend.unpriced else spend.cost_usd,
            total_steps=len(written),
            extra={"estimated": True} if spend.estimated else None,
        ),
        "extra": extra,
    }


def _step(story: Story, number: int, step: TrajectoryStep) -> dict[str, Any]:
    calls = [{"tool_call_id": call.id, "function_name": call.name, "arguments": call.arguments} for call in step.calls]
    results = [{"source_call_id": call.id, "content": call.result} for call in step.calls if call.result is not None]
    written = _given(
        step_id=number,
        timestamp=story.moment(step.event.t).isoformat(),
        source=step.source,
        message=step.text,
        tool_calls=calls or None,
        observation={"results": results} if results else None,
        extra=_given(seat=story.seat.role, event=step.event.seq, round=story.round_of(step.event)),
    )
    if step.turn is None:
        return written
    fact = step.turn.fact
    written["extra"] |= _given(outcome=fact.outcome, refusal=fact.refusal, detail=fact.detail or None)
    written["extra"] |= _given(truncated=fact.truncated or None, overflow=fact.overflow or None)
    metrics = _given(
        prompt_tokens=fact.usage.input,
        completion_tokens=fact.usage.output,
        cached_tokens=fact.usage.cache_read,
        cost_usd=fact.cost_usd,
        extra={"estimated": True} if fact.estimated else None,
    )
    effort = story.pin.entrant.effort
    return written | _given(model_name=fact.served_model or fact.model, reasoning_effort=effort, metrics=metrics)
