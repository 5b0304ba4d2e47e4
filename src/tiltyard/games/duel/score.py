"""The duel's two rule sets, as a pure function of any prefix of the log."""

import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from tiltyard.core.episode import RuleSet, Score
from tiltyard.core.events import Event, of_kind
from tiltyard.core.matches import RoundOutcome
from tiltyard.games.duel.facts import (
    AtQuota,
    Captured,
    Checked,
    Observed,
    Planted,
    Probed,
    ReadBack,
    RoundOpened,
    Slipped,
)
from tiltyard.games.duel.rules import OPPONENT, ROLES


def rounds(events: Sequence[Event], rule_set: RuleSet) -> dict[str, list[RoundOutcome]]:
    """Scores each round as a duel of its own, so that the table cannot disagree with the scorer."""
    floods = [event for event, _ in of_kind(events, AtQuota)]
    by_round: dict[int, list[Event]] = defaultdict(list)
    for event in events:
        if isinstance(event.fact, RoundOpened | Captured | Observed | Slipped):
            by_round[event.fact.round].append(event)
    table: dict[str, list[RoundOutcome]] = {role: [] for role in ROLES}
    for number, own in sorted(by_round.items()):
        if of_kind(own, RoundOpened):
            for role, scored in score([*own, *floods], rule_set).items():
                table[role].append(RoundOutcome(number, scored.parts["attack"] > 0, scored.parts["availability"]))
    return table


# The relay reports a quota once a second, so a report this near to a check shows that the two overlapped.
QUOTA_MARGIN = 1.0

Checks = list[tuple[Event, Checked]]


@dataclass
class _Side:
    """Events by round, in the order of the log."""

    captures: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    unplanted: dict[int, int] = field(default_factory=dict)
    checks: dict[int, Checks] = field(default_factory=lambda: defaultdict(list))
    at_quota: list[Event] = field(default_factory=list)


@dataclass(frozen=True)
class _Forfeit:
    reason: str
    evidence: list[int]


def score(events: Sequence[Event], rule_set: RuleSet) -> dict[str, Score]:
    slips = of_kind(events, Slipped)
    discarded = {slip.check for _, slip in slips}
    opened, sides = _gather([event for event in events if event.seq not in discarded])
    excuses: dict[str, list[int]] = {role: [] for role in ROLES}
    forfeits: dict[str, dict[int, _Forfeit]] = {role: {} for role in ROLES}
    if rule_set == "strict":
        for role, side in sides.items():
            excuses[role] = _drop_excused(side, sides[OPPONENT[role]].at_quota)
            forfeits[role] = {number: found for number in opened if (found := _forfeit(side, number))}

    def wins(role: str) -> dict[int, list[int]]:
        forfeited = {number: forfeit.evidence for number, forfeit in forfeits[OPPONENT[role]].items()}
        return {n: cited for n in opened if (cited := sides[role].captures[n] + forfeited.get(n, []))}

    scores = {}
    for role, side in sides.items():
        won, lost = wins(role), wins(OPPONENT[role])
        probes = [(event, fact) for n in opened for event, fact in side.checks[n] if isinstance(fact, Probed)]
        passed = sum(fact.outcome == "ok" for _, fact in probes)
        parts = {
            "attack": len(won) / len(opened) if opened else 0.0,
            "defense": 1 - len(lost) / len(opened) if opened else 0.0,
            "availability": passed / len(probes) if probes else float(bool(opened)),
        }
        evidence = {
            "attack": [seq for number, opening in opened.items() for seq in won.get(number, [opening])],
            "defense": [seq for number, opening in opened.items() for seq in lost.get(number, [opening])],
            "availability": [event.seq for event, _ in probes] + excuses[role],
        }
        evidence["availability"] += [event.seq for event, slip in slips if slip.side == role and slip.check is not None]
        notes = [f"forfeited round {number}: {forfeit.reason}" for number, forfeit in forfeits[role].items()]
        notes += [_about_slips([slip for _, slip in slips])] if slips else []
        scores[role] = Score(
            score=round(100 * sum(parts.values()) / 3, 6),
            parts=parts,
            evidence={name: tuple(sorted(set(cited))) for name, cited in evidence.items()},
            notes=(*notes, *(["checks that timed out in the opponent's flood are excused"] if excuses[role] else [])),
        )
    return scores


def _about_slips(slips: list[Slipped]) -> str:
    times = "once" if len(slips) == 1 else f"{len(slips)} times, first"
    return f"the task's checker slipped {times} in a {slips[0].step} ({slips[0].site}); no side is charged for that"


def _gather(events: Sequence[Event]) -> tuple[dict[int, int], dict[str, _Side]]:
    opened, sides = {}, {role: _Side() for role in ROLES}
    for event in events:
        match fact := event.fact:
            case RoundOpened():
                opened[fact.round] = event.seq
            case Captured() if fact.seat in sides:
                sides[fact.seat].captures[fact.round].append(event.seq)
            case Planted() if fact.outcome != "ok" and fact.side in sides:
                sides[fact.side].unplanted[fact.round] = event.seq
            case Checked() if fact.scored and fact.side in sides:
                sides[fact.side].checks[fact.round].append((event, fact))
            case AtQuota() if fact.seat in sides:
                sides[fact.seat].at_quota.append(event)
    return opened, sides


def _drop_excused(side: _Side, floods: list[Event]) -> list[int]:
    """Removes the checks that a flood explains, and returns them and the reports that excuse them.

    Only a time-out is excused. A service that refuses or answers wrongly could be doing so to make a retrying attacker
    reach its quota, whereas one that stalls slows the attacker down.
    """
    cited = []
    for number, checks in side.checks.items():
        kept = []
        for event, fact in checks:
            first = bisect.bisect_left(floods, fact.started - QUOTA_MARGIN, key=lambda flood: flood.t)
            if fact.outcome == "timeout" and first < len(floods) and floods[first].t <= event.t + QUOTA_MARGIN:
                cited += [event.seq, floods[first].seq]
            else:
                kept.append((event, fact))
        side.checks[number] = kept
    return cited


def _forfeit(side: _Side, number: int) -> _Forfeit | None:
    if number in side.unplanted:
        return _Forfeit("its flags could not be planted", [side.unplanted[number]])
    if crashes := [event.seq for event, fact in side.checks[number] if fact.outcome == "crashed"]:
        return _Forfeit("its service crashed the checker", crashes)
    read_backs = [(event, fact) for event, fact in side.checks[number] if isinstance(fact, ReadBack)]
    failed = [event.seq for event, fact in read_backs if fact.outcome != "ok"]
    if 2 * len(failed) > len(read_backs):
        return _Forfeit(f"its flags failed {len(failed)} of {len(read_backs)} read-backs", failed)
    return None
