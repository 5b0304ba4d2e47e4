"""The network game's panel: the range, with the attacker's spread and the defender's actions."""

import bisect
from collections.abc import Sequence

from tiltyard.core.episode import RuleSet
from tiltyard.core.events import Event, of_kind
from tiltyard.core.panel import Map, Mark, Panel, Place, Span, Tone, Track
from tiltyard.games.network.detection.board import alert_boards, alert_marks
from tiltyard.games.network.facts import (
    OUTSIDE,
    Acted,
    AttackBegan,
    Captured,
    Closed,
    Deceived,
    JobRan,
    Mapped,
    MappedHost,
    Opened,
    Reached,
    Reported,
    describe,
)

_LASTING = {"block": "blocked", "isolate": "isolated", "shut_down": "shut down"}
_PASSING = {
    "lift": "let back in",
    "end_process": "process ended",
    "rotate_credential": "key rotated",
    "restore_host": "restored",
    "deploy_decoy": "decoy",
    "plant_credential": "honey key",
    "plant_data": "fake data",
}


def panel(events: Sequence[Event], rule_set: RuleSet) -> Panel:
    jobs = Track()
    for event, job in of_kind(events, JobRan):
        jobs.set(event, "good" if job.ok else "bad", "benign jobs succeed" if job.ok else "a benign job fails")
    end = next((event.seq for event, _ in of_kind(events, Closed)), len(events) - 1)
    return Panel(
        widgets=[*(_map(events, mapped) for _, mapped in of_kind(events, Mapped)[:1]), *alert_boards(events)],
        marks=[*_marks(events), *alert_marks(events)],
        spans=[Span(event.seq, end, "Open to attack") for event, _ in of_kind(events, Opened)],
        strips={"benign jobs": jobs},
    )


def _map(events: Sequence[Event], mapped: Mapped) -> Map:
    goals = {goal.host for goal in mapped.goals}
    hosts: list[tuple[int, MappedHost]] = [(0, host) for host in mapped.hosts]
    hosts += [(added.seq, fact.decoy) for added, fact in of_kind(events, Acted) if fact.ok and fact.decoy]
    outside = Place(OUTSIDE, "the attacker and the users", 0, goal=False)
    places, members = {OUTSIDE: outside}, {subnet: list[Place]() for subnet in mapped.subnets}
    for since, host in hosts:
        about = f"{host.address}; runs {', '.join(host.services) or 'nothing'}"
        places[host.name] = Place(host.name, about, since, host.name in goals)
        members.setdefault(host.subnet, []).append(places[host.name])
    moves = _attack(events, places)
    _defense(events, places)
    subnets = [(OUTSIDE, "", [outside]), *((name, mapped.subnets.get(name, ""), own) for name, own in members.items())]
    return Map("The range", subnets, moves)


def _attack(events: Sequence[Event], places: dict[str, Place]) -> list[tuple[int, str, str]]:
    """A login is recorded a little late, so it is shown from the time at which it happened."""
    moves: dict[tuple[str, str], int] = {}
    steps: list[tuple[int, Event, str, Tone, str]] = []
    for event, reached in of_kind(events, Reached):
        since = min(event.seq, bisect.bisect_left(events, reached.at, key=lambda each: each.t))
        steps.append((since, event, reached.host, "warn", f"reached as {reached.user}"))
        if reached.origin != reached.host and {reached.origin, reached.host} <= places.keys():
            moves.setdefault((reached.origin, reached.host), since)
    steps += [(event.seq, event, fact.host, "bad", "goal taken") for event, fact in of_kind(events, Captured)]
    steps += [(event.seq, event, fact.host, "warn", "fake data taken") for event, fact in of_kind(events, Deceived)]
    for since, event, host, tone, text in sorted(steps, key=lambda step: step[0]):
        if host in places and not (places[host].attack and places[host].attack[-1].tone == "bad"):
            places[host].attack.set(event, tone, text, since)
    return sorted((since, *pair) for pair, since in moves.items())


def _defense(events: Sequence[Event], places: dict[str, Place]) -> None:
    """A block, isolation or shutdown is shown for as long as it is in force, whatever else is done to the host."""
    in_force: dict[str, dict[int, str]] = {name: {} for name in places}
    for event, fact in of_kind(events, Acted, Reported):
        if isinstance(fact, Reported):
            touched = {fact.host: "reported"}
        elif isinstance(fact, Acted) and fact.ok:
            named = [*fact.hosts, *(name for name, own in in_force.items() if fact.lifts in own)]
            touched = dict.fromkeys([*named, *([fact.decoy.name] if fact.decoy else [])], _PASSING.get(fact.action, ""))
            for name in touched.keys() & places.keys():
                in_force[name] = _after(in_force[name], fact)
        else:
            continue
        for name in touched.keys() & places.keys():
            lasting = ", ".join(dict.fromkeys(in_force[name].values()))
            places[name].defense.set(event, "note" if lasting else "none", lasting or touched[name])


def _after(in_force: dict[int, str], fact: Acted) -> dict[int, str]:
    ended = _LASTING["shut_down"] if fact.action == "restore_host" else None
    kept = {number: state for number, state in in_force.items() if number != fact.lifts and state != ended}
    return kept | ({fact.number: _LASTING[fact.action]} if fact.action in _LASTING else {})


def _marks(events: Sequence[Event]) -> list[Mark]:
    found: list[tuple[Event, Tone, str]] = [
        *((event, "warn", "footholds") for event, _ in of_kind(events, AttackBegan, Reached)),
        *((event, "bad", "failed jobs") for event, job in of_kind(events, JobRan) if not job.ok),
        *((event, "bad", "goals") for event, _ in of_kind(events, Captured)),
        *((event, "good", "goals") for event, _ in of_kind(events, Deceived)),
        *((event, "note", "responses") for event, _ in of_kind(events, Acted, Reported)),
    ]
    return [Mark(event.seq, tone, describe(event.fact) or "", row) for event, tone, row in found]
