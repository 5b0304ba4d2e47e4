"""A person's approval of a draft, `approval.json`. It holds for one digest of the task and one of its record."""

import os
import shlex
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from tiltyard.core.errors import BadInput
from tiltyard.core.task import Task
from tiltyard.core.values import Digest, Frozen, sha256
from tiltyard.store.tasks import APPROVAL_FILE, DRAFT_FILE
from tiltyard.workflows.authoring.folder import DraftRecord, encode, read_stored, write_file


class Approval(Frozen):
    version: Literal[1] = 1
    digest: Digest
    record: Digest
    by: str
    at: str


@dataclass(frozen=True)
class OpenedDraft:
    """A draft as it was when it was opened, so that what is approved is what was shown."""

    task: Task[Any]
    record: DraftRecord

    @property
    def edited(self) -> bool:
        """Whether the task is no longer the one that was checked and reviewed."""
        return self.record.rounds[-1].evidence.digest != self.task.digest

    @property
    def _pins(self) -> tuple[str, str]:
        return self.task.digest, sha256(self.record.model_dump_json(exclude_unset=True).encode())

    def covered_by(self, approval: Approval) -> bool:
        return (approval.digest, approval.record) == self._pins

    def approve(self, by: str) -> Approval:
        digest, record = self._pins
        approval = Approval(digest=digest, record=record, by=by, at=datetime.now(UTC).isoformat(timespec="seconds"))
        write_file(Path(self.task.path, APPROVAL_FILE), encode(approval))
        return approval


def open_draft(task: Task[Any]) -> OpenedDraft:
    """Only a draft that the pipeline accepted has one."""
    if not os.path.lexists(path := Path(task.path, DRAFT_FILE)):
        raise BadInput(f"{task.path}: not a draft, since it has no {DRAFT_FILE}. Only agents' drafts need approval.")
    record = read_stored(path, DraftRecord, "Undo the change.")
    if (last := record.rounds[-1]).outcome != "accepted" or not last.evidence.ok:
        raise BadInput(
            f"{task.path}: this draft of round {last.number} was not accepted, so it cannot be approved. "
            "To have it mended, give its folder to `tiltyard task author`."
        )
    return OpenedDraft(task, record)


def require_approval(task: Task[Any]) -> None:
    """Passes any task that is not a draft."""
    record, signed = (Path(task.path, name) for name in (DRAFT_FILE, APPROVAL_FILE))
    if not os.path.lexists(record):
        if os.path.lexists(signed):
            raise BadInput(f"{record} is gone, which voids the approval of {task.spec.name}. Put it back.")
        return
    opened, advice = open_draft(task), f"Run: tiltyard task approve {shlex.quote(task.path)}"
    if not os.path.lexists(signed):
        raise BadInput(f"{task.spec.name} is a draft that no person has approved. {advice}")
    if not opened.covered_by(read_stored(signed, Approval, advice)):
        raise BadInput(f"{task.spec.name} was edited after it was approved, which voids the approval. {advice}")
