"""The folder of one run of authoring. Files appear in it atomically, and none is overwritten."""

import contextlib
import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from tiltyard.core.errors import BadInput, PlatformError
from tiltyard.core.task import File, Tree
from tiltyard.core.values import Digest, Frozen
from tiltyard.store.tasks import DRAFT_FILE
from tiltyard.store.writer import prepare_folder
from tiltyard.workflows.authoring.record import DraftRecord, encode, read_stored

PIN_FILE, ACCEPTED = "authoring.json", "task"
_ELSEWHERE = "Choose another folder with --out."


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
        if (
            os.path.lexists(path)
            and read_stored(path, DraftRecord, advice).rounds[-1].author != record.rounds[-1].author
        ):
            raise BadInput(f"{path}: this is of another draft than the bundles now hold. {advice}")
        return
    with _staged(folder) as staged:
        for name, file in {**files, DRAFT_FILE: File(encode(record))}.items():
            (target := staged / name).parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(file.content)
            target.chmod(0o755 if file.executable else 0o644)
