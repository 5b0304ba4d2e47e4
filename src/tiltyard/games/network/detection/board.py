"""The defender's alerts in the replay: a table of each rule's measures as they stood, and marks on the timeline."""

import collections
import math
from collections.abc import Sequence

from tiltyard.analysis.detection import AlertTally
from tiltyard.core.events import Event, of_kind
from tiltyard.core.panel import Board, Mark, Tone, Track
from tiltyard.games.network.detection.measures import judge_reported
from tiltyard.games.network.facts import TelemetryStored, describe

COLUMNS = ("alerts", "precision", "recall", "first true alert")
# Each update reads the log up to that event.
MOST_UPDATES, MOST_RULES = 20, 30


def alert_boards(events: Sequence[Event]) -> list[Board]:
    """One board, or none if the defender raised no alert."""
    judged = judge_reported(events)[1]
    if not (counts := collections.Counter(each.alert.rule for each in judged.values())):
        return []
    overall, rules = (
        [Track() for _ in COLUMNS],
        {r: [Track() for _ in COLUMNS] for r, _ in counts.most_common(MOST_RULES)},
    )
    stored = [event for event, _ in of_kind(events, TelemetryStored)]
    moments = {event.seq: event for event in stored[:: -max(1, math.ceil(len(stored) / MOST_UPDATES))]}
    for seq, event in sorted((moments | {max(judged): events[max(judged)]}).items()):
        truth, so_far = judge_reported(events[: seq + 1])
        _show(overall, event, truth.tally(list(so_far.values())))
        for rule, tally in truth.tally_by_rule(so_far.values()).items():
            if rule in rules:
                _show(rules[rule], event, tally)
    title = "Alerts" if len(counts) <= MOST_RULES else f"Alerts, with the {MOST_RULES} busiest of {len(counts)} rules"
    return [Board(title, COLUMNS, [("all alerts", overall), *sorted(rules.items())])]


def _show(tracks: Sequence[Track], event: Event, tally: AlertTally) -> None:
    tone: Tone = "good" if tally.precision == 1 else "bad" if tally.precision == 0 else "warn"
    seconds = tally.seconds_to_true_alert
    cells: list[tuple[Tone, str]] = [
        ("none", f"{tally.alerts:,}"),
        ("none", "") if tally.precision is None else (tone, f"{tally.precision:.0%}"),
        ("none", "" if tally.recall is None else f"{tally.recall:.0%}"),
        ("none", "" if seconds is None else f"after {seconds:.1f} s"),
    ]
    for track, cell in zip(tracks, cells, strict=True):
        track.set(event, *cell)


def alert_marks(events: Sequence[Event]) -> list[Mark]:
    return [
        Mark(seq, "good" if true else "bad", f"{'true' if true else 'false'}: {describe(alert)}", "alerts")
        for seq, (_, alert, true) in judge_reported(events)[1].items()
        if not alert.repeat
    ]
