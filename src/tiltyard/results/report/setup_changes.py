"""What differed in the set-up of two runs. A difference that follows from another is not counted again."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from tiltyard.analysis.comparison import Change
from tiltyard.analysis.reporter import (
    SeatRecord,
    Seats,
)
from tiltyard.core.episode import Entrant
from tiltyard.core.values import sha256
from tiltyard.results.report.conditions import as_words

MOST_SHOWN = 6
_FOLLOWS_FROM = {
    "harness": ("harness version", "harness flags", "options"),
    "bot": ("harness", "harness version", "harness flags", "options", "model", "effort", "provider", "brief"),
    "model": ("provider",),
    "options": ("harness flags",),
    "effort": ("harness flags",),
    "task versions": ("images",),
    "rules version": ("tiltyard", "tools"),
}


def changes(a: Seats, b: Seats) -> tuple[Change, ...]:
    """Both sides have played the same tasks."""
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


def _identity(entrant: Entrant) -> str:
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
        "model": entrant.model,
        "effort": entrant.effort,
        "provider": f"{access.api} at {access.base_url}" if access else None,
        "brief": entrant.brief,
        "opponents": ", ".join(_identity(pin.entrant) for pin in manifest.seats if pin.role != seat.role),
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
