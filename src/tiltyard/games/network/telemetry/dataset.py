"""A bundle's telemetry, joined to its ground truth."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tiltyard.core.errors import DamagedBundle
from tiltyard.core.events import Event
from tiltyard.games.network.facts import Label, TelemetryStored


@dataclass(frozen=True)
class Labelled:
    """`record` has flat Elastic Common Schema names, as the defender saw it. `t` is on the scale of the events' `t`."""

    record: dict[str, Any]
    label: Label
    t: float


def telemetry(events: Sequence[Event], blob: Callable[[str], bytes]) -> Iterator[Labelled]:
    """Every record, in order. `blob` gives the content that a digest names."""
    for event in events:
        if isinstance(fact := event.fact, TelemetryStored):
            try:
                for record, line in zip(blob(fact.records).splitlines(), blob(fact.truth).splitlines(), strict=True):
                    truth = json.loads(line)
                    yield Labelled(dict(json.loads(record)), truth["label"], truth["t"])
            except (ValueError, KeyError, TypeError, RecursionError) as error:
                raise DamagedBundle(f"the blobs of event {event.seq} are not telemetry: {error}") from None
