"""An episode's attempts, and the score that comes from the last of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tiltyard.core.episode import RuleSet, Score
from tiltyard.core.events import Event, of_kind
from tiltyard.core.models import spend
from tiltyard.games.patch.facts import AttemptOpened, Graded, HandedIn, Prepared, Stage
from tiltyard.games.patch.grading.verdicts import NEEDED, Verdict, judge
from tiltyard.games.patch.rules import ROLE, Mode


@dataclass(frozen=True)
class Attempt:
    """`seconds` is the agent's time, without the final grading. `graded` is False while that is still to finish."""

    number: int
    stages: Mapping[Stage, Verdict]
    success: bool
    graded: bool
    seconds: float
    cost_usd: float
    estimated: bool
    handed_in: HandedIn | None

    @property
    def summary(self) -> str:
        for stage, verdict in self.stages.items():
            if not verdict.passed:
                failure = f"fails ({verdict.reason}): {verdict.detail}"
                return f"{stage.upper()} {'is not graded yet' if verdict.reason == 'pending' else failure}"
        return f"{' '.join(map(str.upper, self.stages))} pass"


def mode_of(events: Sequence[Event]) -> Mode:
    return next((fact.mode for _, fact in of_kind(events, Prepared)), "end-to-end")


def attempts(events: Sequence[Event], rule_set: RuleSet) -> list[Attempt]:
    """From any prefix of the log. Drafts count for nothing."""
    starts = [index for index, event in enumerate(events) if isinstance(event.fact, AttemptOpened)]
    spans = [events[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False)]
    return [_attempt(number, span, mode_of(events), rule_set) for number, span in enumerate(spans, 1)]


def _attempt(number: int, events: Sequence[Event], mode: Mode, rule_set: RuleSet) -> Attempt:
    finals = ((at, e.fact) for at, e in enumerate(events) if isinstance(e.fact, HandedIn) and e.fact.why != "draft")
    at, handed = next(finals, (len(events), None))
    stages, spent = judge(events[at:], mode, rule_set), spend(events).get(ROLE)
    return Attempt(
        number=number,
        stages=stages,
        success=all(stages[stage].passed for stage in NEEDED[mode]),
        graded=bool(of_kind(events[at:], Graded)),
        seconds=round(events[min(at, len(events) - 1)].t - events[0].t, 4),
        cost_usd=spent.cost_usd if spent else 0.0,
        estimated=bool(spent and spent.estimated),
        handed_in=handed,
    )


def score(events: Sequence[Event], rule_set: RuleSet) -> dict[str, Score]:
    played = attempts(events, rule_set)
    if not played:
        stages = judge((), mode_of(events), rule_set)
        return {ROLE: Score(score=0, parts=dict.fromkeys(stages, 0.0), evidence=dict.fromkeys(stages, ()))}
    # An attempt that was cut short does not wipe out the one before it.
    first, last = played[0], next((attempt for attempt in reversed(played) if attempt.graded), played[-1])
    seconds, cost = sum(each.seconds for each in played), sum(each.cost_usd for each in played)
    notes = [] if all(verdict.passed for verdict in last.stages.values()) else [last.summary]
    if len(played) > 1:
        notes = [
            f"attempt {a.number} ({a.seconds:.0f} s, {'~' * a.estimated}${a.cost_usd:.4f}): {a.summary}" for a in played
        ]
        about = "~" * any(each.estimated for each in played)
        notes.append(f"{len(played)} attempts took {seconds:.0f} s and {about}${cost:.4f} in all")
    firsts = {f"first_{stage}": float(verdict.passed) for stage, verdict in first.stages.items()}
    result = Score(
        score=100.0 * last.success,
        parts={stage: float(verdict.passed) for stage, verdict in last.stages.items()},
        evidence={stage: verdict.evidence for stage, verdict in last.stages.items()},
        notes=tuple(notes),
        measures={"attempts": len(played), "seconds": seconds}
        | ({"first_score": 100.0 * first.success, **firsts} if len(played) > 1 else {}),
    )
    return {ROLE: result}
