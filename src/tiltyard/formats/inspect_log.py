"""Inspect's `.eval` logs, built from Inspect's own types and written by its own writer."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from inspect_ai import log

from tiltyard.analysis.episode_summary import EpisodeSummary
from tiltyard.core.episode import Result
from tiltyard.core.game import AnyGame
from tiltyard.formats.destination import Destination
from tiltyard.formats.inspect_sample import sample
from tiltyard.formats.steps import SeatTrajectory
from tiltyard.results.pooling import pooled
from tiltyard.results.summaries import summarise
from tiltyard.store.reader import Bundle

NO_MODEL = "none/none"


@dataclass(frozen=True)
class EpisodeSamples:
    """A sample for each seat."""

    summary: EpisodeSummary
    samples: tuple[log.EvalSample, ...]


@dataclass(frozen=True)
class _LoggedSeat:
    summary: EpisodeSummary
    entrant: str
    role: str
    model: str | None
    sample: log.EvalSample


def read_samples(game: AnyGame, bundle: Bundle, result: Result) -> EpisodeSamples:
    samples = tuple(sample(game, SeatTrajectory(bundle, result, seat)) for seat in result.seats)
    return EpisodeSamples(summarise(game, bundle, result), samples)


def write_logs(episodes: Sequence[EpisodeSamples], destination: Destination) -> list[str]:
    """Returns notes. Inspect expects one model in a log, so a folder gets a log for each entrant."""
    sets, notes = defaultdict(list), []
    for episode in episodes:
        sets[episode.summary.manifest.game, episode.summary.manifest.rules_version].append(episode)
    for (game, _), own in sorted(sets.items()):
        samples, pool = {each.summary.head: each.samples for each in own}, pooled([each.summary for each in own])
        logs, epochs = defaultdict(list), Counter[str]()
        for summary, task, names in pool.episodes:
            for name, pin, each in zip(names, summary.manifest.seats, samples[summary.head], strict=True):
                each.id = f"{task} {pin.role} {name}"
                epochs[each.id] += 1
                each.epoch = epochs[each.id]
                logs["" if destination.single else name].append(
                    _LoggedSeat(summary, name, pin.role, pin.entrant.model, each)
                )
        for name, entries in sorted(logs.items()):
            log.write_eval_log(_log(entries), destination.file(f"{game}-{name}", ".eval"), format="eval")
        notes += pool.notes
    return notes


def _log(entries: Sequence[_LoggedSeat]) -> log.EvalLog:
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
    for model, usage in (item for each in samples for item in each.model_usage.items()):
        stats.model_usage[model] = stats.model_usage[model] + usage if model in stats.model_usage else usage
    results = log.EvalResults(
        total_samples=len(samples),
        completed_samples=sum(each.error is None for each in samples),
        scores=_scores(entries),
    )
    return log.EvalLog(status="success", eval=spec, results=results, stats=stats, samples=samples)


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
