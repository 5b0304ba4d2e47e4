"""Inspect's `.eval` logs, built from Inspect's own types and written by its own writer."""

import gc
import pickle
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import IO, Any

import anyio
from inspect_ai import event as events
from inspect_ai import log, model
from inspect_ai.log._recorders.eval import EvalRecorder
from inspect_ai.scorer import Score
from inspect_ai.tool import ToolCall

from tiltyard.analysis.episode_summary import EpisodeSummary
from tiltyard.analysis.grouping import group_by
from tiltyard.core.episode import Result
from tiltyard.core.events import Event, MachineStalled, ToolReplied
from tiltyard.core.game import AnyGame
from tiltyard.core.models import ModelCalled, Usage
from tiltyard.core.values import storable
from tiltyard.formats.destination import Destination
from tiltyard.formats.steps import SeatTrajectory, TrajectoryCall, TrajectoryStep, as_call
from tiltyard.gateway.apis.conversation import Message
from tiltyard.results.conversation import ConversationTurn
from tiltyard.results.pooling import pooled
from tiltyard.results.summaries import summarise
from tiltyard.store.reader import Bundle

NO_MODEL = "none/none"
# A written sample is garbage in cycles. Above this many bytes, it is worth a full collection before the next.
_LARGE_SAMPLE = 256 << 10
# Likewise before reading an episode of more events than this.
_LONG_EPISODE = 500


@dataclass(frozen=True)
class _ShelvedSample:
    """Only the `outline`, which has no conversation, stays in memory. The whole is in the shelf at `offset`."""

    outline: log.EvalSample
    shelf: IO[bytes]
    offset: int
    size: int

    def whole(self) -> log.EvalSample:
        self.shelf.seek(self.offset)
        whole: log.EvalSample = pickle.load(self.shelf)
        whole.id, whole.epoch = self.outline.id, self.outline.epoch
        return whole


# An episode, and a sample for each of its seats.
EpisodeSamples = tuple[EpisodeSummary, list[_ShelvedSample]]


@dataclass(frozen=True)
class _LoggedSeat:
    summary: EpisodeSummary
    entrant: str
    role: str
    model: str | None
    shelved: _ShelvedSample

    @property
    def sample(self) -> log.EvalSample:
        return self.shelved.outline


def read_samples(shelf: IO[bytes], game: AnyGame, bundle: Bundle, result: Result) -> EpisodeSamples:
    """`shelf` is a private temporary file, since a sample's name is not known until every bundle has been read."""
    if len(bundle.events) > _LONG_EPISODE:
        gc.collect()
    samples = []
    for seat in result.seats:
        whole = _sample(game, SeatTrajectory(bundle, result, seat))
        outline = whole.model_copy(update={"input": "", "messages": [], "events": [], "output": model.ModelOutput()})
        offset = shelf.tell()
        pickle.dump(whole, shelf)
        samples.append(_ShelvedSample(outline, shelf, offset, shelf.tell() - offset))
    return summarise(game, bundle, result), samples


def write_logs(episodes: Sequence[EpisodeSamples], destination: Destination) -> list[str]:
    """Returns notes. Inspect expects one model in a log, so a folder gets a log for each entrant."""
    samples, notes = {summary.head: own for summary, own in episodes}, []
    sets = group_by((summary for summary, _ in episodes), lambda summary: summary.game_version)
    for (game, _), summaries in sorted(sets.items()):
        pool = pooled(summaries)
        logs, epochs = defaultdict(list), Counter[str]()
        for summary, task, names in pool.episodes:
            for name, pin, shelved in zip(names, summary.manifest.seats, samples[summary.head], strict=True):
                each = shelved.outline
                each.id = f"{task} {pin.role} {name}"
                epochs[each.id] += 1
                each.epoch = epochs[each.id]
                entry = _LoggedSeat(summary, name, pin.role, pin.entrant.model, shelved)
                logs["" if destination.single else name].append(entry)
        for name, entries in sorted(logs.items()):
            anyio.run(_write, entries, destination.file(f"{game}-{name}", ".eval"))
        notes += pool.notes
    return notes


async def _write(entries: Sequence[_LoggedSeat], path: Path) -> None:
    """As Inspect's public writer does, except that it would hold every sample until the end."""
    header, recorder = _header(entries), EvalRecorder(str(path.parent))
    await recorder.log_init(header.eval, str(path), clean=True)
    await recorder.log_start(header.eval, header.plan)
    for entry in entries:
        await recorder.log_sample(header.eval, log.condense_sample(entry.shelved.whole()), write_through=True)
        if entry.shelved.size > _LARGE_SAMPLE:
            gc.collect()
    await recorder.log_finish(header.eval, header.status, header.stats, header.results, None, header_only=True)


def _header(entries: Sequence[_LoggedSeat]) -> log.EvalLog:
    manifest, samples = entries[0].summary.manifest, [entry.sample for entry in entries]
    models, names = {entry.model for entry in entries}, sorted({entry.entrant for entry in entries})
    ids = sorted({str(each.id) for each in samples})
    started = min(each.started_at or "" for each in samples)
    spec = log.EvalSpec(
        created=started,
        task=f"tiltyard/{manifest.game}",
        task_version=manifest.rules_version,
        solver=", ".join(names),
        dataset=log.EvalDataset(name=manifest.game, samples=len(ids), sample_ids=ids),
        model=(models.pop() if len(models) == 1 else None) or NO_MODEL,
        config=log.EvalConfig(epochs=max(each.epoch for each in samples)),
        packages={"tiltyard": manifest.tiltyard},
        metadata={"estimated_calls": sum(each.metadata["estimated_calls"] for each in samples)},
    )
    stats = log.EvalStats(started_at=started, completed_at=max(each.completed_at or "" for each in samples))
    for name, usage in (item for each in samples for item in each.model_usage.items()):
        stats.model_usage[name] = stats.model_usage[name] + usage if name in stats.model_usage else usage
    results = log.EvalResults(
        total_samples=len(samples),
        completed_samples=sum(each.error is None for each in samples),
        scores=_scores(entries),
    )
    return log.EvalLog(status="success", eval=spec, results=results, stats=stats)


def _scores(entries: Sequence[_LoggedSeat]) -> list[log.EvalScore]:
    """Each entrant's mean in each role, with each task counted once."""
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        if entry.sample.scores:
            name = entry.entrant if entry.summary.rounds else f"{entry.entrant} as {entry.role}"
            found[name][entry.summary.manifest.task.digest].append(entry.sample.scores["score"].as_float())
    return [
        log.EvalScore(
            name="score" if len(found) == 1 else name,
            scorer="score",
            scored_samples=sum(map(len, by_task.values())),
            metrics={"mean": log.EvalMetric(name="mean", value=fmean(map(fmean, by_task.values())))},
        )
        for name, by_task in sorted(found.items())
    ]


def _sample(game: AnyGame, trajectory: SeatTrajectory) -> log.EvalSample:
    """One seat of one episode."""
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
