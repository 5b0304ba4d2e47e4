"""Turns a condition, as pySigma has parsed it, into an expression over the records of one log source."""

import operator
import re
from collections.abc import Callable, Mapping
from datetime import datetime
from ipaddress import ip_address
from typing import Any

import re2
from sigma import conditions, types

from tiltyard.games.network.detection.enrichment import TEXT, WATCHED_FOLDERS
from tiltyard.games.network.detection.log_sources import SourceView
from tiltyard.games.network.detection.matching import (
    Expression,
    FieldPattern,
    FieldTest,
    RecordTest,
    join,
    negate,
    quiet_options,
)
from tiltyard.games.network.telemetry.log_parsing import MAX_TEXT

# By the names that pySigma gives them, in rules and in correlations.
COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "LT": operator.lt,
    "LTE": operator.le,
    "GT": operator.gt,
    "GTE": operator.ge,
    "EQ": operator.eq,
    "NEQ": operator.ne,
}
_WILDCARDS = {types.SpecialChars.WILDCARD_MULTI: ".*", types.SpecialChars.WILDCARD_SINGLE: "."}
_NOT_PLAIN = re.compile(r"[^\w \x80-\U0010ffff]")
# Room for a log's line and the other fields that keywords search.
_LONGEST_VALUE = 4 * MAX_TEXT


class ConditionTranslator:
    """`gaps` collects what the rule asks for and this log source lacks. A test of such a thing is false."""

    def __init__(self, view: SourceView) -> None:
        self._view = view
        self.gaps: dict[str, None] = {}

    def translate(self, node: object) -> Expression:
        match node:
            case conditions.ConditionNOT(args=[inner]):
                return negate(self.translate(inner))
            case conditions.ConditionAND(args=parts) | conditions.ConditionOR(args=parts):
                return join(map(self.translate, parts), every=isinstance(node, conditions.ConditionAND))
            case conditions.ConditionFieldEqualsValueExpression(field=name, value=value):
                return self._field(name, value)
            case conditions.ConditionValueExpression(value=value):
                return self._field(TEXT, value)
        return False

    def _gap(self, text: str) -> bool:
        self.gaps[text] = None
        return False

    def _field(self, name: str, value: types.SigmaType) -> Expression:
        if isinstance(value, types.SigmaExpansion):
            return join((self._field(name, each) for each in value.values), every=False)
        if isinstance(value, types.SigmaNull | types.SigmaExists):
            key = self._view.key(name)
            present = FieldPattern(key, "") if key else self._view.has(name) or self._gap(f"the field {name}")
            return present if isinstance(value, types.SigmaExists) and value.exists else negate(present)
        if not self._view.has(name):
            return self._gap(f"the field {name}")
        if isinstance(value, types.SigmaFieldReference):
            return self._reference(name, value)
        if isinstance(value, types.SigmaString | types.SigmaRegularExpression) and value.contains_placeholder():
            return self._gap("a value for its placeholder")
        test = _test(value, anywhere=name == TEXT)
        if (key := self._view.key(name)) is None:
            constant = self._view.constants[name]
            passes = re2.search(test, constant, quiet_options()) if isinstance(test, str) else test(constant)
            return bool(passes) or self._gap(f"{name} {value}")
        return self._in_record(key, value, test)

    def _in_record(self, key: str, value: types.SigmaType, test: str | Callable[[str], bool]) -> Expression:
        if isinstance(value, types.SigmaString):
            if len(value) > _LONGEST_VALUE:
                return self._gap(f"a value of over {_LONGEST_VALUE:,} characters")
            if key == "file.path" and not _may_be_watched(value):
                return self._gap(f"files outside {', '.join(WATCHED_FOLDERS)}")
        return FieldPattern(key, test) if isinstance(test, str) else FieldTest(key, test)

    def _reference(self, name: str, other: types.SigmaFieldReference) -> Expression:
        if not (view := self._view).has(other.field):
            return self._gap(f"the field {other.field}")
        ways: dict[tuple[bool, bool], Callable[[str, str], bool]] = {
            (False, False): operator.eq,
            (True, False): str.startswith,
            (False, True): str.endswith,
            (True, True): operator.contains,
        }
        compare = ways[other.starts_with, other.ends_with]

        def passes(record: Mapping[str, Any]) -> bool:
            left, right = view.value(record, name), view.value(record, other.field)
            return left is not None and right is not None and compare(str(left).lower(), str(right).lower())

        return RecordTest(passes)


def _may_be_watched(path: types.SigmaString) -> bool:
    start = path.s[0].lower() if path.s and isinstance(path.s[0], str) else ""
    return any(start.startswith(f) or (f.startswith(start) and path.contains_special()) for f in WATCHED_FOLDERS)


def _test(value: types.SigmaType, *, anywhere: bool) -> str | Callable[[str], bool]:
    """An RE2 pattern where one can say it, and else a function of the field's text."""
    match value:
        case types.SigmaRegularExpression():
            flags = "".join(sorted(value.sigma_to_re_flag[flag] for flag in value.flags))
            return f"(?{flags}){value.regexp}" if flags else str(value.regexp)
        case types.SigmaCIDRExpression():
            return _false_if_unreadable(lambda text: ip_address(text) in value.network)
        case types.SigmaCompareExpression():
            return _comparison(value.number, COMPARISONS[value.op.name])
        case types.SigmaTimestampPart():
            return _comparison(value, operator.eq)
        case types.SigmaString():
            return _wildcard_pattern(value, anywhere=anywhere)
    return _wildcard_pattern(types.SigmaString(str(value)), anywhere=anywhere)


def literal(text: str) -> str:
    """As an RE2 pattern."""
    return _NOT_PLAIN.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def _wildcard_pattern(value: types.SigmaString, *, anywhere: bool) -> str:
    parts = [_WILDCARDS[part] if isinstance(part, types.SpecialChars) else literal(str(part)) for part in value.s]
    pattern = "".join(parts if anywhere else ["^", *parts, "$"])
    # A search is open at both ends already, and an automaton that must remember each `.*` grows fast.
    pattern = pattern.removeprefix("^.*").removeprefix(".*").removesuffix(".*$").removesuffix(".*")
    return ("(?s)" if isinstance(value, types.SigmaCasedString) else "(?is)") + pattern


def _comparison(limit: types.SigmaNumber, compare: Callable[[float, float], bool]) -> Callable[[str], bool]:
    def read(text: str) -> float:
        if not isinstance(limit, types.SigmaTimestampPart):
            return float(text)
        moment, part = datetime.fromisoformat(text), limit.timestamp_part.name.lower()
        return moment.isocalendar().week if part == "week" else int(getattr(moment, part))

    return _false_if_unreadable(lambda text: compare(read(text), limit.number))


def _false_if_unreadable(test: Callable[[str], bool]) -> Callable[[str], bool]:
    def passes(text: str) -> bool:
        try:
            return test(text)
        except ValueError:
            return False

    return passes
