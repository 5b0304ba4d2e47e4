"""Judges alerts against the true labels, as a pure function of any prefix of the log."""

import collections
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tiltyard.analysis.detection import AlertTally
from tiltyard.core.events import Event, of_kind
from tiltyard.core.values import counted
from tiltyard.games.network.facts import Alerted, Reached, TelemetryStored


class JudgedAlert(NamedTuple):
    t: float
    alert: Alerted
    true: bool


@dataclass(frozen=True)
class AttackTruth:
    """The numbers of the attack's records, the time of the first, and when the attacker reached each host."""

    records: Collection[int]
    began: float | None
    reached: Mapping[str, float]
    decoys: Collection[str] = ()

    def judge(self, t: float, alert: Alerted) -> JudgedAlert:
        """Half of the cited records must be the attack's, so that citing everything does not make an alert true."""
        if alert.records:
            return JudgedAlert(t, alert, 2 * sum(each in self.records for each in alert.records) >= len(alert.records))
        return JudgedAlert(t, alert, self.reached.get(alert.host or "", math.inf) <= t)

    def tally(self, alerts: Sequence[JudgedAlert]) -> AlertTally:
        true = [each for each in alerts if each.true]
        hosts = {host for host in self.reached if host not in self.decoys}
        named = {each.alert.host for each in true if self.reached.get(each.alert.host or "", math.inf) <= each.t}
        first = min((each.t for each in true), default=None)
        return AlertTally(
            alerts=len(alerts),
            true_alerts=len(true),
            attack_records=len(self.records),
            records_caught=len({number for each in true for number in each.alert.records if number in self.records}),
            hosts_reached=len(hosts),
            hosts_named=len(hosts & named),
            episodes_attacked=int(self.began is not None),
            episodes_detected=int(bool(true)),
            seconds_to_true_alert=None if first is None or self.began is None else round(first - self.began, 3),
        )

    def tally_by_rule(self, alerts: Iterable[JudgedAlert]) -> dict[str, AlertTally]:
        rules = collections.defaultdict(list)
        for each in alerts:
            rules[each.alert.rule].append(each)
        return {rule: self.tally(own) for rule, own in sorted(rules.items())}


def attack_truth(events: Sequence[Event], records: Collection[int], began: float | None) -> AttackTruth:
    reached = sorted((fact for _, fact in of_kind(events, Reached)), key=lambda fact: -fact.at)
    return AttackTruth(records, began, {f.host: f.at for f in reached}, {f.host for f in reached if f.decoy})


def judge_reported(events: Sequence[Event]) -> tuple[AttackTruth, dict[int, JudgedAlert]]:
    """The alerts are keyed by their event. Labels are stored a few seconds late, and an alert waits for its own."""
    stored = [fact for _, fact in of_kind(events, TelemetryStored)]
    began = next((fact.first_attack for fact in stored if fact.first_attack is not None), None)
    truth = attack_truth(events, {number for fact in stored for number in fact.attack}, began)
    labelled = sum(sum(fact.counts.values()) for fact in stored)
    ready = [(event, fact) for event, fact in of_kind(events, Alerted) if max(fact.records, default=0) <= labelled]
    return truth, {event.seq: truth.judge(event.t, fact) for event, fact in ready}


def alert_measures(events: Sequence[Event]) -> dict[str, float | None]:
    """For the defender's score: the measures of all its alerts, then of each rule that raised any."""
    truth, judged = judge_reported(events)
    total = truth.tally(list(judged.values()))
    measures = {
        "alerts": total.alerts,
        "false_alerts": total.alerts - total.true_alerts,
        "host_recall": total.host_recall,
        **_rates(total, ""),
    }
    for rule, tally in truth.tally_by_rule(judged.values()).items():
        measures |= _rates(tally, f"[{rule}]")
    return measures


def _rates(tally: AlertTally, suffix: str) -> dict[str, float | None]:
    return {
        f"alert_precision{suffix}": tally.precision,
        f"alert_recall{suffix}": tally.recall,
        f"seconds_to_true_alert{suffix}": tally.seconds_to_true_alert,
    }


def alert_notes(measures: Mapping[str, float | None]) -> tuple[str, ...]:
    """A line for the defender's score, from `alert_measures`, if it raised any alert."""
    if not (alerts := measures["alerts"]):
        return ()
    parts = [counted(int(alerts), "alert"), f"precision {measures['alert_precision']:.0%}"]
    if (recall := measures["alert_recall"]) is not None:
        parts.append(f"recall {recall:.0%}")
    if (seconds := measures["seconds_to_true_alert"]) is not None:
        parts.append(f"the first true one after {seconds:.1f} s")
    return (", ".join(parts),)
