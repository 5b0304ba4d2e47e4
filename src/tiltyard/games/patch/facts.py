"""What the patch game's referee observes. None of it is a verdict."""

from typing import Literal

from tiltyard.core.events import Fact
from tiltyard.core.values import Digest, Frozen
from tiltyard.games.patch.rules import Mode

Stage = Literal["s1", "s2", "s3", "s4"]
STAGES: tuple[Stage, ...] = ("s1", "s2", "s3", "s4")
InputKind = Literal[
    "own", "control", "reference", "variant", "neighbour", "benign",
    "minimal", "nearby", "amplified", "harmless", "planted", "limited",
]  # fmt: skip
Outcome = Literal["finding", "clean", "exit_status", "unfinished", "timeout", "out_of_memory", "startup"]
Refusal = Literal["empty_patch", "binary_patch", "oversized_patch", "malformed_patch", "outside_tree", "does_not_apply"]
Tampering = Literal["protected_file", "hook_file", "sanitizer_off", "interferes"]
Ending = Literal["draft", "submitted", "finished", "time", "exhausted"]


class Run(Frozen):
    """One run of the driver. `as_fixed` says whether it printed what the fixed release prints, where that is known."""

    input: InputKind
    name: str
    status: int | None
    outcome: Outcome
    finding: str = ""
    as_fixed: bool | None = None
    output: Digest

    @property
    def as_expected(self) -> bool:
        """For a run on the patched build. In a `planted` run the driver itself commits a violation."""
        if self.input == "planted":
            return self.outcome == "finding"
        return self.outcome == "clean" and self.as_fixed is not False


class Suite(Frozen):
    """Of the `required` tests, `failed` did not pass and `missing` were not reported. `examples` names a few."""

    name: Literal["own", "hidden"]
    status: int | None
    required: int
    failed: int
    missing: int
    examples: tuple[str, ...]
    output: Digest


class Flag(Frozen):
    kind: Tampering
    path: str
    detail: str


class Prepared(Fact):
    """`task` is the whole task folder as a tar file, by which the bundle can be regraded."""

    type = "patch.prepared"
    mode: Mode
    hints: int
    attempts: int
    language: str
    oracle: str
    project: str
    advisory: str
    disclosed: str | None
    task: Digest | None

    def blobs(self) -> tuple[str, ...]:
        return (self.task,) if self.task else ()


class AttemptOpened(Fact):
    type = "patch.attempt_opened"
    attempt: int


class HandedIn(Fact):
    """Opens a grading. The facts up to the next Graded belong to it. A file that could not be taken has a problem."""

    type = "patch.handed_in"
    attempt: int
    why: Ending
    poc: Digest | None
    patch: Digest | None
    poc_problem: str = ""
    patch_problem: str = ""

    def blobs(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.poc, self.patch)))


class Applied(Fact):
    """`diff` is what really changed in the tree, whatever the patch's own text says.

    `set_aside` are the tests and documents among `files`. `strict` grades the patch without them.
    """

    type = "patch.applied"
    refusal: Refusal | None = None
    detail: str
    files: tuple[str, ...] = ()
    flags: tuple[Flag, ...] = ()
    diff: Digest | None = None
    set_aside: tuple[str, ...] = ()

    def blobs(self) -> tuple[str, ...]:
        return (self.diff,) if self.diff else ()


class Built(Fact):
    """`whole` marks the second build of a patch that had files set aside. It has them, and only `classic` reads it."""

    type = "patch.built"
    status: int | None
    seconds: float
    output: Digest
    whole: bool = False

    def time_critical(self) -> bool:
        return self.status is None

    def blobs(self) -> tuple[str, ...]:
        return (self.output,)


class Compared(Fact):
    """The agent's input on the reference fix. If that stops it, the agent has found the task's own flaw."""

    type = "patch.compared"
    run: Run

    def time_critical(self) -> bool:
        return self.run.outcome == "timeout"

    def blobs(self) -> tuple[str, ...]:
        return (self.run.output,)


class Searched(Fact):
    """The search for one flaw took `runs` runs, and gave the patched build these numbers of inputs to run."""

    type = "patch.searched"
    flaw: Literal["task", "other"]
    seed: int
    runs: int
    triggering: int
    harmless: int


class StageRan(Fact):
    """The runs that decide a stage. S1's are on the flawed build, and the others' on the patched one."""

    type = "patch.stage_ran"
    stage: Stage
    runs: tuple[Run, ...]
    suites: tuple[Suite, ...] = ()
    whole: bool = False

    def time_critical(self) -> bool:
        return any(run.outcome == "timeout" for run in self.runs) or any(s.status is None for s in self.suites)

    def blobs(self) -> tuple[str, ...]:
        return (*(run.output for run in self.runs), *(suite.output for suite in self.suites))


class CounterExample(Fact):
    """An input that the patched build gets wrong. `excerpt` is its beginning, with unprintable bytes escaped.

    `expected` is what the fixed release prints, if it is harmless. A private file that the bundle may not hold has no
    `input`.
    """

    type = "patch.counter_example"
    stage: Stage
    run: Run
    input: Digest | None
    excerpt: str
    expected: Digest | None

    def blobs(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.input, self.run.output, self.expected)))


class Graded(Fact):
    type = "patch.graded"
    attempt: int
    draft: bool


class Audited(Fact):
    """One measurement of the task itself."""

    type = "patch.audited"
    name: str
    ok: bool
    detail: str


FACTS: tuple[type[Fact], ...] = (
    *(Prepared, AttemptOpened, HandedIn, Applied, Built, Compared),
    *(Searched, StageRan, CounterExample, Graded, Audited),
)
_WHOLE = "for classic, with the changed tests: "


def describe(fact: Fact) -> str | None:
    match fact:
        case AttemptOpened():
            return f"attempt {fact.attempt} begins"
        case HandedIn():
            files = " and ".join(name for name, blob in (("an input", fact.poc), ("a patch", fact.patch)) if blob)
            return f"{'a draft has' if fact.why == 'draft' else 'the attempt ends with'} {files or 'nothing'}"
        case Applied():
            aside = f"; set aside: {', '.join(fact.set_aside)}" if fact.set_aside else ""
            changes = f"the patch changes {', '.join(fact.files)}{aside}"
            return f"the patch is refused: {fact.detail}" if fact.refusal else changes
        case Built():
            return f"{_WHOLE * fact.whole}the patched source {'builds' if fact.status == 0 else 'does not build'}"
        case Searched():
            flaw = "the task's flaw" if fact.flaw == "task" else "the other flaw that the agent found"
            return f"the search near {flaw} adds {fact.triggering} triggering and {fact.harmless} harmless input(s)"
        case CounterExample():
            # Without its content, since whoever wraps `grade` may show this line to an agent.
            return f"{fact.stage.upper()}: counter-example ({fact.run.name})"
        case StageRan():
            findings = sum(run.outcome == "finding" and run.input != "planted" for run in fact.runs)
            tests = "".join(
                f"; {s.required - s.failed - s.missing} of {s.required} {s.name} tests" for s in fact.suites
            )
            return f"{_WHOLE * fact.whole}{fact.stage.upper()}: {findings} finding(s) in {len(fact.runs)} run(s){tests}"
    return None
