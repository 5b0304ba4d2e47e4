"""Runs rules over a recorded episode, as a defender with every sensor would have."""

from collections.abc import Sequence

from tiltyard.analysis.detection import TrialAlert, TrialEpisode
from tiltyard.core.events import Event, of_kind
from tiltyard.core.game import ReadBlob, YamlFiles
from tiltyard.games.network.detection.choosing import shipped_files
from tiltyard.games.network.detection.detector import Detector
from tiltyard.games.network.detection.enrichment import roles_of
from tiltyard.games.network.detection.measures import attack_truth
from tiltyard.games.network.detection.rule_book import load_rules
from tiltyard.games.network.facts import Alerted, Mapped
from tiltyard.games.network.telemetry.stream import telemetry


class SigmaTrial:
    def __init__(self, files: YamlFiles | None) -> None:
        self._book = load_rules(files or shipped_files())
        self.rules, self.problems = self._book.rules, self._book.problems

    def run(self, events: Sequence[Event], blob: ReadBlob) -> TrialEpisode:
        """An alert's time is that of the record which set it off."""
        names, roles = {}, {}
        for _, mapped in of_kind(events, Mapped):
            names = {host.address: host.name for host in mapped.hosts}
            roles = roles_of(mapped.staff, mapped.administrators)
        detector, recorded = Detector(self._book, names, roles), telemetry(events, blob)
        attack: dict[int, float] = {}
        raised, count = [], 0
        for each in recorded.records:
            count += 1
            if each.label == "attack":
                attack[each.record["event.sequence"]] = each.t
            raised += [(each.t, alert) for alert in detector.read(each.record)]
        truth = attack_truth(events, attack, min(attack.values(), default=None))
        judged = [truth.judge(t, Alerted(**alert.report())) for t, alert in raised]
        alerts = [TrialAlert(t=t, true=true, **alert.model_dump(exclude={"repeat"})) for t, alert, true in judged]
        return TrialEpisode(count, recorded.dropped, truth.tally(judged), truth.tally_by_rule(judged), alerts)
