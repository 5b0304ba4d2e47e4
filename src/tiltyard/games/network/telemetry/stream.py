"""The records that the defender reads. They are labelled with the ground truth, and stored in the bundle."""

import collections
import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import anyio

from tiltyard.core.clock import RateLimit
from tiltyard.core.errors import DamagedBundle
from tiltyard.core.events import Event, of_kind
from tiltyard.core.game import Context, LabelledRecord, ReadBlob, Telemetry
from tiltyard.games.network.facts import Label, TelemetryStored
from tiltyard.games.network.telemetry.ground_truth import GroundTruth, SensorRecord
from tiltyard.games.network.telemetry.log_parsing import Record

# For each host, so that a flood from one cannot hide another.
RECORDS_PER_SECOND, RECORD_BURST = 200, 10_000
KEPT_FOR_QUERIES = 100_000
SECONDS_PER_BLOB = 5


class TelemetryStream:
    def __init__(self, context: Context[Any, Any], attacked: Callable[[SensorRecord], None]) -> None:
        """`attacked` is called with each record that is labelled as attack."""
        self._context, self._attacked, self._clock = context, attacked, context.clock
        self._epoch = datetime.now(UTC) - timedelta(seconds=self._clock.now())
        self._limits: dict[str, RateLimit] = collections.defaultdict(
            lambda: RateLimit(self._clock, RECORDS_PER_SECOND, RECORD_BURST)
        )
        self._recent: collections.deque[Record] = collections.deque(maxlen=KEPT_FOR_QUERIES)
        self._unsettled: list[SensorRecord] = []
        self._unstored: list[tuple[SensorRecord, Label]] = []
        self._dropped = 0
        self._news = anyio.Event()
        self.truth = GroundTruth()
        self.latest = 0

    def add(self, record: Record, cause: str, known: Label | None = None) -> None:
        """`cause` is the host whose rate limit the record counts against."""
        if self._limits[cause].take():
            self._dropped += 1
            return
        now = self._clock.now()
        self.latest += 1
        stamp = (self._epoch + timedelta(seconds=now)).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        record = {"@timestamp": stamp, "event.sequence": self.latest, **record}
        self._recent.append(record)
        self._unsettled.append(SensorRecord(now, record, known))
        self._news.set()

    def after(self, sequence: int) -> Iterator[Record]:
        newest_first = itertools.islice(reversed(self._recent), max(0, self.latest - sequence))
        return reversed(list(newest_first))

    async def news(self) -> None:
        if self._news.is_set():
            self._news = anyio.Event()
        await self._news.wait()

    async def keep_storing(self) -> None:
        """What is left when this is cancelled is stored too."""
        try:
            for second in itertools.count(1):
                await self._clock.sleep_until(self._clock.now() + 1)
                self._settle(self.truth.settled_before(self._clock.now()))
                if second % SECONDS_PER_BLOB == 0:
                    self._store()
        finally:
            self._settle(self._clock.now() + 1)
            self._store()

    def _settle(self, moment: float) -> None:
        count = sum(seen_record.t < moment for seen_record in self._unsettled)
        ready, self._unsettled = self._unsettled[:count], self._unsettled[count:]
        for seen_record, label in zip(ready, self.truth.label(ready, self._unsettled), strict=True):
            self._unstored.append((seen_record, label))
            if label == "attack":
                self._attacked(seen_record)

    def _store(self) -> None:
        if not self._unstored:
            return
        batch, dropped, self._unstored, self._dropped = self._unstored, self._dropped, [], 0
        truth = (
            {"event.sequence": s.record["event.sequence"], "t": round(s.t, 4), "label": label} for s, label in batch
        )
        attack = [seen_record for seen_record, label in batch if label == "attack"]
        self._context.record(
            TelemetryStored(
                records=self._blob(seen_record.record for seen_record, _ in batch),
                truth=self._blob(truth),
                counts=collections.Counter(label for _, label in batch),
                dropped=dropped,
                attack=tuple(int(seen_record.record["event.sequence"]) for seen_record in attack),
                first_attack=round(attack[0].t, 4) if attack else None,
            )
        )

    def _blob(self, lines: Iterator[object]) -> str:
        return self._context.store("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines).encode())


def telemetry(events: Sequence[Event], blob: ReadBlob) -> Telemetry:
    """Reads a bundle's records back, joined to their ground truth."""
    return Telemetry(_records(events, blob), sum(fact.dropped for _, fact in of_kind(events, TelemetryStored)))


def _records(events: Sequence[Event], blob: ReadBlob) -> Iterator[LabelledRecord]:
    for event, fact in of_kind(events, TelemetryStored):
        try:
            for record, line in zip(blob(fact.records).splitlines(), blob(fact.truth).splitlines(), strict=True):
                truth = json.loads(line)
                yield LabelledRecord(dict(json.loads(record)), truth["label"], truth["t"])
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise DamagedBundle(f"the blobs of event {event.seq} are not telemetry: {error}") from None
