"""Finds the rules that a record matches, without trying each rule.

A rule is a boolean expression over tests of single fields. All the patterns for one field run as one RE2 automaton, in
time linear in the text, and only the rules that mention a test that passed are then evaluated.
"""

import collections
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import re2

CACHED_VALUES, PATTERNS_IN_A_SET = 4096, 1000


@dataclass(frozen=True)
class FieldPattern:
    key: str
    pattern: str


@dataclass(frozen=True)
class FieldTest:
    """What a pattern cannot say, such as a comparison of numbers."""

    key: str
    passes: Callable[[str], bool]


@dataclass(frozen=True)
class RecordTest:
    passes: Callable[[Mapping[str, Any]], bool]


@dataclass(frozen=True)
class Junction:
    """True if `every` one of its parts is, or else if any is."""

    every: bool
    parts: tuple["Expression", ...]


@dataclass(frozen=True)
class Negation:
    part: "Expression"


Leaf = FieldPattern | FieldTest | RecordTest
Expression = bool | Leaf | Junction | Negation
Passed = frozenset[int]


def join(parts: Iterable[Expression], *, every: bool) -> Expression:
    """Constants are folded, so a rule that can never match comes out as False."""
    kept = [part for part in parts if part is not every]
    if any(isinstance(part, bool) for part in kept):
        return not every
    return Junction(every, tuple(kept)) if len(kept) > 1 else kept[0] if kept else every


def negate(part: Expression) -> Expression:
    return not part if isinstance(part, bool) else Negation(part)


def quiet_options() -> Any:
    """Otherwise RE2 writes its errors to the terminal as well as raising them."""
    options = re2.Options()
    options.log_errors = False
    return options


def _pattern_sets(patterns: Sequence[tuple[int, str]]) -> Iterator[tuple[Any, list[int]]]:
    """Halves the patterns until each set fits in RE2's memory."""
    options = quiet_options()
    options.max_mem = 32 << 20
    if len(patterns) <= PATTERNS_IN_A_SET:
        together = re2.Set.SearchSet(options)
        for _, pattern in patterns:
            together.Add(pattern)
        try:
            together.Compile()
            yield together, [number for number, _ in patterns]
            return
        except re2.error:
            if len(patterns) == 1:
                raise
    yield from _pattern_sets(patterns[: len(patterns) // 2])
    yield from _pattern_sets(patterns[len(patterns) // 2 :])


def _field_reader(leaves: Sequence[tuple[int, FieldPattern | FieldTest]]) -> Callable[[Any], list[int]]:
    """A function from a field's value to the numbers of the tests that it passes."""
    patterns = [(number, leaf.pattern) for number, leaf in leaves if isinstance(leaf, FieldPattern)]
    sets = list(_pattern_sets(patterns)) if patterns else []
    tests = [(number, leaf.passes) for number, leaf in leaves if isinstance(leaf, FieldTest)]

    @functools.lru_cache(CACHED_VALUES)
    def read(value: Any) -> list[int]:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        passed = [numbers[index] for together, numbers in sets for index in together.Match(text) or ()]
        return passed + [number for number, passes in tests if passes(text)] if tests else passed

    return read


class RuleMatcher:
    """It keeps nothing of the records but caches, so episodes can share one."""

    def __init__(self, expressions: Sequence[Expression]) -> None:
        self._numbers: dict[Leaf, int] = {}
        self._mentioned_by: dict[int, set[int]] = collections.defaultdict(set)
        self._rules = [self._compile(expression, index) for index, expression in enumerate(expressions)]
        self._true_by_default = {index for index, rule in enumerate(self._rules) if rule(frozenset())}
        by_key = collections.defaultdict(list)
        for leaf, number in self._numbers.items():
            if not isinstance(leaf, RecordTest):
                by_key[leaf.key].append((number, leaf))
        self._readers = [(key, _field_reader(leaves)) for key, leaves in by_key.items()]
        self._record_tests = [(n, leaf.passes) for leaf, n in self._numbers.items() if isinstance(leaf, RecordTest)]
        self._decide = functools.lru_cache(CACHED_VALUES)(self._evaluate)

    def match(self, record: Mapping[str, Any]) -> list[int]:
        """The indices of the expressions that hold, in order."""
        passed = [number for number, passes in self._record_tests if passes(record)]
        for key, read in self._readers:
            if key in record:
                passed += read(record[key])
        return self._decide(frozenset(passed))

    def _evaluate(self, passed: Passed) -> list[int]:
        candidates = self._true_by_default.union(*(self._mentioned_by[number] for number in passed))
        return sorted(index for index in candidates if self._rules[index](passed))

    def _number(self, leaf: Leaf, rule: int) -> int:
        number = self._numbers.setdefault(leaf, len(self._numbers))
        self._mentioned_by[number].add(rule)
        return number

    def _compile(self, expression: Expression, rule: int) -> Callable[[Passed], bool]:
        if isinstance(expression, bool):
            return lambda _: expression
        if isinstance(expression, Negation):
            inner = self._compile(expression.part, rule)
            return lambda passed: not inner(passed)
        junction = expression if isinstance(expression, Junction) else Junction(True, (expression,))
        leaves = frozenset(self._number(part, rule) for part in junction.parts if isinstance(part, Leaf))
        rest = [self._compile(part, rule) for part in junction.parts if not isinstance(part, Leaf)]
        if not rest:
            return leaves.issubset if junction.every else lambda passed: not leaves.isdisjoint(passed)
        if junction.every:
            return lambda passed: leaves <= passed and all(part(passed) for part in rest)
        return lambda passed: not leaves.isdisjoint(passed) or any(part(passed) for part in rest)
