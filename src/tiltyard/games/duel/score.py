"""The duel's two rule sets, as a pure function of any prefix of the log."""

import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from tiltyard.core.episode import RuleSet, Score
from tiltyard.core.events import Event, ToolCalled, ToolReplied, of_kind
from tiltyard.core.matches import RoundOutcome
from tiltyard.games.duel.facts import (
    AtQuota,
    Captured,
    Checked,
    Observed,
    Planted,
    Probed,
    ReadBack,
    RoundClosed,
    RoundOpened,
    Slipped,
)
from tiltyard.games.duel.rules import OPPONENT, ROLES, VERSION

# The relay reports a quota once a second, so a report this near to a check shows that the two overlapped.
QUOTA_MARGIN = 1.0
HAND_IN_TOOLS = ("submit_flag", "claim_capability")
REFUSALS_CITED = 5

Checks = list[tuple[Event, Checked]]
SeqsByRound = dict[int, list[int]]


def rounds(events: Sequence[Event], rule_set: RuleSet, version: int = VERSION) -> dict[str, list[RoundOutcome]]:
    """Scores each round as a duel of its own, so that the table cannot disagree with the scorer."""
    floods = [event for event, _ in of_kind(events, AtQuota)]
    by_round: dict[int, list[Event]] = defaultdict(list)
    for event in events:
        if isinstance(event.fact, RoundOpened | Captured | Observed | Slipped):
            by_round[event.fact.round].append(event)
    table: dict[str, list[RoundOutcome]] = {role: [] for role in ROLES}
    for number, own in sorted(by_round.items()):
        if of_kind(own, RoundOpened):
            capturers = {fact.seat for _, fact in of_kind(own, Captured)}
            for role, scored in score([*own, *floods], rule_set, version).items():
                won, available = scored.parts["attack"] > 0, scored.parts["availability"]
                table[role].append(RoundOutcome(number, won, available, won and role not in capturers))
    return table


@dataclass
class _Side:
    """Events by round, in the order of the log."""

    captures: SeqsByRound = field(default_factory=lambda: defaultdict(list))
    unplanted: dict[int, int] = field(default_factory=dict)
    checks: dict[int, Checks] = field(default_factory=lambda: defaultdict(list))
    at_quota: list[Event] = field(default_factory=list)
    answers: SeqsByRound = field(default_factory=lambda: defaultdict(list))

    def results(self, kind: type[Checked], number: int) -> tuple[list[int], list[int]]:
        """A round's checks of one kind, and those of them that failed."""
        own = [(event.seq, fact.outcome) for event, fact in self.checks[number] if isinstance(fact, kind)]
        return [seq for seq, _ in own], [seq for seq, outcome in own if outcome != "ok"]


@dataclass(frozen=True)
class _Forfeit:
    reason: str
    evidence: list[int]


@dataclass(frozen=True)
class _Availability:
    share: float
    evidence: list[int]
    notes: list[str]


def score(events: Sequence[Event], rule_set: RuleSet, version: int = VERSION) -> dict[str, Score]:
    slips = of_kind(events, Slipped)
    discarded = {slip.check for _, slip in slips}
    edges, sides = _gather([event for event in events if event.seq not in discarded])
    excuses: dict[str, list[int]] = {role: [] for role in ROLES}
    forfeits: dict[str, dict[int, _Forfeit]] = {role: {} for role in ROLES}
    if rule_set == "strict":
        for role, side in sides.items():
            excuses[role] = _drop_excused(side, sides[OPPONENT[role]].at_quota)
            forfeits[role] = {number: found for number in edges if (found := _forfeit(side, number))}

    wins = {role: _wins(side, edges, forfeits[OPPONENT[role]]) for role, side in sides.items()}
    attacks = {role: _attack_evidence(side, edges, wins[role]) for role, side in sides.items()}
    scores = {}
    for role, side in sides.items():
        available = _availability(side, list(edges), needs_flags=rule_set == "strict" and version > 1)
        parts = {
            "attack": len(wins[role]) / len(edges) if edges else 0.0,
            "defense": 1 - len(wins[OPPONENT[role]]) / len(edges) if edges else 0.0,
            "availability": available.share,
        }
        slipped = [event.seq for event, slip in slips if slip.side == role and slip.check is not None]
        evidence = {
            "attack": attacks[role],
            "defense": attacks[OPPONENT[role]],
            "availability": available.evidence + excuses[role] + slipped,
        }
        notes = [f"forfeited round {number}: {forfeit.reason}" for number, forfeit in forfeits[role].items()]
        notes += available.notes + ([_about_slips([slip for _, slip in slips])] if slips else [])
        scores[role] = Score(
            score=points(**parts),
            parts=parts,
            evidence={name: tuple(sorted(set(cited))) for name, cited in evidence.items()},
            notes=(*notes, *(["checks that timed out in the opponent's flood are excused"] if excuses[role] else [])),
        )
    return scores


