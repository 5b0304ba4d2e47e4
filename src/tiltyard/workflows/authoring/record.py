"""A draft's record, `draft.json`: how each round went, up to the one that made the draft."""

import json
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, Field

from tiltyard.core.deployer import Check
from tiltyard.core.errors import BadInput
from tiltyard.core.text import decode
from tiltyard.core.validation import validate
from tiltyard.core.values import Digest, Frozen
from tiltyard.store.trees import read_file
from tiltyard.workflows.authoring.briefing import quoted
from tiltyard.workflows.authoring.facts import Decision, ReviewVerdict, Topic

M = TypeVar("M", bound=BaseModel)
RoundResult = Literal["failed", "returned", "rejected", "accepted"]


class CheckEvidence(Frozen):
    """What `task check` found. `digest` is None for files that are not a task. Bundles lie in the run's folder."""

    digest: Digest | None
    checks: tuple[Check, ...]
    bundles: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return bool(self.checks) and all(check.ok for check in self.checks)


class Work(Frozen):
    """Who took a step, and the bundle that records it."""

    entrant: str
    bundle: str


class DraftReview(Work):
    model_written: Literal[True] = True
    topic: Topic
    verdict: ReviewVerdict
    findings: str


class Ruling(Work):
    model_written: Literal[True] = True
    decision: Decision
    reasons: str


class AuthoringRound(Frozen):
    """A draft that fails its checks gets no reviews and no ruling."""

    number: int
    outcome: RoundResult
    author: Work
    evidence: CheckEvidence
    reviews: tuple[DraftReview, ...] = ()
    ruling: Ruling | None = None

    @property
    def reason(self) -> str:
        failures = (f"{check.name}: {check.detail}" for check in self.evidence.checks if not check.ok)
        return self.ruling.reasons if self.ruling else "\n".join(failures)


class DraftRecord(Frozen):
    version: Literal[1] = 1
    source: str
    rounds: tuple[AuthoringRound, ...] = Field(min_length=1)


def findings(evidence: CheckEvidence, reviews: tuple[DraftReview, ...], ruling: Ruling | None = None) -> str:
    """The findings as text for the next agent's brief."""
    checks = (f"{'ok' if c.ok else 'FAIL'}: {c.name}: {c.detail}".removesuffix(": ") for c in evidence.checks)
    sections = {f"`task check` {'passes' if evidence.ok else 'fails'}": "\n".join(checks)}
    sections |= {f"The review of {review.topic}: {review.verdict}": review.findings for review in reviews}
    sections |= {f"The referee: {ruling.decision}": ruling.reasons} if ruling else {}
    return "\n\n".join(f"### {heading}\n\n{quoted(text)}" for heading, text in sections.items())


def encode(value: BaseModel) -> bytes:
    return json.dumps(value.model_dump(mode="json"), indent=2).encode() + b"\n"


def read_stored(path: Path, model: type[M], advice: str) -> M:
    """Reads a JSON file that Tiltyard wrote. `advice` says what to do if it has been damaged."""
    try:
        data = json.loads(decode(read_file(path).content))
    except (ValueError, RecursionError) as error:
        raise BadInput(
            f"{path}:{getattr(error, 'lineno', 1)}: this is not the JSON that was written. {advice}"
        ) from None
    if isinstance(data, dict) and type(version := data.get("version")) is int and version > 1:
        raise BadInput(f"{path}: this file is version {version}, and this Tiltyard reads up to 1. Upgrade Tiltyard.")
    try:
        return validate(model, data, lambda _: str(path))
    except BadInput as error:
        raise BadInput(f"{str(error).splitlines()[0]} The file was changed. {advice}") from None
