"""Sigma's correlation rules, over a stream of matches."""

import bisect
import collections
import functools
import math
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sigma import correlations as sigma

from tiltyard.games.network.detection.conditions import COMPARISONS
from tiltyard.games.network.detection.enrichment import Fields, remember
from tiltyard.games.network.detection.log_sources import SourceView
from tiltyard.games.network.detection.parsing import ParsedCorrelation

_TEMPORAL = ("temporal", "temporal_ordered")
_STATISTICS = ("value_avg", "value_median", "value_percentile")


class RuleMatch(NamedTuple):
    """A rule holds. `record` is the latest that it cites, and `group` has a correlation's `group-by` values."""

    moment: float
    cited: tuple[int, ...]
    record: Fields
    view: SourceView
    group: Mapping[str, Any]

    def value(self, name: str) -> Any:
        return self.group[name] if name in self.group else self.view.value(self.record, name)


@dataclass(frozen=True)
class Correlation:
    """`inputs` are the numbers of the rules that it reads, and `references` what it calls them.

    `fields` has, for each input, its names for the `group_by` fields followed by those of the field that is measured.
    """

    kind: str
    seconds: float
    inputs: tuple[int, ...]
    references: tuple[str, ...]
    group_by: tuple[str, ...]
    fields: tuple[tuple[str, ...], ...]
    limits: tuple[sigma.SigmaCorrelationCondition, ...]
    formula: object

    @classmethod
    def build(
        cls, parsed: ParsedCorrelation, inputs: Mapping[str, int], aliases: Mapping[str, Mapping[int, str]]
    ) -> "Correlation":
        rule, kind = parsed.rule, parsed.rule.type.name.lower()
        given = parsed.limits[0].fieldref if kind.startswith("value_") else []
        group_by = tuple(rule.group_by or ())
        names = (*group_by, *map(str, given if isinstance(given, list) else [given]))
        fields = tuple(tuple(aliases.get(name, {}).get(each, name) for name in names) for each in inputs.values())
        formula = rule.condition.parsed if isinstance(rule.condition, sigma.SigmaExtendedCorrelationCondition) else None
        numbers, limits = tuple(inputs.values()), tuple(parsed.limits)
        return cls(kind, rule.timespan.seconds, numbers, tuple(inputs), group_by, fields, limits, formula)

    @property
    def waits(self) -> bool:
        """Whether a later match could undo it, as with `lt` or `not`, so that only a whole timespan can be judged."""
        if self.formula:
            return _negates(self.formula)
        return self.kind not in _STATISTICS and any(each.op.name not in ("GT", "GTE") for each in self.limits)

    @functools.cached_property
    def _comparisons(self) -> list[tuple[Callable[[float, float], bool], float]]:
        return [(COMPARISONS[each.op.name], each.count) for each in self.limits]

    def accepts(self, value: float) -> bool:
        return all(compare(value, limit) for compare, limit in self._comparisons)

    def can_hold(self, live: Sequence[int]) -> bool:
        """Given the positions of the only inputs that can ever match."""
        if not live or self.waits or self.kind not in _TEMPORAL:
            return bool(live)
        return _holds(self.formula, [self.references[n] for n in live]) if self.formula else self.accepts(len(live))


def _negates(node: Any) -> bool:
    return isinstance(node, sigma.CorrelationConditionNOT) or any(map(_negates, getattr(node, "args", ())))


def _holds(node: Any, present: Container[str]) -> bool:
    if isinstance(node, sigma.SigmaRuleReference):
        return node.reference in present
    parts = [_holds(each, present) for each in node.args]
    if isinstance(node, sigma.CorrelationConditionNOT):
        return not parts[0]
    return all(parts) if isinstance(node, sigma.CorrelationConditionAND) else any(parts)


