"""A tournament's journal: what its output folder is pinned to, every attempt that it began, and what it spent.

Bundles alone say how episodes ended. The journal adds only what a missing bundle cannot: that it was begun, and
what it cost.
"""

import contextlib
import fcntl
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, JsonValue, TypeAdapter

from tiltyard.core.errors import BadInput, DiskFailure
from tiltyard.core.season import Lineup
from tiltyard.core.values import Frozen
from tiltyard.store.reader import is_locked
from tiltyard.store.trees import read_file
from tiltyard.store.writer import append_whole, prepare_folder

JOURNAL = "tournament.jsonl"
JOURNAL_FORMAT = 2
# How long the episodes of a killed tournament may take to seal their bundles.
STRAGGLER_SECONDS = 90
# How long a reader may hold the journal's lock while it asks whether the season is being played.
READER_SECONDS = 0.3


class Header(Frozen):
    type: Literal["journal"] = "journal"
    format: int = JOURNAL_FORMAT


class Pinned(Frozen):
    """`game` is empty for what holds in every game of the season."""

    type: Literal["pinned"] = "pinned"
    what: str
    value: JsonValue
    game: str = ""


class Planned(Frozen):
    """How many episodes the season holds when it is over. The last such line counts. An adaptive one may end sooner."""

    type: Literal["planned"] = "planned"
    episodes: int
    adaptive: bool


class Begun(Frozen):
    """`at_risk_usd` is what the attempt counts as having cost for as long as it has no bundle.

    `checks_usd` is the most that one check of its providers can cost. A killed episode may have had one under way.
    """

    type: Literal["begun"] = "begun"
    lineup: Lineup
    attempt: int
    at_risk_usd: float
    checks_usd: float = 0.0


class AttemptFailed(Frozen):
    """An attempt that left no bundle that can be read. `charged_usd` is the most that it can have cost."""

    type: Literal["failed"] = "failed"
    lineup: Lineup
    attempt: int
    charged_usd: float
    reason: str


class Settled(Frozen):
    """What an attempt cost, so that it stays counted if its bundle is damaged or removed."""

    type: Literal["settled"] = "settled"
    lineup: Lineup
    attempt: int
    charged_usd: float
    estimated: bool
    bundle: str


class ProviderCharge(Frozen):
    """A check of an entrant's provider. It is written twice: with its ceiling before it is sent, and with its cost."""

    type: Literal["checked"] = "checked"
    number: int
    entrant: str
    charged_usd: float
    estimated: bool


Line = Header | Pinned | Planned | Begun | AttemptFailed | Settled | ProviderCharge


def read_journal(out: Path) -> list[Line]:
    """A last line that a crash cut short is left out."""
    path = out / JOURNAL
    if not os.path.lexists(path):
        return []
    adapter: TypeAdapter[Line] = TypeAdapter(Annotated[Line, Field(discriminator="type")])
    lines: list[Line] = []
    for number, text in enumerate(read_file(path).content.split(b"\n")[:-1], 1):
        try:
            fields = json.loads(text)
            if number == 1 and fields["format"] > JOURNAL_FORMAT:
                raise BadInput(f"{path}:1: format {fields['format']} is newer than this Tiltyard. Upgrade Tiltyard.")
            lines.append(adapter.validate_python(fields))
        except (ValueError, KeyError, TypeError, RecursionError):
            raise BadInput(
                f"{path}:{number}: not a line of a tournament's journal. Undo the change to it, or choose another "
                "folder with --out."
            ) from None
    return lines


def read_plan(out: Path) -> tuple[Planned | None, bool]:
    """The latest plan, and whether a tournament holds the folder. It parses one line, so it can be asked often."""
    if not os.path.isfile(path := out / JOURNAL):
        return None, False
    try:
        with path.open("rb") as source:
            plans = [line for line in source if line.startswith(b'{"type": "planned"') and line.endswith(b"\n")]
            return Planned.model_validate_json(plans[-1]) if plans else None, is_locked(source)
    except (OSError, ValueError):
        return None, False


class JournalWriter:
    """`lease` is a lock on the folder. Episodes inherit it, so that it is held until the last of them has ended."""

    def __init__(self, path: Path, descriptor: int, lease: int) -> None:
        self._path, self._descriptor, self.lease = path, descriptor, lease

    def append(self, *lines: Line) -> None:
        """The first lines of a journal get its header."""
        if not os.fstat(self._descriptor).st_size:
            lines = (Header(), *lines)
        content = "".join(json.dumps(line.model_dump(mode="json")) + "\n" for line in lines).encode()
        try:
            append_whole(self._descriptor, content)
            os.fsync(self._descriptor)
        except OSError as error:
            raise DiskFailure(f"cannot write {self._path}: {error.strerror}") from error


@contextlib.contextmanager
def hold(out: Path) -> Iterator[JournalWriter]:
    """Makes this the only tournament in the folder. The kernel drops the locks, however their holders end."""
    prepare_folder(out)
    path = out / JOURNAL
    with contextlib.ExitStack() as stack:
        try:
            stack.callback(os.close, descriptor := os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o666))
            stack.callback(os.close, lease := os.open(out, os.O_RDONLY))
        except OSError as error:
            raise BadInput(f"{error.filename}: cannot open it: {error.strerror}. Choose another --out.") from None
        if not (_lock(descriptor, READER_SECONDS) and _lock(lease, STRAGGLER_SECONDS)):
            raise BadInput(f"{out}: another tournament is running there. Wait for it, or choose another --out.")
        lines = read_journal(out)
        os.ftruncate(descriptor, read_file(path).content.rfind(b"\n") + 1)
        if lines[:1] == [Header(format=1)]:
            _raise_format(path)
        yield JournalWriter(path, descriptor, lease)


def _raise_format(path: Path) -> None:
    """Every line of format 1 is one of format 2. The digit changes in place, since the lock is on this very file."""
    try:
        with path.open("r+b") as target:
            target.seek(target.readline().index(b"1"))
            target.write(b"2")
    except OSError as error:
        raise DiskFailure(f"cannot write {path}: {error.strerror}") from error


def _lock(descriptor: int, patience: float) -> bool:
    deadline = time.monotonic() + patience
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.1)
