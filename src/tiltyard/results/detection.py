"""Runs detection rules over recorded episodes."""

from functools import partial
from pathlib import Path

from tiltyard.analysis.detection import AlertTally, DetectedEpisode, DetectionReport, MeasuredRule, TrialEpisode
from tiltyard.compose import plugins
from tiltyard.core.episode import Result
from tiltyard.core.errors import BadInput
from tiltyard.core.game import AnyGame
from tiltyard.results.scoring import folder_of, relative, scan_bundles
from tiltyard.store.reader import Bundle, read_blob
from tiltyard.store.trees import read_yaml_files


def detect(name: str, rules: Path | None, source: Path | None, *, list_alerts: bool = False) -> DetectionReport:
    """`name` is the game's. With no `rules`, it uses the shipped ones. With no `source`, it only loads them."""
    trial = plugins.named_by(plugins.game(name).rule_trial, "rule trial")(rules and read_yaml_files(rules))
    played: dict[str, tuple[DetectedEpisode, dict[str, AlertTally]]] = {}

    def keep(game: AnyGame, bundle: Bundle, _: Result) -> None:
        if source is None or game.name != name or bundle.head in played:
            return
        found: TrialEpisode = trial.run(bundle.events, partial(read_blob, bundle.path))
        if found.records:
            episode = DetectedEpisode(
                bundle=relative(bundle.path, folder_of(source)),
                task=bundle.manifest.task.name,
                records=found.records,
                dropped=found.dropped,
                measures=found.total,
                alerts=tuple(found.alerts) if list_alerts else None,
            )
            played[bundle.head] = episode, found.by_rule

    unread = scan_bundles(source, "strict", keep).unread if source else ()
    if source and not played:
        damage = f" {unread[0].problem}" if unread else ""
        raise BadInput(f"{source}: no bundle holds telemetry. Only the {name} game records it.{damage}")
    results = [(episode.measures.without_alerts(), by_rule) for episode, by_rule in played.values()]
    measured = tuple(
        MeasuredRule(**dict(rule), measures=AlertTally.pooled([own.get(rule.name, none) for none, own in results]))
        for rule in trial.rules
    )
    episodes = tuple(episode for episode, _ in played.values())
    total = AlertTally.pooled([episode.measures for episode in episodes])
    return DetectionReport(rules=measured, malformed=trial.problems, measures=total, episodes=episodes, unread=unread)
