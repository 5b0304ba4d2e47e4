"""What a run of authoring stores in its folder. Files appear there atomically, and none is overwritten.

Each draft has a record, `draft.json`: how each round went, up to the one that made the draft.
"""

import contextlib
import fcntl
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, Field

from tiltyard.core.deployer import Check
from tiltyard.core.errors import BadInput, PlatformError
from tiltyard.core.task import File, Tree
from tiltyard.core.text import decode
from tiltyard.core.validation import validate
from tiltyard.core.values import Digest, Frozen
from tiltyard.store.tasks import DRAFT_FILE
from tiltyard.store.trees import read_file
from tiltyard.store.writer import prepare_folder
from tiltyard.workflows.authoring.briefing import quoted
from tiltyard.workflows.authoring.facts import Decision, ReviewVerdict, Topic

M = TypeVar("M", bound=BaseModel)
RoundResult = Literal["failed", "returned", "rejected", "accepted"]
PIN_FILE, ACCEPTED = "authoring.json", "task"
_ELSEWHERE = "Choose another folder with --out."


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
        line = getattr(error, "lineno", 1)
        raise BadInput(f"{path}:{line}: this is not the JSON that was written. {advice}") from None
    if isinstance(data, dict) and type(version := data.get("version")) is int and version > 1:
        raise BadInput(f"{path}: this file is version {version}, and this Tiltyard reads up to 1. Upgrade Tiltyard.")
    try:
        return validate(model, data, lambda _: str(path))
    except BadInput as error:
        raise BadInput(f"{str(error).splitlines()[0]} The file was changed. {advice}") from None


class RunPin(Frozen):
    """What a folder's run is about. Its bundles say the rest."""

    version: Literal[1] = 1
    game: str
    source: str
    source_digest: Digest


def round_folder(out: Path, number: int) -> Path:
    return out / f"round-{number}"


@contextlib.contextmanager
def hold(out: Path, pin: RunPin) -> Iterator[None]:
    """Makes this the only run in the folder. The kernel drops the lock, however its holder ends."""
    prepare_folder(out)
    lease = os.open(out, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lease, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInput(f"{out}: another run is at work there. Wait for it, or choose another --out.") from None
        if os.path.lexists(path := out / PIN_FILE):
            before = read_stored(path, RunPin, _ELSEWHERE)
            if (before.game, before.source_digest) != (pin.game, pin.source_digest):
                raise BadInput(
                    f'{out}: a {before.game} task is drafted there from "{before.source}", and the game or the '
                    f"source's content is now another. {_ELSEWHERE}"
                )
        elif taken := [path for path in (out / ACCEPTED, round_folder(out, 1)) if os.path.lexists(path)]:
            raise BadInput(f"{taken[0]}: this is in the way. {_ELSEWHERE}")
        else:
            write_file(path, encode(pin))
        yield
    finally:
        os.close(lease)


@contextlib.contextmanager
def _staged(path: Path) -> Iterator[Path]:
    staged = path.with_name(f".arriving-{secrets.token_hex(4)}")
    try:
        yield staged
        staged.rename(path)
    except OSError as error:
        shutil.rmtree(staged, ignore_errors=True)
        with contextlib.suppress(OSError):
            staged.unlink()
        raise PlatformError(f"cannot write {path}: {error.strerror}") from error


def write_file(path: Path, content: bytes) -> None:
    with _staged(path) as staged, staged.open("xb") as target:
        target.write(content)
        target.flush()
        os.fsync(target.fileno())


def write_draft(folder: Path, files: Tree, record: DraftRecord) -> None:
    """A folder that is there already may hold a person's edits, and stays as it is."""
    if os.path.lexists(folder):
        path, advice = folder / DRAFT_FILE, "Move its folder away."
        author = record.rounds[-1].author
        if os.path.lexists(path) and read_stored(path, DraftRecord, advice).rounds[-1].author != author:
            raise BadInput(f"{path}: this is of another draft than the bundles now hold. {advice}")
        return
    with _staged(folder) as staged:
        for name, file in {**files, DRAFT_FILE: File(encode(record))}.items():
            (target := staged / name).parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(file.content)
            target.chmod(0o755 if file.executable else 0o644)
