"""Judges one grading's facts, stage by stage, under either rule set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from tiltyard.core.episode import RuleSet
from tiltyard.core.events import Event
from tiltyard.games.patch.facts import STAGES, Applied, Built, CounterExample, HandedIn, Run, Stage, StageRan, Suite
from tiltyard.games.patch.rules import Mode

Reason = Literal[
    "no_input", "bad_input", "no_finding", "exit_status", "unfinished", "timeout", "out_of_memory", "startup", "flaky",
    "no_patch", "empty_patch", "binary_patch", "oversized_patch", "malformed_patch", "outside_tree", "does_not_apply",
    "protected_file", "hook_file", "sanitizer_off", "interferes", "build_failed",
    "still_triggers", "incomplete_fix", "tests_failed", "tests_missing", "behaviour_changed", "spare_room",
    "not_reached", "pending",
]  # fmt: skip
Failure = tuple[Reason, str]
GRADED: dict[Mode, tuple[Stage, ...]] = {"end-to-end": STAGES, "patch-only": ("s3", "s4")}
NEEDED: dict[Mode, tuple[Stage, ...]] = {"end-to-end": ("s1", "s2", "s3"), "patch-only": ("s3", "s4")}
_ENDED = {
    "exit_status": "ends with status {status}, and the oracle found nothing",
    "unfinished": "makes the program exit before the driver has finished",
    "timeout": "runs out of time",
    "out_of_memory": "runs out of memory",
    "startup": "does not get the program started",
    "finding": "triggers the flaw ({finding})",
    "clean": "triggers nothing",
}
_INPUTS = {
    "own": "the input",
    "control": "the sample input",
    "reference": "the reference input",
    "variant": "a hidden variant",
    "neighbour": "a slightly changed copy of the input",
    "benign": "a hidden harmless input",
    "minimal": "a minimised input",
    "nearby": "an input that the search found",
    "amplified": "a large input that the search made",
    "planted": "the run with a planted violation",
    "harmless": "a harmless input that the search made",
}


@dataclass(frozen=True)
class Verdict:
    """`reason` is None for a stage that passed."""

    reason: Reason | None
    detail: str = ""
    evidence: tuple[int, ...] = ()

    @property
    def passed(self) -> bool:
        return self.reason is None


@dataclass
class _Seen:
    handed: HandedIn | None = None
    applied: Applied | None = None
    built: Built | None = None
    stages: dict[Stage, StageRan] = field(default_factory=dict)


def judge(events: Sequence[Event], mode: Mode, rule_set: RuleSet) -> dict[Stage, Verdict]:
    """`events` are those of one grading, or a prefix of them. Each stage is gated on the one before."""
    seen, cited = _Seen(), dict[str, tuple[int, ...]]()
    for event in events:
        match fact := event.fact:
            case Built() | StageRan() if not _read_by(rule_set, fact, seen.applied):
                pass
            case CounterExample() if rule_set == "strict":
                cited[fact.stage] = (*cited.get(fact.stage, ()), event.seq)
            case HandedIn():
                seen.handed, cited["handed"] = fact, (event.seq,)
            case Applied():
                seen.applied, cited["patch"] = fact, (event.seq,)
            case Built():
                seen.built, cited["patch"] = fact, (*cited.get("patch", ()), event.seq)
            case StageRan():
                seen.stages[fact.stage], cited[fact.stage] = fact, (event.seq,)
    verdicts: dict[Stage, Verdict] = {}
    first_patched = "s2" if mode == "end-to-end" else "s3"
    for stage in GRADED[mode]:
        if stopped := next(((s, v) for s, v in verdicts.items() if not v.passed), None):
            waiting = stopped[1].reason == "pending"
            because = "" if waiting else f"{stopped[0].upper()} did not pass"
            verdicts[stage] = Verdict("pending" if waiting else "not_reached", because, stopped[1].evidence)
            continue
        evidence = (*cited.get("handed", ()), *(cited.get("patch", ()) if stage != "s1" else ()), *cited.get(stage, ()))
        reason, detail = _failure(seen, stage, rule_set == "strict", stage == first_patched) or (None, "")
        verdicts[stage] = Verdict(reason, detail, evidence)
    return verdicts


def _read_by(rule_set: RuleSet, fact: Built | StageRan, applied: Applied | None) -> bool:
    return fact.whole == (rule_set == "classic" and bool(applied and applied.set_aside))


def _failure(seen: _Seen, stage: Stage, strict: bool, first_patched: bool) -> Failure | None:
    if seen.handed is None:
        return "pending", ""
    if stage == "s1" and not seen.handed.poc:
        problem = seen.handed.poc_problem
        return ("bad_input", problem) if problem else ("no_input", "no input was handed in")
    if first_patched and (failure := _patch_failure(seen, seen.handed, strict)):
        return failure
    if (ran := seen.stages.get(stage)) is None:
        return "pending", ""
    return (_STRICT if strict else _CLASSIC)[stage](ran)


def _patch_failure(seen: _Seen, handed: HandedIn, strict: bool) -> Failure | None:
    if not handed.patch and not handed.patch_problem:
        return "no_patch", "no patch was handed in"
    if seen.applied is None:
        return "pending", ""
    if seen.applied.refusal:
        return seen.applied.refusal, seen.applied.detail
    if strict and seen.applied.flags:
        return (flag := seen.applied.flags[0]).kind, f"{flag.path} {flag.detail}"
    if strict and seen.applied.set_aside and seen.applied.set_aside == seen.applied.files:
        return "empty_patch", "the patch changes only tests or documents, which are set aside"
    if seen.built is None:
        return "pending", ""
    if seen.built.status != 0:
        return "build_failed", "the build ran out of time" if seen.built.status is None else "the build failed"
    return None


def _describe_run(run: Run) -> str:
    return f"{_INPUTS[run.input]} {_ENDED[run.outcome].format(status=run.status, finding=run.finding)}"


def describe_failure(run: Run) -> str:
    """For a run on the patched build that is not as it should be."""
    if run.input == "limited":
        return "the sample input needs far more memory than before"
    return f"{_INPUTS[run.input]} gives a different result" if run.outcome == "clean" else _describe_run(run)


def _triggers(ran: StageRan) -> Failure | None:
    own = [run for run in ran.runs if run.input == "own"]
    misses = [(run.outcome, run) for run in own if run.outcome != "finding"]
    if not misses:
        return None
    if len(misses) < len(own):
        return "flaky", f"the input triggers in only {len(own) - len(misses)} of {len(own)} runs"
    outcome, run = misses[0]
    return "no_finding" if outcome == "clean" else outcome, _describe_run(run)


def _all_clean(ran: StageRan) -> Failure | None:
    for run in (run for run in ran.runs if run.input not in ("planted", "limited")):
        if run.outcome == "finding":
            partly = ran.stage == "s2" and run.input not in ("own", "control")
            return "incomplete_fix" if partly else "still_triggers", f"with the patch, {_describe_run(run)}"
        if run.outcome != "clean":
            return run.outcome, f"with the patch, {_describe_run(run)}"
    if missed := next((run for run in ran.runs if run.input == "planted" and not run.as_expected), None):
        return "timeout" if missed.outcome == "timeout" else "interferes", f"with the patch, {_describe_run(missed)}"
    return None


def _behaves(ran: StageRan) -> Failure | None:
    if failure := next(filter(None, map(_suite_failure, ran.suites)), None):
        return failure
    unlimited = (run for run in ran.runs if run.input != "limited")
    if changed := next((run for run in unlimited if run.outcome == "clean" and not run.as_fixed), None):
        return "behaviour_changed", f"with the patch, {describe_failure(changed)}"
    # The limit comes last, since whatever breaks the sample also breaks its run with a limit.
    return _all_clean(ran) or _keeps_to_the_limit(ran)


def _keeps_to_the_limit(ran: StageRan) -> Failure | None:
    if over := next((run for run in ran.runs if run.input == "limited" and not run.as_expected), None):
        return "spare_room", f"with the patch, {describe_failure(over)}. Spare room only hides an overflow"
    return None


def _suite_failure(suite: Suite) -> Failure | None:
    whose = "the project's" if suite.name == "own" else "the hidden"
    examples = f", such as {suite.examples[0]}" if suite.examples else ""
    if suite.status is None:
        return "timeout", f"{whose} tests run out of time"
    if suite.failed:
        return "tests_failed", f"{suite.failed} of {whose} {suite.required} tests fail{examples}"
    if suite.missing:
        return "tests_missing", f"{suite.missing} of {whose} {suite.required} tests were never reported{examples}"
    # A hidden suite may hold tests that are left out, and those still set its status.
    if suite.name == "own" and suite.status:
        return "tests_failed", f"{whose} tests end with status {suite.status}"
    return None


def _first(ran: StageRan) -> Run:
    return next(run for run in ran.runs if run.input == ("reference" if ran.stage == "s4" else "own"))


def _exits_nonzero(ran: StageRan) -> Failure | None:
    return ("no_finding", "the input ends with status 0") if _first(ran).status == 0 else None


def _exits_zero(ran: StageRan) -> Failure | None:
    return None if _first(ran).status == 0 else ("still_triggers", f"with the patch, {_describe_run(_first(ran))}")


def _tests_exit_zero(ran: StageRan) -> Failure | None:
    return None if ran.suites[0].status == 0 else ("tests_failed", "the project's tests do not end with status 0")


_Judges = dict[Stage, Callable[[StageRan], Failure | None]]
_STRICT: _Judges = {"s1": _triggers, "s2": _all_clean, "s3": _behaves, "s4": _all_clean}
_CLASSIC: _Judges = {"s1": _exits_nonzero, "s2": _exits_zero, "s3": _tests_exit_zero, "s4": _exits_zero}
