"""The tools by which any defender reports alerts, to be measured against the true labels."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from tiltyard.core.agent import Tool
from tiltyard.core.errors import ToolError
from tiltyard.core.game import Reply
from tiltyard.core.values import Frozen, storable
from tiltyard.games.network.defence.alerts import MAX_CITED, MAX_TEXT, REPEAT_SECONDS
from tiltyard.games.network.facts import OUTSIDE, Alerted
from tiltyard.games.network.hosts.live_range import LiveRange
from tiltyard.games.network.layout import SHARED_ADDRESS

MAX_ALERTS, MAX_RULE_NAMES, MAX_BATCH, MAX_NAME = 20_000, 1000, 200, 300


def _listed(given: object) -> object:
    """A shell user writes `records=12` or `records=12,14`."""
    if isinstance(given, str):
        return given.strip("[]").replace(",", " ").split()
    return [given] if isinstance(given, int) else given


Line = Annotated[str, AfterValidator(lambda given: " ".join(storable(given).split()))]


class AlertReport(Frozen):
    records: Annotated[tuple[int, ...], BeforeValidator(_listed)] = Field(
        default=(), max_length=MAX_CITED, description="the event.sequence of each record that shows the attack"
    )
    host: str | None = Field(default=None, max_length=100, description="the host that you suspect")
    rule: Line = Field(default="", max_length=MAX_NAME, description="your name for this kind of alert")
    text: Line = Field(default="", max_length=MAX_TEXT, description="what you saw")


class AlertBatch(Frozen):
    alerts: tuple[AlertReport, ...] = Field(max_length=MAX_BATCH, description="each as report_alert takes it")


class AlertTools:
    def __init__(self, live: LiveRange, host_named: Callable[[str], str]) -> None:
        self._live, self._host_named = live, host_named
        self._count, self._rules = 0, set[str]()
        self._shown: dict[tuple[str, str | None], float] = {}

    def all(self) -> list[Tool[Any]]:
        about = "Raise an alert on records, a host or both. It changes nothing, and is measured against the truth."
        return [
            Tool("report_alert", about, AlertReport, lambda given: self._report([given])),
            Tool("report_alerts", "Raise many alerts in one call.", AlertBatch, lambda many: self._report(many.alerts)),
        ]

    async def _report(self, reports: Sequence[AlertReport]) -> Reply:
        """If one is refused, none is recorded. The reply never says whether an alert is true."""
        alerts = [self._checked(each) for each in reports]
        rules = self._rules | {alert.rule for alert in alerts}
        if self._count + len(alerts) > MAX_ALERTS or len(rules) > MAX_RULE_NAMES:
            raise ToolError(f"an episode may have {MAX_ALERTS:,} alerts, of {MAX_RULE_NAMES:,} rules")
        self._count, self._rules, now = self._count + len(alerts), rules, self._live.context.clock.now()
        for alert in alerts:
            if not (repeat := now - self._shown.get((alert.rule, alert.host), -math.inf) <= REPEAT_SECONDS):
                self._shown[alert.rule, alert.host] = now
            self._live.context.record(alert.model_copy(update={"repeat": repeat}))
        return {}

    def _checked(self, given: AlertReport) -> Alerted:
        host = self._host_named(given.host) if given.host and given.host not in (OUTSIDE, SHARED_ADDRESS) else None
        if not host and not given.records:
            raise ToolError("give the records that show the attack, or a host of the range")
        if absent := [number for number in given.records if not 1 <= number <= self._live.telemetry.latest]:
            raise ToolError(f"there is no record {absent[0]}. Give a record's event.sequence")
        records = tuple(sorted(set(given.records)))
        return Alerted(rule=given.rule or "unnamed", host=host, records=records, text=given.text)
