"""The machine's programs, and Tiltyard's folder on it."""

import contextlib
import fcntl
import os
import shutil
import subprocess
from collections.abc import AsyncIterator
from pathlib import Path

import anyio

from tiltyard.core.errors import NotReady
from tiltyard.sandbox.keeper.host import ENVIRONMENT

PATH = ENVIRONMENT["PATH"]


def which(program: str) -> str | None:
    return shutil.which(program, path=PATH)


def output_of(*argv: str) -> str:
    """Empty if the program is missing or fails."""
    try:
        return subprocess.run(argv, capture_output=True, text=True, timeout=30, check=True).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        return ""


def cache(name: str, owner: int = -1, group: int = -1) -> Path:
    top = os.environ.get("TILTYARD_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "tiltyard")
    folder = Path(top).expanduser().absolute() / name
    try:
        # Private, because layers hold setuid programs and tasks' private files.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.chown(folder, owner, group)
    except OSError as error:
        raise NotReady(f"cannot use {folder} for images: {error.strerror}. Set TILTYARD_CACHE to another.") from error
    return folder


@contextlib.asynccontextmanager
async def locked(path: Path) -> AsyncIterator[None]:
    with path.open("w") as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                await anyio.sleep(0.05)
        yield
