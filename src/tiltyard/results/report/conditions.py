"""The conditions that a set of episodes was played under, and how those of two runs differ."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from tiltyard.analysis.findings import Change, PlayedUnder
from tiltyard.analysis.reporter import Reporter, SeatRecord, Seats
from tiltyard.core.episode import Entrant, RuleSet
from tiltyard.core.season import as_words
from tiltyard.core.values import counted, format_duration, sha256

MOST_SHOWN = 6
_FOLLOWS_FROM = {
    "harness": ("harness version", "harness flags", "options", "packages"),
    "harness version": ("packages",),
    "bot": ("harness", "harness version", "harness flags", "options", "model", "effort", "provider", "brief"),
    "model": ("provider",),
    "options": ("harness flags",),
    "effort": ("harness flags",),
    "task versions": ("images",),
    "rules version": ("tiltyard", "tools"),
}


def conditions(seats: Seats, reporter: Reporter[Any], rules: RuleSet) -> tuple[PlayedUnder, ...]:
    seen: dict[str, set[str]] = defaultdict(set)
    shared = {"tools": _tools(seats), "rules": _rules(seats)}
    for seat in seats:
        for name, value in (reporter.given(seat) | {"tools": ""} | _general(seat, rules) | shared).items():
            seen[name].update([value] if value else [])
    return tuple(PlayedUnder(name=name, values=tuple(sorted(values))) for name, values in seen.items() if values)


def _general(seat: SeatRecord[Any], rules: RuleSet) -> dict[str, str]:
    manifest = seat.episode.manifest
    time, sandbox = manifest.rules.get("time"), manifest.sandbox
    limits = [
        f"time {format_duration(time) if isinstance(time, int | float) else time}" if time is not None else "",
        "no budget" if manifest.budget_usd is None else f"${manifest.budget_usd:g} a seat",
        "" if manifest.turns is None else f"{counted(manifest.turns, 'turn')} a seat",
        "" if manifest.tokens is None else f"{counted(manifest.tokens, 'token')} a seat",
    ]
    return {
        "limits": ", ".join(filter(None, limits)),
        "grader": f"the referee of {manifest.game} rules {manifest.rules_version}, {rules}",
        "sandbox": "; ".join([f"{sandbox.backend}, {sandbox.level}, limits by {sandbox.limits}", *sandbox.warnings]),
        "tiltyard": manifest.tiltyard,
        "tasks": seat.task,
        "entrants": seat.entrant + _described(seat.pin.entrant),
    }


def _tools(seats: Seats) -> str:
    """By role, where the roles differ."""
    roles = defaultdict(list)
    for seat in seats:
        if seat.tools:
            by_role = len(seat.episode.manifest.seats) > 1 and not seat.episode.rounds
            roles[f"{seat.role}: " if by_role else ""].append(seat.tools)
    told = []
    for role, offers in roles.items():
        always, ever = set(offers[0]).intersection(*offers), set[str]().union(*offers)
        sometimes = f" (in some episodes also {', '.join(sorted(ever - always))})" if ever - always else ""
        told.append(role + ", ".join(sorted(always)) + sometimes)
    return "; ".join(told)


def _rules(seats: Seats) -> str:
    values = defaultdict(set)
    distinct = {repr(each): each for each in (seat.episode.manifest.rules for seat in seats)}.values()
    for key, value in (item for rules in distinct for item in rules.items()):
        values[key].add(as_words(value))
    return ", ".join(f"{key}={' or '.join(sorted(own))}" for key, own in values.items() if key != "time")


def _described(entrant: Entrant) -> str:
    if entrant.harness == "bot":
        return ""
    parts = [
        f"{entrant.harness} {entrant.version[:40]}".strip(),
        entrant.model,
        entrant.effort and f"{entrant.effort} effort",
        entrant.brief and "its own brief",
    ]
    return f" ({', '.join(filter(None, parts))})"


def changes(a: Seats, b: Seats) -> tuple[Change, ...]:
    """Both sides have played the same tasks. A difference that follows from another is not counted again."""
    one, other = _set_up(a), _set_up(b)
    differing = [name for name in one | other if one[name] != other[name]]
    implied = {name for cause in differing for name in _FOLLOWS_FROM.get(cause, ())}
    if any(name.startswith("rule ") for name in differing):
        implied |= {"tools", "images"}

    def side(name: str, own: set[str], theirs: set[str]) -> str:
        return _listed(own - theirs if name in ("task versions", "images") else own)

    return tuple(
        Change(name=name, a=side(name, one[name], other[name]), b=side(name, other[name], one[name]))
        for name in differing
        if name not in implied
    )


def _listed(values: Iterable[str]) -> str:
    listed = sorted(values)
    more = [f"and {len(listed) - MOST_SHOWN} more"] if len(listed) > MOST_SHOWN else []
    return "; ".join(listed[:MOST_SHOWN] + more) or "none"


def _set_up(seats: Seats) -> dict[str, set[str]]:
    seen: dict[str, set[str]] = defaultdict(set)
    for seat in seats:
        for name, value in _factors(seat).items():
            seen[name].add(value or "none")
    return seen


def _mark(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode())[-8:]


def identity(entrant: Entrant) -> str:
    return entrant.name if entrant.harness == "bot" else f"{entrant.name}#{_mark(entrant.model_dump(mode='json'))}"


def _factors(seat: SeatRecord[Any]) -> dict[str, str | None]:
    """Seeds are not among them: a new seed is a repeat."""
    manifest, entrant, access = seat.episode.manifest, seat.pin.entrant, seat.pin.access
    images = {name: digest for name, digest in manifest.images.items() if not name.startswith("harness-")}
    return {
        "bot": entrant.name if entrant.harness == "bot" else None,
        "harness": entrant.harness,
        "harness version": None if entrant.harness == "bot" else entrant.version,
        "harness flags": " ".join(entrant.flags),
        "options": json.dumps(entrant.options, sort_keys=True) if entrant.options else None,
        "packages": f"{len(entrant.packages)}, #{_mark(entrant.packages)}" if entrant.packages else None,
        "model": entrant.model,
        "effort": entrant.effort,
        "provider": f"{access.api} at {access.base_url}" if access else None,
        "brief": entrant.brief,
        "opponents": ", ".join(identity(pin.entrant) for pin in manifest.seats if pin.role != seat.role),
        "budget": as_words(manifest.budget_usd),
        "turns": as_words(manifest.turns),
        "tokens": as_words(manifest.tokens),
        **{f"rule {key}": as_words(value) for key, value in manifest.rules.items()},
        "tools": ", ".join(seat.tools),
        "rules version": str(manifest.rules_version),
        "task versions": f"{manifest.task.name} {manifest.task.digest[-8:]}",
        "images": f"{manifest.task.name} {_mark(images)}",
        "sandbox": f"{manifest.sandbox.backend}, {manifest.sandbox.level}, {manifest.sandbox.limits}",
        "tiltyard": manifest.tiltyard,
    }
