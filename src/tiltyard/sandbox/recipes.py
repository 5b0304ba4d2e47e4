"""What building an image layer takes, whichever deployer builds it."""

import contextlib
import hashlib
import itertools
import os
import re
import subprocess
import textwrap
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import anyio
from anyio.streams.text import TextReceiveStream

from tiltyard.core.deployer import STILL_GOING, Completed, Progress
from tiltyard.core.errors import BadInput, NotReady, unwrapped
from tiltyard.core.task import File, Tree, tree_digest
from tiltyard.core.topology import Build, Image, Limits, Packages, PinnedFile, Source
from tiltyard.core.values import sha256
from tiltyard.sandbox import downloads, system

MAX_PINNED = 4 << 30
BUILD_SECONDS = 1800
# This machine's, as images and Dockerfiles name it.
ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}.get(os.uname().machine, os.uname().machine)
# An imported project may compile for an hour, and test for as long again.
IMAGE_BUILD_SECONDS = 4 * 3600
BUILD_LIMITS = Limits(memory_mb=6144, disk_mb=4096, processes=2048, cpus=os.cpu_count() or 1)
_NETWORK_FAILURES = (
    "Failed to fetch",
    "NewConnectionError",
    "ProxyError",
    "SSLError",
    "EAI_AGAIN",
    "ECONNREFUSED",
    "error sending request",
    "cannot be reached",
)
# How pip, apt, npm and conda each say that the registry lacks a package or a version.
_ABSENT = re.compile(
    r"No matching distribution found for (\S+)"
    r"|Unable to locate package (\S+)|Version '\S+' for '(\S+)' was not found|Package '(\S+)' has no installation"
    r"|No matching version found for (\S+)\.$|'(\S+)' (?:is not in this registry|could not be found)"
    r"|No candidates were found for ([^\n]+?)\.?$",
    re.MULTILINE,
)
_ABSENT_FILE = re.compile(r"Failed to fetch \S*/(\S+) +404")
REMINDER_SECONDS = 15
LayerRecipe = Packages | Source | Build


def key(*recipe: str) -> str:
    return sha256("\0".join(recipe).encode()).removeprefix("sha256:")[:32]


BASE = key(downloads.RELEASE, downloads.BASE_PACKAGES, os.uname().machine)


def identity(step: LayerRecipe) -> list[str]:
    """Everything that decides a layer's content, except the layers below it and any container images."""
    if not isinstance(step, Build):
        return [step.model_dump_json()]
    pinned = [f"{path} {file.sha256}" for path, file in sorted(step.pinned.items())]
    return [tree_digest(step.files), step.script, *(source.folder for source in step.sources), *pinned]


def refuse_packages_on_a_container(image: Image) -> None:
    if image.base and image.packages != Packages():
        raise BadInput(f"packages cannot be added to the image {image.base}. Install them in its Dockerfile.")


@dataclass(frozen=True)
class BuildJob:
    """`downloading` jobs run with the machine's network, and hold nothing of a task's."""

    what: str
    script: str
    env: dict[str, str]
    files: Tree
    downloading: bool
    cure: str = "Correct the task."

    @property
    def title(self) -> str:
        return self.what[0].upper() + self.what[1:]

    @contextlib.asynccontextmanager
    async def reporting(self, progress: Progress) -> AsyncIterator[None]:
        """Says that the job has begun, and then how long it has taken, since a first build can take minutes."""

        async def remind() -> None:
            for seconds in itertools.count(REMINDER_SECONDS, REMINDER_SECONDS):
                await anyio.sleep(REMINDER_SECONDS)
                progress(f"{STILL_GOING} {seconds:g} s: {textwrap.shorten(self.what, 50, placeholder=' ...')}")

        progress(self.title)
        try:
            async with anyio.create_task_group() as group:
                group.start_soon(remind)
                yield
                group.cancel_scope.cancel()
        except ExceptionGroup as errors:
            raise unwrapped(errors) from None

    def require(self, done: Completed) -> None:
        if done.ok:
            return
        said = done.summary if self.downloading else ""
        absent = _ABSENT_FILE.findall(said)
        # pip finds no package when it cannot reach the registry, either.
        if not absent and any(sign in said for sign in _NETWORK_FAILURES):
            raise NotReady(f"{self.what} failed, {said}\nCheck this machine's network and proxy settings.")
        names = ", ".join(dict.fromkeys(absent + ["".join(groups) for groups in _ABSENT.findall(said)]))
        cause = f"The registry does not have {names}, which may have been withdrawn. " * bool(names)
        raise BadInput(f"{self.what} failed, {done.summary}\n{cause}{self.cure}")


def job(step: LayerRecipe) -> BuildJob:
    if isinstance(step, Build):
        files = {**step.files, **{path: File(_content(file)) for path, file in step.pinned.items()}}
        if step.online:
            cure = "Correct the task, or check this machine's network and proxy settings."
            return BuildJob(
                "preparing an image layer, with a network", step.script, downloads.proxies(), files, False, cure
            )
        return BuildJob("building an image layer", step.script, {}, files, False)
    borrowed = {path: File(text.encode()) for path, text in downloads.borrowed_files().items()}
    if isinstance(step, Source):
        env = downloads.environment([step.registry])
        return BuildJob(f"downloading {step}", downloads.fetch_script(step), env, borrowed, True)
    what = "installing " + textwrap.shorten(", ".join(step.debian + step.conda + step.pypi + step.npm), 300)
    cure = "Check the packages' names and versions." + " One from PyPI needs a wheel for Python 3.11." * bool(step.pypi)
    env = downloads.environment([registry for registry, names in step if names])
    return BuildJob(what, downloads.install_script(step), env, borrowed, True, cure)


def _content(file: PinnedFile) -> bytes:
    path = Path(file.path)
    try:
        if not path.is_file() or path.stat().st_size > MAX_PINNED:
            raise BadInput(f"{path}: missing, or not a file of at most {MAX_PINNED >> 30} GiB. {file.cure}")
        content = path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path}: cannot read it: {error.strerror}. {file.cure}") from None
    # The message leaves out the real hash, since the task may have named one of the user's private files.
    if hashlib.sha256(content).hexdigest() != file.sha256.removeprefix("sha256:"):
        raise BadInput(f"{path}: its SHA-256 is not the one that the task pins. {file.cure}")
    return content


async def bootstrap(target: IO[bytes], progress: Progress) -> None:
    """Writes the base system to `target`, as a tar file."""
    environment = {"PATH": system.PATH, **downloads.proxies()}
    log = ""
    progress("Building the base image")
    os.fchmod(target.fileno(), 0o644)
    with downloads.debian_keys() as keys:
        process = await anyio.open_process(
            downloads.bootstrap_command(keys), stdin=subprocess.DEVNULL, stdout=target, env=environment, cwd="/"
        )
        assert process.stderr
        async for text in TextReceiveStream(process.stderr, errors="replace"):
            log += text
            for step in re.findall(r"^I: ([a-z -]+)\.\.\.$", text, re.MULTILINE):
                progress(f"Building the base image: {step}")
    if await process.wait():
        raise NotReady(
            f"cannot build the base image:\n{log[-1500:].strip()}\n"
            "Check the network, or set TILTYARD_DEBIAN_MIRROR, and run `tiltyard setup` again."
        )
    progress("Building the base image: unpacking")
