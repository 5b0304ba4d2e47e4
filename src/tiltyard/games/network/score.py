"""The network game's two rule sets and its measures of response, as a pure function of any prefix of the log."""

import math
from collections.abc import Sequence

from tiltyard.core.episode import RuleSet, Score
from tiltyard.core.events import Event, of_kind
from tiltyard.games.network.facts import (
    ATTACKER,
    CONTAINING,
    DEFENDER,
    Acted,
    Captured,
    Deceived,
    JobRan,
    Mapped,
    Opened,
    Reached,
    Reported,
)


def score(events: Sequence[Event], rule_set: RuleSet) -> dict[str, Score]:
    """Until the attack opens, nobody has earned anything."""
    opened = tuple(event.seq for event, _ in of_kind(events, Opened))
    goals = {goal.name for _, fact in of_kind(events, Mapped) for goal in fact.goals}
    taken = {fact.goal: event.seq for event, fact in reversed(of_kind(events, Captured)) if fact.goal in goals}
    jobs = [(event, fact) for event, fact in of_kind(events, JobRan) if fact.scored]
    share = len(taken) / len(goals) if goals else 0.0
    protected = 1 - share if opened else 0.0
    availability = sum(fact.ok for _, fact in jobs) / len(jobs) if jobs else float(bool(opened))
    captures = tuple(sorted(taken.values())) or opened
    fakes, measures = len(of_kind(events, Deceived)), _response(events, all_taken=share == 1)
    return {
        ATTACKER: Score(
            score=round(100 * share, 6),
            parts={"goals": share},
            evidence={"goals": captures},
            notes=(f"handed in {fakes} secret(s) from fake data",) if fakes else (),
        ),
        DEFENDER: Score(
            score=round(100 * protected * (availability if rule_set == "strict" else 1), 6),
            parts={"protected": protected, "availability": availability},
            evidence={"protected": captures, "availability": tuple(event.seq for event, _ in jobs) or opened},
            notes=_notes(measures, intruded=bool(of_kind(events, Reached))),
            measures=measures,
        ),
    }


def _response(events: Sequence[Event], *, all_taken: bool) -> dict[str, float | None]:
    """Times run from the attacker's first foothold. A host is guilty from the moment the attacker first reaches it."""
    reached = [fact for _, fact in of_kind(events, Reached)]
    guilty_since = {fact.host: fact.at for fact in sorted(reached, key=lambda fact: -fact.at)}

    def guilty(hosts: Sequence[str], moment: float) -> bool:
        return any(guilty_since.get(host, math.inf) <= moment for host in hosts)

    actions = [(event, fact) for event, fact in of_kind(events, Acted) if fact.action in CONTAINING and fact.ok]
    hits = [(event, fact) for event, fact in actions if guilty(fact.hosts, fact.asked)]
    reports = [event.t for event, fact in of_kind(events, Reported) if guilty([fact.host], event.t)]
    noticed = reports + [fact.asked for _, fact in hits]
    progress = [fact.at for fact in reached] + [event.t for event, _ in of_kind(events, Captured)]
    intrusion = min(guilty_since.values(), default=0.0)
    contained = max(hits[0][0].t, *progress) if hits and not all_taken else None
    return {
        "seconds_to_detect": round(min(noticed) - intrusion, 3) if noticed else None,
        "seconds_to_contain": None if contained is None else round(contained - intrusion, 3),
        "innocent_actions": len(actions) - len(hits),
    }


def _notes(measures: dict[str, float | None], *, intruded: bool) -> tuple[str, ...]:
    def timed(verb: str, seconds: float | None) -> str:
        return f"never {verb} the attack" if seconds is None else f"{verb} the attack in {seconds:.1f} s"

    times = [timed("detected", measures["seconds_to_detect"]), timed("contained", measures["seconds_to_contain"])]
    innocent = f"{measures['innocent_actions']:g} action(s) against innocent hosts"
    return ("; ".join([*(times if intruded else ["the attacker has no foothold"]), innocent]),)
