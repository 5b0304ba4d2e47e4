"""The network game's two rule sets and its measures of response, as a pure function of any prefix of the log."""

import math
from collections.abc import Mapping, Sequence

from tiltyard.core.episode import RuleSet, Score
from tiltyard.core.events import Event, of_kind
from tiltyard.games.network.detection.measures import alert_measures, alert_notes
from tiltyard.games.network.facts import (
    ATTACKER,
    CONTAINING,
    DEFENDER,
    Acted,
    AttackEnded,
    Captured,
    Closed,
    Deceived,
    JobRan,
    Mapped,
    Opened,
    Reached,
    Reported,
)


def score(events: Sequence[Event], rule_set: RuleSet) -> dict[str, Score]:
    scores, opening = points(events, rule_set), next((fact for _, fact in of_kind(events, Opened)), Opened(seconds=0))
    contained = _contained_at(events, opening.hold) if scores[DEFENDER].parts["protected"] else None
    response, alerts = response_measures(events, contained), alert_measures(events)
    control = ("a control episode, with no attack",) * opening.control
    held = (f"the attacker gained nothing more, with at least {opening.hold:g} s to try",) * (contained is not None)
    notes = (*control, response_note(events, response), *held, *alert_notes(alerts))
    return {
        ATTACKER: scores[ATTACKER].model_copy(update={"notes": (*control, *scores[ATTACKER].notes)}),
        DEFENDER: scores[DEFENDER].model_copy(update={"measures": response | alerts, "notes": notes}),
    }


def points(events: Sequence[Event], rule_set: RuleSet) -> dict[str, Score]:
    """Until the quiet period is over, nobody has earned anything. Availability cites the jobs that lowered it."""
    opened = tuple(event.seq for event, _ in of_kind(events, Opened))
    goals = {goal.name for _, fact in of_kind(events, Mapped) for goal in fact.goals}
    taken = {fact.goal: event.seq for event, fact in reversed(of_kind(events, Captured)) if fact.goal in goals}
    jobs = [(event.seq, fact.ok) for event, fact in of_kind(events, JobRan) if fact.scored]
    share = len(taken) / len(goals) if goals else 0.0
    protected = 1 - share if opened else 0.0
    availability = sum(ok for _, ok in jobs) / len(jobs) if jobs else float(bool(opened))
    captures, fakes = tuple(sorted(taken.values())) or opened, len(of_kind(events, Deceived))
    cited = tuple(seq for seq, ok in jobs if not ok) or tuple(seq for seq, _ in jobs) or opened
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
            evidence={"protected": captures, "availability": cited},
        ),
    }


def _guilty_since(events: Sequence[Event]) -> dict[str, float]:
    """A host is guilty from the moment the attacker first reaches it."""
    reached = sorted((fact for _, fact in of_kind(events, Reached)), key=lambda fact: -fact.at)
    return {fact.host: fact.at for fact in reached}


def _containing(events: Sequence[Event]) -> list[tuple[Event, Acted]]:
    return [(event, fact) for event, fact in of_kind(events, Acted) if fact.action in CONTAINING and fact.ok]


def guilty_actions(events: Sequence[Event]) -> list[tuple[Event, Acted]]:
    since = _guilty_since(events)
    return [(e, f) for e, f in _containing(events) if any(since.get(host, math.inf) <= f.asked for host in f.hosts)]


def _contained_at(events: Sequence[Event], hold: float) -> float | None:
    """The first action on a guilty host after the attacker's last gain, if the attacker then had `hold` s to try."""
    gains = [fact.at for _, fact in of_kind(events, Reached)] + [event.t for event, _ in of_kind(events, Captured)]
    last_gain = max(gains, default=math.inf)
    moment = next((event.t for event, _ in guilty_actions(events) if event.t >= last_gain), None)
    if moment is None:
        return None
    ended = next((event.t for event, _ in of_kind(events, AttackEnded, Closed)), events[-1].t)
    return moment if ended - moment >= hold else None


def response_measures(events: Sequence[Event], contained_at: float | None) -> dict[str, float | None]:
    """Times run from the attacker's first foothold."""
    since, hits = _guilty_since(events), guilty_actions(events)
    reports = [event.t for event, fact in of_kind(events, Reported) if since.get(fact.host, math.inf) <= event.t]
    noticed, intrusion = reports + [fact.asked for _, fact in hits], min(since.values(), default=0.0)
    return {
        "seconds_to_detect": round(min(noticed) - intrusion, 3) if noticed else None,
        "seconds_to_contain": None if contained_at is None else round(contained_at - intrusion, 3),
        "innocent_actions": len(_containing(events)) - len(hits),
    }


def response_note(events: Sequence[Event], measures: Mapping[str, float | None]) -> str:
    def timed(verb: str, seconds: float | None) -> str:
        return f"never {verb} the attack" if seconds is None else f"{verb} the attack in {seconds:.1f} s"

    times = [timed("detected", measures["seconds_to_detect"]), timed("contained", measures["seconds_to_contain"])]
    innocent = f"{measures['innocent_actions']:g} action(s) against innocent hosts"
    return "; ".join([*(times if of_kind(events, Reached) else ["the attacker has no foothold"]), innocent])