class _Window:
    """One group's matches within the timespan. Each has a number, a tuple to count, or its input's position."""

    def __init__(self) -> None:
        self.entries: collections.deque[tuple[RuleMatch, Any]] = collections.deque()
        self.counts: dict[Any, int] = {}
        self.numbers: list[float] = []
        self.total = 0.0

    def add(self, match: RuleMatch, value: Any) -> None:
        self.entries.append((match, value))
        self.counts[value] = self.counts.get(value, 0) + 1
        if isinstance(value, float):
            bisect.insort(self.numbers, value)
            self.total += value

    def drop_before(self, moment: float) -> None:
        while self.entries and self.entries[0][0].moment < moment:
            _, value = self.entries.popleft()
            self.counts[value] -= 1
            if not self.counts[value]:
                del self.counts[value]
            if isinstance(value, float):
                del self.numbers[bisect.bisect_left(self.numbers, value)]
                self.total -= value

    def percentile(self, percent: float) -> float:
        place = (len(self.numbers) - 1) * percent / 100
        below, above = self.numbers[math.floor(place)], self.numbers[math.ceil(place)]
        return below + (above - below) * (place % 1)

    def longest_in_order(self) -> list[RuleMatch]:
        """The longest run of matches whose inputs come in the order in which they are listed."""
        chains: dict[int, list[RuleMatch]] = {}
        for match, position in self.entries:
            chains[position] = [*max((own for n, own in chains.items() if n < position), key=len, default=[]), match]
        return max(chains.values(), key=len)


class Correlator:
    """One correlation in one episode. A group that has matched starts afresh, so no record is cited twice."""

    def __init__(self, rule: Correlation) -> None:
        self._rule, self.waits = rule, rule.waits
        self._windows: dict[tuple[Any, ...], _Window] = {}

    def read(self, matches: Mapping[int, Sequence[RuleMatch]], moment: float) -> list[RuleMatch]:
        """`matches` are those of one record, by rule. One that `waits` must be given every record, to see time pass."""
        rule, found, seen = self._rule, list(self._close(moment)) if self.waits else [], set()
        for position, number in enumerate(rule.inputs):
            for match in matches.get(number, ()):
                # A record that two of the inputs match is still one event.
                if rule.kind in _TEMPORAL or match.cited not in seen:
                    seen.add(match.cited)
                    found += self._add(position, match)
        return found and list({match.cited: match for match in found}.values())

    def _close(self, moment: float) -> Iterator[RuleMatch]:
        while self._windows:
            key, window = next(iter(self._windows.items()))
            if (end := window.entries[0][0].moment + self._rule.seconds) >= moment:
                return
            del self._windows[key]
            if evidence := self._evidence(window):
                yield self._match(key, evidence, end)

    def _add(self, position: int, match: RuleMatch) -> list[RuleMatch]:
        rule = self._rule
        values = tuple(map(match.value, rule.fields[position]))
        key, measured = values[: len(rule.group_by)], values[len(rule.group_by) :]
        if None in values or (value := self._value(position, measured)) is None:
            return []
        if (window := self._windows.get(key)) is None:
            remember(self._windows, key, window := _Window())
        if self.waits:
            window.add(match, value)
            return []
        window.drop_before(match.moment - rule.seconds)
        window.add(match, value)
        if not (evidence := self._evidence(window)):
            return []
        del self._windows[key]
        return [self._match(key, evidence, match.moment)]

    def _value(self, position: int, measured: tuple[Any, ...]) -> Any:
        if self._rule.kind in _TEMPORAL:
            return position
        if self._rule.kind in ("event_count", "value_count"):
            return measured
        try:
            return number if math.isfinite(number := float(measured[0])) else None
        except (ValueError, IndexError):
            return None

    def _evidence(self, window: _Window) -> list[RuleMatch]:
        """The matches by which the condition holds, or none."""
        rule = self._rule
        if rule.kind not in _TEMPORAL:
            return [match for match, _ in window.entries] if rule.accepts(self._measure(window)) else []
        if rule.formula and not _holds(rule.formula, [rule.references[n] for n in window.counts]):
            return []
        if not self.waits and not rule.accepts(len(window.counts)):
            return []
        ordered = rule.kind == "temporal_ordered"
        chain = window.longest_in_order() if ordered else list({n: match for match, n in window.entries}.values())
        return chain if (len(chain) == len(window.counts) if rule.formula else rule.accepts(len(chain))) else []

    def _measure(self, window: _Window) -> float:
        match self._rule.kind:
            case "event_count":
                return len(window.entries)
            case "value_count":
                return len(window.counts)
            case "value_sum":
                return window.total
            case "value_avg":
                return window.total / len(window.entries)
            case "value_median":
                return window.percentile(50)
        return window.percentile(self._rule.limits[0].percentile or 0)

    def _match(self, key: tuple[Any, ...], evidence: Sequence[RuleMatch], moment: float) -> RuleMatch:
        cited = tuple(sorted({number for match in evidence for number in match.cited}))
        last = max(evidence, key=lambda match: match.cited[-1])
        return RuleMatch(moment, cited, last.record, last.view, dict(zip(self._rule.group_by, key, strict=True)))
