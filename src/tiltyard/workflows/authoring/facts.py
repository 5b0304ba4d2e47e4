"""What a step of authoring is, and what its episode records."""

from typing import Literal

from pydantic import Field

from tiltyard.core.events import Fact
from tiltyard.core.task import TaskSpec, Tree
from tiltyard.core.topology import Packages, Source
from tiltyard.core.validation import Location
from tiltyard.core.values import Digest, Duration, Frozen

ROLE = "agent"
MOST_ROUNDS = 4
Topic = Literal["rules", "cheats", "solvability"]
AuthoringStep = Literal["author", Topic, "referee"]
ReviewVerdict = Literal["pass", "fail"]
Decision = Literal["accept", "revise", "reject"]


class StepSpec(TaskSpec):
    """A step's task is its material. `target` is the game that the draft is for, and `releases` an advisory's."""

    target: str
    packages: Packages = Field(default_factory=Packages)
    releases: dict[str, Source] = Field(default_factory=dict)

    def problems(self, files: Tree) -> list[tuple[Location, str]]:
        return [(("game",), "authoring has no tasks of its own. Run: tiltyard task author")]


class StepRules(Frozen):
    step: AuthoringStep = "author"
    round: int = Field(default=1, ge=1, le=MOST_ROUNDS)
    time: Duration = Field(default=1800, ge=1)


class StoredFile(Frozen):
    blob: Digest
    executable: bool


class Drafted(Fact):
    """What the draft's folder held when the step ended. `problem` says what could not be taken from it."""

    type = "authoring.drafted"
    files: dict[str, StoredFile]
    problem: str
    submitted: bool

    def blobs(self) -> tuple[str, ...]:
        return tuple(file.blob for file in self.files.values())


class Reviewed(Fact):
    type = "authoring.reviewed"
    source = "agent"
    verdict: ReviewVerdict
    findings: str


class Ruled(Fact):
    type = "authoring.ruled"
    source = "agent"
    decision: Decision
    reasons: str


class Declined(Fact):
    type = "authoring.declined"
    source = "agent"
    reason: str


FACTS: tuple[type[Fact], ...] = (Drafted, Reviewed, Ruled, Declined)


def describe(fact: Fact) -> str | None:
    match fact:
        case Drafted():
            how = "hands in" if fact.submitted else "leaves"
            return f"the author {how} {len(fact.files)} file(s)"
        case Reviewed():
            return f"the review, model-written, says {fact.verdict}: {fact.findings}"
        case Ruled():
            return f"the ruling, model-written, says {fact.decision}: {fact.reasons}"
        case Declined():
            return f"the agent declines: {fact.reason}"
    return None
