"""The Deployer plug-in point: a topology in, live hosts out.

A host that cannot do what is asked raises HostError. A deployer that has itself failed raises PlatformError.
"""

import socket
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Literal, Protocol

from anyio.abc import ByteReceiveStream, ByteSendStream

from tiltyard.core.topology import HostSpec, Image, Link, Topology
from tiltyard.core.values import Frozen, as_text

Progress = Callable[[str], None]


# Begins a report on the step that is under way.
STILL_GOING = "Still going after"


def numbered_steps(progress: Progress, subject: str) -> Progress:
    """Says what each step of a build is for, and counts them. Cached steps say nothing, so there is no total."""
    number = 0

    def report(step: str) -> None:
        nonlocal number
        number += not step.startswith(STILL_GOING)
        progress(f"Setting up {subject}, step {number}: {step[:1].lower()}{step[1:]}")

    return report


OUTPUT_LIMIT = 1 << 20


class Check(Frozen):
    name: str
    ok: bool
    detail: str = ""


class Isolation(Frozen):
    """What a deployer enforces on this machine. It goes into the manifest."""

    backend: str
    level: str
    limits: str
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Completed:
    """`status` is None after a time-out, and negative after a signal. Output stops at OUTPUT_LIMIT bytes."""

    status: int | None
    stdout: bytes
    stderr: bytes

    @property
    def ok(self) -> bool:
        return self.status == 0

    @property
    def summary(self) -> str:
        ending = "timed out" if self.status is None else f"exit status {self.status}"
        return f"{ending}: {as_text(self.stdout[-1500:] + self.stderr[-1500:]).strip()}".removesuffix(": ")


class FileFacts(Frozen):
    """`access` holds r, w and x for what the asked-about user may really do, given every folder above and any ACL.

    `stamp` differs whenever the file has been changed or replaced.
    """

    kind: Literal["file", "folder", "link", "other"]
    owner: int
    mode: int
    size: int
    access: str
    stamp: str


class ProcessSeen(Frozen):
    """A `confined` process has given up `chroot` for good, and so has all that it starts."""

    host: str
    pid: int
    user: int
    command: str
    confined: bool = False


class ConnectionSeen(Frozen):
    """`source` is the host's own address, even where its subnet masquerades."""

    source: str
    source_port: int
    target: str
    port: int
    allowed: bool


class FileSeen(Frozen):
    host: str
    path: str
    action: Literal["read", "written", "removed"]


Observation = ProcessSeen | ConnectionSeen | FileSeen


class Process(Protocol):
    @property
    def stdin(self) -> ByteSendStream: ...

    @property
    def stdout(self) -> ByteReceiveStream: ...

    @property
    def stderr(self) -> ByteReceiveStream: ...

    async def wait(self) -> int: ...

    async def kill(self) -> None:
        """Ends the process and its process group."""

    async def aclose(self) -> None:
        """Lets go of the process and its streams. It keeps running."""


class Host(Protocol):
    """Users are numeric ids, so that nothing depends on a passwd file that the host's root can edit.

    `read`, `write`, `stat`, `processes` and `kill` work from outside: they run nothing in the host.
    """

    @property
    def spec(self) -> HostSpec: ...

    async def spawn(
        self, argv: Sequence[str], *, user: int = 0, cwd: str = "/", env: Mapping[str, str] | None = None
    ) -> Process: ...

    async def exec(
        self,
        argv: Sequence[str],
        *,
        user: int = 0,
        cwd: str = "/",
        env: Mapping[str, str] | None = None,
        stdin: bytes = b"",
        timeout: float = 60,
    ) -> Completed: ...

    async def read(self, path: str, *, limit: int = OUTPUT_LIMIT) -> bytes:
        """A regular file's content. A larger file than `limit` is an error."""

    async def write(self, path: str, content: bytes, *, mode: int = 0o644, owner: int = 0, group: int = 0) -> None:
        """Replaces the file, making any missing folders."""

    async def stat(self, path: str, *, user: int = 0) -> FileFacts | None: ...

    async def processes(self) -> list[ProcessSeen]: ...

    async def kill(self, pids: Sequence[int]) -> None: ...

    async def listen(self, port: int) -> socket.socket:
        """A listening socket that the host, and only the host, reaches at 127.0.0.1:`port`."""

    async def stop(self) -> None:
        """Ends every process. Files stay readable."""

    async def restore(self) -> None:
        """Starts the host again from its image."""


class Network(Protocol):
    """An episode's live hosts, and the links between them."""

    @property
    def hosts(self) -> Mapping[str, Host]: ...

    async def add_host(self, spec: HostSpec) -> Host: ...

    async def set_links(self, links: Sequence[Link]) -> None:
        """Replaces the rules at once. Open connections obey the new ones."""

    def observe(
        self, files: Mapping[str, Sequence[str]] | None = None
    ) -> AbstractAsyncContextManager[AsyncIterator[Observation]]:
        """Connections, new processes, and use of `files` (host name to existing paths), seen from outside."""

    async def watch(self, host: str, paths: Sequence[str]) -> None:
        """Adds existing paths to those that the open observer watches. A restored host needs this again."""


class Deployer(Protocol):
    """A back end, which builds images and makes hosts from them.

    One that builds containers may also have `async origins(image)`, which maps the name of each container image that a
    built image uses to what it stood for, such as its digest. That goes into the manifest.
    """

    async def diagnose(self) -> list[Check]:
        """What works on this machine. A failed check's detail holds the cure."""

    def install(self, confirm: Callable[[str], bool]) -> None:
        """Installs what the machine lacks, asking first. It has the terminal to itself, for a password."""

    async def prepare(self, progress: Progress) -> None:
        """Builds the base image, unless it is cached."""

    async def clean(self) -> None:
        """Removes the cached images."""

    async def isolation(self) -> Isolation:
        """Raises NotReady if this machine cannot seal a network."""

    async def build(self, image: Image, progress: Progress) -> str:
        """Builds what is not cached, and returns the digest of the image's content."""

    def deploy(self, topology: Topology, images: Mapping[str, Image]) -> AbstractAsyncContextManager[Network]:
        """`images` are built already, and the name `base` needs no entry.

        Whenever a host starts, it runs its image's /etc/rc.local in the background, if that is executable.
        """