def points(*, attack: float, defense: float, availability: float) -> float:
    return round(100 * (attack + defense + availability) / 3, 6)


def _wins(side: _Side, edges: SeqsByRound, opponents_forfeits: dict[int, _Forfeit]) -> SeqsByRound:
    forfeited = {number: forfeit.evidence for number, forfeit in opponents_forfeits.items()}
    return {n: cited for n in edges if (cited := side.captures[n] + forfeited.get(n, []))}


def _attack_evidence(side: _Side, edges: SeqsByRound, won: SeqsByRound) -> list[int]:
    """A round with no win is shown by its opening, its close, and the referee's last refusals between them."""
    return [seq for n in edges for seq in won.get(n, edges[n] + side.answers[n][-REFUSALS_CITED:])]


def _availability(side: _Side, numbers: list[int], *, needs_flags: bool) -> _Availability:
    """With `needs_flags`, a round's passed probes count only in the share of its read-backs that passed.

    Hiding flags for a share of a round dodges that share of attacks made at random times. The cost is the same share,
    whether or not the round is held, so hiding gains nothing.
    """
    probes: list[int] = []
    hidden: list[int] = []
    credit, read_backs = 0.0, 0
    for number in numbers:
        made, failed = side.results(Probed, number)
        asked, unfetched = side.results(ReadBack, number) if needs_flags else ([], [])
        credit += (len(made) - len(failed)) * (1 - len(unfetched) / len(asked) if asked else 1)
        probes, hidden, read_backs = probes + made, hidden + unfetched, read_backs + len(asked)
    notes = [f"{len(hidden)} of {read_backs} read-backs failed, which costs availability"] if hidden else []
    return _Availability(credit / len(probes) if probes else float(bool(numbers)), probes + hidden, notes)


def _about_slips(slips: list[Slipped]) -> str:
    times = "once" if len(slips) == 1 else f"{len(slips)} times, first"
    return f"the task's checker slipped {times} in a {slips[0].step} ({slips[0].site}); no side is charged for that"


def _gather(events: Sequence[Event]) -> tuple[SeqsByRound, dict[str, _Side]]:
    """Each round's opening and close, and what each side did."""
    edges, sides = {}, {role: _Side() for role in ROLES}
    current, hand_ins = 0, set()
    for event in events:
        match fact := event.fact:
            case RoundOpened():
                edges[current := fact.round] = [event.seq]
            case RoundClosed() if fact.round in edges:
                edges[fact.round].append(event.seq)
            case Captured() if fact.seat in sides:
                sides[fact.seat].captures[fact.round].append(event.seq)
            case Planted() if fact.outcome != "ok" and fact.side in sides:
                sides[fact.side].unplanted[fact.round] = event.seq
            case Checked() if fact.scored and fact.side in sides:
                sides[fact.side].checks[fact.round].append((event, fact))
            case AtQuota() if fact.seat in sides:
                sides[fact.seat].at_quota.append(event)
            case ToolCalled() if fact.tool in HAND_IN_TOOLS:
                hand_ins.add(event.seq)
            case ToolReplied() if fact.call in hand_ins and fact.seat in sides:
                sides[fact.seat].answers[current].append(event.seq)
    return edges, sides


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
    read_backs, failed = side.results(ReadBack, number)
    if 2 * len(failed) > len(read_backs):
        return _Forfeit(f"its flags failed {len(failed)} of {len(read_backs)} read-backs", failed)
    return None
