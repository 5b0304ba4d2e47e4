"""The one writer of a bundle."""

import contextlib
import fcntl
import json
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

from tiltyard.core.episode import Manifest
from tiltyard.core.errors import BadInput, PlatformError
from tiltyard.core.events import Ended, Event, Fact
from tiltyard.core.values import sha256
from tiltyard.store import chain


def prepare_folder(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise BadInput(f"{out}: cannot put bundles there: {cause}. Choose another folder with --out.") from None
    if not os.access(out, os.W_OK | os.X_OK):
        raise BadInput(f"{out}: cannot put bundles there: it is not writable. Choose another folder with --out.")


class BundleWriter:
    """Until it is sealed the manifest says `interrupted`, so that a killed referee needs to write nothing more."""

    def __init__(self, out: Path, manifest: Manifest) -> None:
        stamp = "".join(filter(str.isdigit, manifest.created))
        self.path = out.absolute() / f"{stamp[:8]}-{stamp[8:14]}-{manifest.task.name}-{secrets.token_hex(4)}"
        self._manifest = manifest.model_dump(mode="json")
        self._head, self._count = chain.genesis(self._manifest), 0
        with self._writing():
            self.path.mkdir()
            (self.path / chain.BLOBS).mkdir()
            self._log = os.open(self.path / chain.EVENTS, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o666)
            # Tells readers that the episode is still being played.
            fcntl.flock(self._log, fcntl.LOCK_EX)
            self._publish("interrupted", None)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise PlatformError(f"cannot write the bundle {self.path}: {error.strerror}") from error

    def _replace(self, name: str, content: bytes) -> None:
        draft = self.path / ".draft"
        with draft.open("wb") as target:
            target.write(content)
            target.flush()
            os.fsync(target.fileno())
        draft.replace(self.path / name)

    def _publish(self, status: str, seal: dict[str, object] | None) -> None:
        text = json.dumps(self._manifest | {"status": status, "seal": seal}, indent=2)
        self._replace(chain.MANIFEST, text.encode() + b"\n")

    def append(self, t: float, fact: Fact) -> Event:
        event = Event(self._count, round(t, 4), fact)
        line, digest = chain.encode(event, self._head)
        with self._writing():
            if (written := os.write(self._log, line)) < len(line):
                os.ftruncate(self._log, os.fstat(self._log).st_size - written)
                raise OSError(0, "the disk is full")
        self._head, self._count = digest, self._count + 1
        return event

    def put(self, content: bytes) -> str:
        digest = sha256(content)
        name = f"{chain.BLOBS}/{digest.removeprefix('sha256:')}"
        if not (self.path / name).exists():
            with self._writing():
                self._replace(name, content)
        return digest

    def seal(self, t: float, ending: Ended) -> None:
        try:
            self.append(t, ending)
            with self._writing():
                os.fsync(self._log)
                self._publish(ending.status, {"events": self._count, "head": self._head})
        finally:
            os.close(self._log)
