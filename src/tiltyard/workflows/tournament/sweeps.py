"""A season's `sweep`: the rules, briefs and entrants' options that it varies, and each combination of their values."""

import math
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from pydantic import BaseModel, JsonValue

from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.season import MAX_SWEEP_POINTS, sweep_key, sweep_words
from tiltyard.core.validation import Location, validate
from tiltyard.core.values import Frozen
from tiltyard.store.documents import Document
from tiltyard.workflows.tournament.entrant_sources import EntrantSource, changed_source

DEFAULT_BRIEF = "default"
_FORMS = "Sweep rules.NAME, options.NAME, brief or effort."


class _ChosenEntrants(Frozen):
    values: tuple[JsonValue, ...]
    entrants: tuple[str, ...] | str = ()


@dataclass(frozen=True)
class SweepAxis:
    """One swept key. Each of `values` comes with its place in the file. With no `entrants`, it is for all of them."""

    key: str
    place: str
    values: tuple[tuple[JsonValue, str], ...]
    entrants: tuple[str, ...] = ()

    @property
    def rule(self) -> str:
        return self.key.removeprefix("rules.") if self.key.startswith("rules.") else ""

    def changes(self, source: EntrantSource) -> bool:
        """A bot has no brief and no options, and only a model has an effort."""
        if self.rule or not source.entry or (self.entrants and _names(source).isdisjoint(self.entrants)):
            return False
        return self.key != "effort" or source.entry.spec.model is not None


@dataclass(frozen=True)
class SweptValue:
    axis: SweepAxis
    value: JsonValue
    place: str

    @property
    def is_default(self) -> bool:
        """Whether it leaves things as they would be with no sweep."""
        return self.value is None or (self.axis.key == "brief" and self.value == DEFAULT_BRIEF)

    @property
    def recorded(self) -> JsonValue:
        return DEFAULT_BRIEF if self.axis.key == "brief" and self.is_default else _whole(self.value)


def _names(source: EntrantSource) -> set[str]:
    return {source.text, source.entry.name} if source.entry else set()


def _whole(value: JsonValue) -> JsonValue:
    """So that 1 and 1.0 are one value."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def read_axes(given: Mapping[str, JsonValue], at: Location, document: Document) -> list[SweepAxis]:
    """`rules.time: [...]` and `rules: {time: [...]}` say the same."""
    axes: dict[str, SweepAxis] = {}
    for axis in _axes(given, (), at, document):
        if axes.setdefault(axis.key, axis) is not axis:
            raise BadInput(f"{axis.place}: {axis.key} is swept twice. Keep one.")
    return list(axes.values())


def _axes(given: Mapping[str, JsonValue], inside: Location, at: Location, document: Document) -> Iterator[SweepAxis]:
    for name, value in given.items():
        if isinstance(value, dict) and value and "values" not in value:
            yield from _axes(value, (*inside, name), at, document)
        else:
            yield _axis(".".join(map(str, (*inside, name))), value, (*at, *inside, name), document)


def _axis(key: str, given: JsonValue, at: Location, document: Document) -> SweepAxis:
    place, entrants = document.where(at), tuple[str, ...]()
    first, *rest = key.split(".")
    if not (key in ("brief", "effort") or (first in ("rules", "options") and rest and all(rest))):
        raise BadInput(f'{place}: "{key[:80]}" cannot be swept. {_FORMS}')
    if isinstance(given, dict) and given:
        chosen = validate(_ChosenEntrants, given, lambda inside: document.where((*at, *inside)))
        entrants = (chosen.entrants,) if isinstance(chosen.entrants, str) else chosen.entrants
        given, at = list(chosen.values), (*at, "values")
    if not isinstance(given, list) or not given:
        raise BadInput(f"{place}: {key}: expected a list of values, such as [a, b].")
    if entrants and first == "rules":
        raise BadInput(f'{place}: a rule holds for every seat. Remove "entrants".')
    if len(given) > MAX_SWEEP_POINTS:
        raise BadInput(f"{place}: this is {len(given)} values, and the limit is {MAX_SWEEP_POINTS}. Sweep fewer.")
    return SweepAxis(key, place, tuple((it, document.where((*at, n))) for n, it in enumerate(given)), entrants)


def check_used(axis: SweepAxis, sources: Collection[EntrantSource], *, used: bool) -> None:
    """A sweep that changes nothing would pay for the same episodes several times."""
    known = {name for source in sources for name in _names(source)}
    for name in axis.entrants:
        if name not in known and not name.startswith("bot:"):
            raise BadInput(f"{axis.place}: {unknown('entrant', name, known)}")
    if not used:
        needs = "has a model" if axis.key == "effort" else "is not a bot"
        raise BadInput(f"{axis.place}: {axis.key} would change no entrant. It needs one that {needs}.")


def points(axes: Sequence[SweepAxis]) -> list[tuple[SweptValue, ...]]:
    """With no axes there is one point, which changes nothing."""
    if (size := math.prod(len(axis.values) for axis in axes)) > MAX_SWEEP_POINTS:
        raise BadInput(
            f"{axes[-1].place}: this makes {size} combinations, and the limit is {MAX_SWEEP_POINTS}. Sweep fewer."
        )
    return list(product(*([SweptValue(axis, *each) for each in axis.values] for axis in axes)))


def record(point: Sequence[SweptValue], rules: BaseModel, earlier: set[str]) -> dict[str, JsonValue]:
    """The point as a manifest holds it, which is added to `earlier`. A rule is as the game read it: 5m is 300."""
    read = rules.model_dump(mode="json")
    values = {each.axis.key: _whole(read[each.axis.rule]) if each.axis.rule else each.recorded for each in point}
    # Reports go by the words, in which 1 and "1" are one value.
    if (words := sweep_words(values)) in earlier:
        repeated = next(each for each in point if each.value is not each.axis.values[0][0] or each is point[-1])
        raise BadInput(f"{repeated.place}: {words} is listed twice. Keep one.")
    earlier.add(words)
    return values


def apply(point: Sequence[SweptValue], source: EntrantSource, folder: Path) -> EntrantSource:
    """The entrant, as if the point's values were written in it. A brief's path is relative to `folder`."""
    own = [each for each in point if each.axis.changes(source) and not each.is_default]
    if not (own and source.entry):
        return source
    changes: dict[Location, tuple[JsonValue, str]] = {}
    for each in own:
        value = each.value
        if each.axis.key == "brief":
            if not isinstance(value, str) or not os.path.isfile(path := folder / os.path.expanduser(value)):
                raise BadInput(
                    f'{each.place}: there is no brief "{str(value)[:200]}". Give the path of a template, relative to '
                    f"the season, or the word {DEFAULT_BRIEF}."
                )
            value = os.path.relpath(path, source.entry.folder)
        changes[tuple(each.axis.key.split("."))] = value, f"{each.place}: for {source.text}"
    swept = sweep_key({each.axis.key: each.recorded for each in own})
    return replace(changed_source(source, changes), swept=swept)
