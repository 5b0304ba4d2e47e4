"""Has pySigma parse one document, within limits, and places its errors on a line."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import re2
from sigma.correlations import SigmaCorrelationCondition, SigmaCorrelationRule
from sigma.exceptions import SigmaError
from sigma.policy import SigmaPolicy
from sigma.policy.regex_engine import RE2RegexEngine
from sigma.rule import SigmaDetection, SigmaDetections, SigmaLogSource

from tiltyard.analysis.detection import LEVELS, Level
from tiltyard.core.errors import unknown
from tiltyard.core.validation import Location
from tiltyard.games.network.detection.conditions import COMPARISONS
from tiltyard.games.network.detection.matching import quiet_options
from tiltyard.games.network.detection.rule_files import RuleDocument

MAX_CONDITION, MAX_BRACKETS, MAX_MODIFIERS = 2000, 8, 5
# A rule's values, once its modifiers have expanded them, times the most that its condition can repeat each.
MAX_TESTS = 50_000
# The size of one regular expression's program. `.{1000}` takes about half of it.
MAX_INSTRUCTIONS = 20_000
# The key that pySigma's message is about.
_CORRELATION_WORDS = {
    "timespan": "timespan",
    "alias": "aliases",
    "group-by": "group-by",
    "generate": "generate",
    "condition": "condition",
    "field reference": "condition",
    "type": "type",
    "reference": "rules",
}


class _BoundedEngine(RE2RegexEngine):
    def compile(self, pattern: str, flags: int = 0) -> Any:
        try:
            compiled = re2.compile(f"(?i){pattern}" if flags & re.IGNORECASE else pattern, quiet_options())
        except re2.error as error:
            cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
            raise re2.error(f"{cause}. Expressions run on RE2, which has no look-around or back-references") from None
        if compiled.programsize > MAX_INSTRUCTIONS:
            raise re2.error("it is too large. Use smaller repeats")
        return compiled


_POLICY = SigmaPolicy(regex_engine=_BoundedEngine())


@dataclass(frozen=True)
class ParsedSearch:
    """A rule's or a filter's log source, and a tree for each of its conditions."""

    source: SigmaLogSource
    trees: list[object]


@dataclass(frozen=True)
class ParsedCorrelation:
    """`limits` are its numeric conditions, all of which must hold."""

    rule: SigmaCorrelationRule
    limits: list[SigmaCorrelationCondition]


@contextlib.contextmanager
def _errors_at(document: RuleDocument, location: Location) -> Iterator[None]:
    try:
        yield
    except SigmaError as error:
        about = (key for word, key in _CORRELATION_WORDS.items() if word in str(error).lower())
        within = itertools.islice(about, int(location == ("correlation",)))
        raise document.malformed((*location, *within), error) from None
    except RecursionError:
        raise document.malformed(location, "it is nested too deeply") from None
    except (TypeError, AttributeError, ValueError, LookupError, OverflowError, re2.error):
        # pySigma lets plain errors out for a value of the wrong type.
        raise document.malformed(location, f'"{location[-1]}" has a value of the wrong kind') from None


def _section(document: RuleDocument, key: str) -> dict[Any, Any]:
    if not isinstance(section := document.data.get(key), dict):
        cause = f'"{key}" must hold keys with values' if key in document.data else f'"{key}" is missing. Add it'
        raise document.malformed((key,), cause)
    return section


def parse_level(document: RuleDocument) -> Level:
    given = str(document.data.get("level") or "medium").lower()
    if given not in LEVELS:
        raise document.malformed(("level",), unknown("level", given, LEVELS))
    return LEVELS[LEVELS.index(given)]


def parse_search(document: RuleDocument, key: str) -> ParsedSearch:
    """`key` is `detection` for a rule, and `filter` for a filter."""
    with _errors_at(document, ("logsource",)):
        source = SigmaLogSource.from_dict(_section(document, "logsource"))
    section = _section(document, key)
    # `timeframe` is left over from Sigma 1.
    others = ("condition", "timeframe", *(["rules"] if key == "filter" else []))
    searches = {str(name): definition for name, definition in section.items() if name not in others}
    given = section.get("condition") or []
    texts = [str(each) for each in (given if isinstance(given, list) else [given])]
    _check_condition(document, (key, "condition"), " ".join(texts))
    items = [item for name, definition in searches.items() for item in _items(definition, (key, name))]
    _check_values(document, key, items, " ".join(texts))
    detections = {}
    for name, definition in searches.items():
        try:
            detections[name] = SigmaDetection.from_definition(definition, policy=_POLICY)
        except (ValueError, TypeError, AttributeError, OverflowError):
            # Parsed again, a field at a time, to find the line.
            for location, part in [*_items(definition, (key, name)), ((key, name), definition)]:
                with _errors_at(document, location):
                    SigmaDetection.from_definition(part, policy=_POLICY)
    with _errors_at(document, (key, "condition") if searches else (key,)):
        parsed = SigmaDetections(detections, texts, policy=_POLICY).parsed_condition
        return ParsedSearch(source, [condition.parsed for condition in parsed])


def _items(definition: Any, location: Location) -> Iterator[tuple[Location, dict[Any, Any]]]:
    """Each field of a search with its values. A keyword is a field with no name."""
    if isinstance(definition, dict):
        yield from (((*location, str(name)), {name: values}) for name, values in definition.items())
    elif isinstance(definition, list):
        for index, each in enumerate(definition):
            yield from _items(each, (*location, index))
    else:
        yield location, {"": definition}


def _check_condition(document: RuleDocument, location: Location, text: str) -> None:
    depths = itertools.accumulate((character == "(") - (character == ")") for character in text)
    if len(text) > MAX_CONDITION or max(depths, default=0) > MAX_BRACKETS:
        limits = f"{MAX_CONDITION:,} characters, and brackets {MAX_BRACKETS} deep"
        raise document.malformed(location, f"a condition may have {limits}")


def _variants(value: object, modifiers: list[str]) -> int:
    """`windash` writes each of up to three dashes in five ways, and `base64offset` has three alignments."""
    dashes = min(3, len(re.findall(r"\B[-/]\b", str(value)))) if "windash" in modifiers else 0
    return int(5**dashes) * (3 if "base64offset" in modifiers else 1)


def _check_values(
    document: RuleDocument, key: str, items: list[tuple[Location, dict[Any, Any]]], condition: str
) -> None:
    words, tests = re.findall(r"[\w*-]+", condition), 0
    selectors = sum("*" in word or word == "them" for word in words)
    for location, item in items:
        ((name, values),) = item.items()
        modifiers = str(name).split("|")[1:]
        if len(modifiers) > MAX_MODIFIERS or len(set(modifiers)) < len(modifiers):
            raise document.malformed(location, f"a field may have {MAX_MODIFIERS} modifiers, each once")
        values = values if isinstance(values, list) else [values]
        if "re" in modifiers and not all(isinstance(value, str) for value in values):
            raise document.malformed(location, "a regular expression must be text. Put it in quotes")
        count = sum(_variants(value, modifiers) for value in values)
        tests += count * max(1, selectors + words.count(str(location[1])))
    if tests > MAX_TESTS:
        raise document.malformed((key,), f"it would make more than {MAX_TESTS:,} tests of each record. Split it")


def parse_correlation(document: RuleDocument) -> ParsedCorrelation:
    """The specification allows a range, such as `gt` with `lte`. pySigma takes one limit, so it gets each in turn."""
    section, ranged = dict(_section(document, "correlation")), []
    if isinstance(condition := section.get("condition"), dict):
        rest = {key: value for key, value in condition.items() if str(key).upper() not in COMPARISONS}
        ranged = [rest | {key: value} for key, value in condition.items() if key not in rest]
        section["condition"] = ranged[0] if ranged else condition
    elif isinstance(condition, str):
        _check_condition(document, ("correlation", "condition"), condition)
    with _errors_at(document, ("correlation",)):
        rule = SigmaCorrelationRule.from_dict({"title": "", "correlation": section})
        limits = [SigmaCorrelationCondition.from_dict(each) for each in ranged]
    if not limits and isinstance(rule.condition, SigmaCorrelationCondition):
        limits = [rule.condition]
    if rule.type.name == "VALUE_PERCENTILE" and not 0 < (limits[0].percentile or 0) <= 100:
        raise document.malformed(("correlation", "condition"), "add a `percentile`, from 1 to 100")
    return ParsedCorrelation(rule, limits)
