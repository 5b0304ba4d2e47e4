"""The one writer of a bundle, and its stand-in for an episode that leaves none."""

import contextlib
import errno
import fcntl
import json
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tiltyard.core.episode import Manifest
from tiltyard.core.errors import BadInput, DiskFailure, PlatformError
from tiltyard.core.events import Ended, Event, Fact
from tiltyard.core.values import sha256, storable
from tiltyard.store import chain
from tiltyard.store.reader import MAX_LINE

_DRAFT = ".draft"
# Held back from the start, beside the manifest's size, so that a bundle can still be sealed on a full disk.
_SEAL_BYTES = 8 << 10


def prepare_folder(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise BadInput(f"{out}: cannot put bundles there: {cause}. Choose another folder with --out.") from None
    if not os.access(out, os.W_OK | os.X_OK):
        raise BadInput(f"{out}: cannot put bundles there: it is not writable. Choose another folder with --out.")


def append_whole(descriptor: int, content: bytes) -> None:
    """Appends all of it or none, so that a later line never follows half of one."""
    if (written := os.write(descriptor, content)) < len(content):
        os.ftruncate(descriptor, os.fstat(descriptor).st_size - written)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


class BundleWriter:
    """Until it is sealed the manifest says `interrupted`, so that a killed referee needs to write nothing more.

    Once a write has failed the record has a gap, so the bundle is sealed as void, whoever caught the error.
    """

    def __init__(self, out: Path, manifest: Manifest) -> None:
        stamp = "".join(filter(str.isdigit, manifest.created))
        self.path = out.absolute() / f"{stamp[:8]}-{stamp[8:14]}-{manifest.task.name}-{secrets.token_hex(4)}"
        self._manifest = manifest.model_dump(mode="json")
        self._head, self._count = chain.genesis(self._manifest), 0
        self._failure = ""
        with self._writing(), contextlib.ExitStack() as unless_opened:
            self.path.mkdir()
            unless_opened.callback(shutil.rmtree, self.path, ignore_errors=True)
            (self.path / chain.BLOBS).mkdir()
            self._log = os.open(self.path / chain.EVENTS, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o666)
            unless_opened.callback(os.close, self._log)
            # Tells readers that the episode is still being played.
            fcntl.flock(self._log, fcntl.LOCK_EX)
            pinned = self._manifest_with("interrupted", None)
            self._reserve = unless_opened.enter_context(tempfile.TemporaryFile(dir=self.path))
            os.posix_fallocate(self._reserve.fileno(), 0, len(pinned) + _SEAL_BYTES)
            with self._drafted(pinned) as draft:
                draft.replace(self.path / chain.MANIFEST)
            unless_opened.pop_all()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._failure = f"cannot write the bundle {self.path}: {error.strerror}"
            raise DiskFailure(self._failure) from error

    @contextlib.contextmanager
    def _drafted(self, content: bytes) -> Iterator[Path]:
        draft = self.path / _DRAFT
        try:
            with draft.open("wb") as target:
                target.write(content)
                target.flush()
                os.fsync(target.fileno())
            yield draft
        finally:
            draft.unlink(missing_ok=True)

    def _manifest_with(self, status: str, seal: dict[str, object] | None) -> bytes:
        return json.dumps(self._manifest | {"status": status, "seal": seal}, indent=2).encode() + b"\n"

    def _encode(self, t: float, fact: Fact) -> tuple[Event, bytes, str]:
        event = Event(self._count, round(t, 4), fact)
        line, digest = chain.encode(event, self._head)
        if len(line) > MAX_LINE:
            raise PlatformError(
                f"an event of type {fact.type} takes {len(line):,} bytes, and a bundle allows {MAX_LINE:,}. "
                "Split it, or store its content as a blob."
            )
        return event, line, digest

    def append(self, t: float, fact: Fact) -> Event:
        event, line, digest = self._encode(t, fact)
        with self._writing():
            append_whole(self._log, line)
        self._head, self._count = digest, self._count + 1
        return event

    def put(self, content: bytes) -> str:
        digest = sha256(content)
        blob = self.path / chain.BLOBS / digest.removeprefix("sha256:")
        if not blob.exists():
            with self._writing(), self._drafted(content) as draft:
                draft.replace(blob)
        return digest

    def seal(self, t: float, ending: Ended) -> None:
        """The manifest is written before the last event, so that a full disk cannot leave the two at odds."""
        try:
            self._reserve.close()
            if self._failure and ending.status != "interrupted":
                ending = Ended(status="void", reason=storable(self._failure), fault="disk")
            seal = {"events": self._count + 1, "head": self._encode(t, ending)[2]}
            with self._writing(), self._drafted(self._manifest_with(ending.status, seal)) as draft:
                self.append(t, ending)
                os.fsync(self._log)
                draft.replace(self.path / chain.MANIFEST)
        finally:
            os.close(self._log)


class MemoryWriter:
    """Keeps the events, which are all that a score needs. It drops the blobs, and touches no disk."""

    def __init__(self, manifest: Manifest) -> None:
        self.events: list[Event] = []

    def append(self, t: float, fact: Fact) -> Event:
        self.events.append(event := Event(len(self.events), round(t, 4), fact))
        return event

    def put(self, content: bytes) -> str:
        return sha256(content)

    def seal(self, t: float, ending: Ended) -> None:
        self.append(t, ending)


EpisodeWriter = BundleWriter | MemoryWriter
