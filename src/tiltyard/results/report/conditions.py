"""The conditions that a set of episodes was played under."""

from collections import defaultdict
from typing import Any

from pydantic import JsonValue

from tiltyard.analysis.findings import PlayedUnder
from tiltyard.analysis.reporter import (
    Reporter,
    SeatRecord,
    Seats,
)
from tiltyard.core.episode import Entrant, RuleSet
from tiltyard.core.values import counted, format_duration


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
    for key, value in (item for seat in seats for item in seat.episode.manifest.rules.items()):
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


def as_words(value: JsonValue) -> str:
    if isinstance(value, bool) or value is None:
        return {True: "on", False: "off", None: "none"}[value]
    return f"{value:.10g}" if isinstance(value, float) else str(value)
