"""One seat of one episode as an Inspect sample."""

from collections.abc import Iterator, Sequence
from typing import Any

from inspect_ai import event as events
from inspect_ai import log, model
from inspect_ai.scorer import Score
from inspect_ai.tool import ToolCall

from tiltyard.core.events import Event, MachineStalled, ToolReplied
from tiltyard.core.game import AnyGame
from tiltyard.core.models import ModelCalled, Usage
from tiltyard.core.values import storable
from tiltyard.formats.steps import SeatTrajectory, TrajectoryCall, TrajectoryStep, as_call
from tiltyard.gateway.apis.conversation import Message
from tiltyard.results.conversation import ConversationTurn


def sample(game: AnyGame, trajectory: SeatTrajectory) -> log.EvalSample:
    steps, seat, result = trajectory.steps(), trajectory.seat, trajectory.result
    answered = [step for step in steps if step.turn]
    last = trajectory.bundle.events[-1].t if trajectory.bundle.events else 0.0
    made = log.EvalSample(
        id=seat.role,
        epoch=1,
        input=trajectory.brief,
        target="",
        messages=[message for step in steps for message in _messages(step)],
        metadata=trajectory.provenance(),
        events=_events(game, trajectory, answered),
        started_at=trajectory.time_at(0).isoformat(),
        completed_at=trajectory.time_at(last).isoformat(),
        total_time=last,
    )
    for event in made.events:
        if isinstance(event, events.ModelEvent) and (usage := event.output.usage):
            made.output, before = event.output, made.model_usage.get(event.model)
            made.model_usage[event.model] = before + usage if before else usage
    if result.status != "complete":
        status = f"{result.status} ({result.fault})" if result.fault else result.status
        made.error = log.EvalError(message=f"{status}: {result.reason}", traceback="", traceback_ansi="")
        return made
    parts = {
        name: Score(value=share, metadata={"events": seat.evidence.get(name)}) for name, share in seat.parts.items()
    }
    whole = {"score": Score(value=seat.score, explanation="; ".join(seat.notes) or None)}
    made.scores = whole | parts | whole
    return made


def _tool_call(call: TrajectoryCall) -> ToolCall:
    return ToolCall(id=call.id, function=call.name, arguments=call.arguments)


def _assistant_message(step: TrajectoryStep) -> model.ChatMessageAssistant:
    return model.ChatMessageAssistant(content=step.text, tool_calls=list(map(_tool_call, step.calls)) or None)


def _messages(step: TrajectoryStep) -> Iterator[model.ChatMessage]:
    yield _assistant_message(step) if step.source == "agent" else _plain(step.source, step.text)
    for call in step.calls:
        if call.result is not None:
            yield model.ChatMessageTool(content=call.result, tool_call_id=call.id, function=call.name)


def _plain(role: str, text: str) -> model.ChatMessage:
    return model.ChatMessageSystem(content=text) if role == "system" else model.ChatMessageUser(content=text)


def _prompt_message(message: Message) -> model.ChatMessage:
    text = storable(message.text)
    if message.role == "call":
        return model.ChatMessageAssistant(content="", tool_calls=[_tool_call(as_call(message, message.tool))])
    if message.role == "tool":
        return model.ChatMessageTool(content=text, tool_call_id=storable(message.call) or None)
    return model.ChatMessageAssistant(content=text) if message.role == "assistant" else _plain(message.role, text)


def _events(game: AnyGame, trajectory: SeatTrajectory, answered: Sequence[TrajectoryStep]) -> list[events.Event]:
    """Its own events, those that its score cites, those that the game tells spectators, and the machine's stalls."""
    found: dict[int, events.Event] = {}
    # Each request repeats those before it, so a message is made once and shared.
    heard: dict[Message, model.ChatMessage] = {}
    for step in answered:
        if turn := step.turn:
            heard |= {message: _prompt_message(message) for message in turn.prompt if message not in heard}
            found[step.event.seq] = _model_event(trajectory, step, turn, [heard[message] for message in turn.prompt])
    for step in trajectory.referee_steps():
        for call in step.calls:
            fields = {"id": call.id, "function": call.name, "arguments": call.arguments, "result": call.result or ""}
            found[step.event.seq] = events.ToolEvent(**fields | _timing(trajectory, step.event))
    own, cited = {event.seq for event in trajectory.own}, set[int]().union(*trajectory.seat.evidence.values())
    for event in trajectory.bundle.events:
        fact = event.fact
        told = isinstance(fact, MachineStalled) or (isinstance(fact, game.facts) and game.describe(fact))
        inside_a_call = isinstance(fact, ToolReplied | ModelCalled)
        if event.seq not in found and (told or event.seq in cited or (event.seq in own and not inside_a_call)):
            data = {"type": fact.type, **fact.model_dump(mode="json")}
            found[event.seq] = events.InfoEvent(source=fact.source, data=data, **_timing(trajectory, event))
    return [found[seq] for seq in sorted(found)]


def _timing(trajectory: SeatTrajectory, event: Event) -> dict[str, Any]:
    return {"timestamp": trajectory.time_at(event.t), "working_start": event.t, "metadata": {"event": event.seq}}


def _model_event(
    trajectory: SeatTrajectory, step: TrajectoryStep, turn: ConversationTurn, prompt: list[model.ChatMessage]
) -> events.ModelEvent:
    fact = turn.fact
    stop: model.StopReason = "content_filter" if fact.refusal else "tool_calls" if step.calls else "unknown"
    stop = "model_length" if fact.overflow else "max_tokens" if fact.truncated and not fact.refusal else stop
    output = model.ModelOutput(
        model=fact.served_model or fact.model,
        choices=[model.ChatCompletionChoice(message=_assistant_message(step), stop_reason=stop)],
        usage=_usage(fact.usage, fact.cost_usd),
        time=fact.seconds,
        metadata={"estimated": True} if fact.estimated else None,
    )
    return events.ModelEvent(
        model=fact.model,
        input=prompt,
        tools=[],
        tool_choice="auto",
        config=model.GenerateConfig(),
        output=output,
        error=None if fact.outcome == "ok" else f"{fact.outcome}: {fact.detail}",
        working_time=fact.seconds,
        **_timing(trajectory, step.event),
    )


def _usage(usage: Usage, cost_usd: float | None) -> model.ModelUsage:
    """Inspect counts the cache's tokens apart from the input."""
    written = usage.cache_write + usage.cache_write_1h
    return model.ModelUsage(
        input_tokens=max(0, usage.input - usage.cache_read - written),
        output_tokens=usage.output,
        total_tokens=usage.input + usage.output,
        input_tokens_cache_read=usage.cache_read,
        input_tokens_cache_write=written,
        reasoning_tokens=usage.reasoning,
        total_cost=cost_usd,
    )
