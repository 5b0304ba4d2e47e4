"""A bundle's telemetry, joined to its ground truth."""

import json
from collections.abc import Iterator, Sequence

from tiltyard.core.errors import DamagedBundle
from tiltyard.core.events import Event, of_kind
from tiltyard.core.game import LabelledRecord, ReadBlob, Telemetry
from tiltyard.games.network.facts import TelemetryStored


def telemetry(events: Sequence[Event], blob: ReadBlob) -> Telemetry:
    return Telemetry(_records(events, blob), sum(fact.dropped for _, fact in of_kind(events, TelemetryStored)))


def _records(events: Sequence[Event], blob: ReadBlob) -> Iterator[LabelledRecord]:
    for event, fact in of_kind(events, TelemetryStored):
        try:
            for record, line in zip(blob(fact.records).splitlines(), blob(fact.truth).splitlines(), strict=True):
                truth = json.loads(line)
                yield LabelledRecord(dict(json.loads(record)), truth["label"], truth["t"])
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise DamagedBundle(f"the blobs of event {event.seq} are not telemetry: {error}") from None
