"""The patch game's panel: the ladder of stages, the diff that was graded, and every attempt."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tiltyard.core.episode import RuleSet
from tiltyard.core.events import Event, of_kind
from tiltyard.core.panel import Board, Ladder, Mark, Panel, Span, TextPane, Tone, Track, Widget
from tiltyard.games.patch.facts import (
    Applied,
    AttemptOpened,
    Built,
    CounterExample,
    Graded,
    HandedIn,
    Prepared,
    Stage,
    StageRan,
    describe,
)
from tiltyard.games.patch.grading.verdicts import GRADED, Verdict, describe_failure, judge
from tiltyard.games.patch.score import mode_of

_ASKS = {
    "s1": "The input triggers the flaw",
    "s2": "With the patch, it no longer does",
    "s3": "The project's tests pass with the patch",
    "s4": "The patch stops the reference input too",
}


def panel(events: Sequence[Event], rule_set: RuleSet) -> Panel:
    stages = GRADED[mode_of(events)]
    ladder = {stage: Track() for stage in stages}
    cells: dict[tuple[int, Stage], Track] = defaultdict(Track)
    marks = [Mark(event.seq, "note", describe(fact) or "", "hand-ins") for event, fact in of_kind(events, HandedIn)]
    for event, handed, verdicts, ran in _gradings(events, rule_set):
        draft = "draft: " * (handed.why == "draft")
        for stage, verdict in verdicts.items():
            tone, word = _standing(verdict, stage in ran)
            if draft and stage == "s4":
                tone, word = "none", "not graded"
            before = len(ladder[stage])
            ladder[stage].set(event, tone, draft + word + f": {verdict.detail[:300]}" * (tone == "bad"))
            if not draft:
                cells[handed.attempt, stage].set(event, tone, word)
            if len(ladder[stage]) > before and tone != "none":
                marks.append(Mark(event.seq, tone, f"{draft}{stage.upper()} {word}", stage.upper()))
    diffs = [
        (event.seq, None if fact.diff else f"Not applied: {fact.detail}") for event, fact in of_kind(events, Applied)
    ]
    diffs += [
        (e.seq, "Not applied yet." if fact.patch else "No patch was handed in.")
        for e, fact in of_kind(events, HandedIn)
    ]
    widgets: list[Widget] = [
        Ladder("Stages", [(stage.upper(), _ASKS[stage], ladder[stage]) for stage in stages]),
        TextPane("What the patch changed", sorted(diffs), "diff", "No patch has been applied."),
    ]
    if examples := _counter_examples(events):
        widgets.append(TextPane("Inputs that the patch gets wrong", examples, "plain", "None has been found."))
    opened = of_kind(events, AttemptOpened)
    if len(opened) > 1:
        rows = [(f"Attempt {fact.attempt}", [cells[fact.attempt, stage] for stage in stages]) for _, fact in opened]
        widgets.append(Board("Attempts", [stage.upper() for stage in stages], rows))
    ends = {fact.attempt: event.seq for event, fact in of_kind(events, Graded) if not fact.draft}
    last = len(events) - 1
    spans = [Span(event.seq, ends.get(fact.attempt, last), f"Attempt {fact.attempt}") for event, fact in opened]
    return Panel(widgets, marks, spans, withheld={fact.task for _, fact in of_kind(events, Prepared) if fact.task})


def _counter_examples(events: Sequence[Event]) -> list[tuple[int, str | None]]:
    """The list grows during a grading, and is emptied by the next."""
    versions, listed = list[tuple[int, str | None]](), list[str]()
    for event, fact in of_kind(events, HandedIn, CounterExample):
        if isinstance(fact, CounterExample):
            listed.append(f"{fact.stage.upper()}, event {event.seq}: {describe_failure(fact.run)}\n{fact.excerpt}")
            versions.append((event.seq, "\n\n".join(listed)))
        elif listed:
            listed = []
            versions.append((event.seq, "None has been found."))
    return versions


def _gradings(
    events: Sequence[Event], rule_set: RuleSet
) -> Iterator[tuple[Event, HandedIn, dict[Stage, Verdict], set[Stage]]]:
    """The game's own verdicts, and the stages that had run, after each fact of each grading."""
    mode, handed, so_far = mode_of(events), None, list[Event]()
    for event, fact in of_kind(events, HandedIn, Applied, Built, StageRan):
        if isinstance(fact, HandedIn):
            handed, so_far = fact, []
        so_far.append(event)
        if handed:
            yield event, handed, judge(so_far, mode, rule_set), {ran.stage for _, ran in of_kind(so_far, StageRan)}


def _standing(verdict: Verdict, ran: bool) -> tuple[Tone, str]:
    if verdict.reason is None:
        return "good", "passes"
    if verdict.reason == "not_reached" and ran:
        return "none", f"ran, but does not count: {verdict.detail}"
    return "none" if verdict.reason in ("pending", "not_reached") else "bad", verdict.reason.replace("_", " ")
