"""A seat's host as an Inspect sandbox. Inspect imports this whenever it starts, so the engine loads later."""

import errno
import os
import posixpath
import shlex
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NoReturn, overload

import anyio
from inspect_ai.log._samples import sample_active
from inspect_ai.util import (
    ExecResult,
    LimitExceededError,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentLimits,
    SandboxTimeoutError,
    SandboxUnavailableError,
    sandboxenv,
)

from tiltyard.core.deployer import Completed
from tiltyard.core.errors import BadInput
from tiltyard.core.values import as_text, storable

if TYPE_CHECKING:
    from tiltyard.formats.inspect_eval.sample import SampleEpisode

METADATA_KEY = "tiltyard"
TRANSFER_SECONDS = 180
_WRITE = 'mkdir -p -- "${1%/*}/" && exec cat >"$1"'
_FILE_ERRORS = (errno.ENOENT, errno.EACCES, errno.EPERM, errno.EISDIR, errno.ENOTDIR, errno.ENOSPC, errno.EROFS)
_SIGNALLED = 128


@sandboxenv(name="tiltyard")
class SeatSandbox(SandboxEnvironment):
    """Files are carried by commands in the host, so that links, modes and users work as they do there."""

    _open: ClassVar[set["SampleEpisode"]] = set()

    def __init__(self, episode: "SampleEpisode") -> None:
        super().__init__()
        self.episode = episode

    @classmethod
    def default_concurrency(cls) -> int:
        return 2 * len(os.sched_getaffinity(0))

    @classmethod
    async def sample_init(cls, task_name: str, config: Any, metadata: dict[str, Any]) -> dict[str, SandboxEnvironment]:
        from tiltyard.formats.inspect_eval.sample import SampleEpisode, SampleOptions

        if METADATA_KEY not in metadata:
            raise BadInput("this sandbox is a seat in an episode. Make the task with tiltyard.inspect_task(TASK).")
        # Inspect has no public way to tell a sandbox the epoch or the model.
        active = sample_active()
        episode = SampleEpisode(SampleOptions(**metadata[METADATA_KEY]), active.model if active else None)
        try:
            await episode.begin(active.epoch if active else 1)
        except BaseException:
            await episode.close()
            raise
        cls._open.add(episode)
        return {"default": cls(episode)}

    @classmethod
    async def sample_cleanup(
        cls, task_name: str, config: Any, environments: dict[str, SandboxEnvironment], interrupted: bool
    ) -> None:
        for environment in environments.values():
            cls._open.discard(episode := environment.as_type(cls).episode)
            await episode.close()

    @classmethod
    async def task_cleanup(cls, task_name: str, config: Any, cleanup: bool) -> None:
        """Even with --no-sandbox-cleanup, since hosts cannot outlast the process."""
        while cls._open:
            await cls._open.pop().close()

    async def _run(self, argv: list[str], shown: str, user: str | None, timeout: int | None, **more: Any) -> Completed:
        from tiltyard.engine.driven_seat import SeatCommand

        shown = shown if user in (None, "root") else f"(as {user}) {shown}"
        done = await self.episode.execute(SeatCommand(argv, shown, timeout=timeout, **more), user)
        if done is None:
            await _end_sample()
        if done.status is None:
            printed = as_text(done.stderr + done.stdout)
            raise SandboxTimeoutError(f"the command was stopped after {timeout} s", printed, reason="command")
        return done

    def _path(self, path: str) -> str:
        return posixpath.join(self.episode.workdir, path)

    async def exec(  # noqa: PLR0913 - Inspect's signature
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        from tiltyard.engine.driven_seat import CANNOT_RUN

        limit = SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE
        shown = cmd[3] if len(cmd) == 4 and cmd[:3] == ["bash", "--login", "-c"] else shlex.join(cmd)
        given = {"stdin": _encoded(input or b""), "cwd": cwd and self._path(cwd), "env": env or {}, "limit": limit + 1}
        done = await self._run(cmd, shown, user, timeout, **given)
        stdout, stderr, status = as_text(done.stdout), as_text(done.stderr), done.status or 0
        if max(len(done.stdout), len(done.stderr)) > limit:
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE_STR, stderr + stdout)
        # The back ends say it in lower case, and a shell that ran and was refused something does not.
        if status == CANNOT_RUN and "permission denied" in stderr:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), cmd[0])
        return ExecResult(status == 0, status if status >= 0 else _SIGNALLED - status, stdout, stderr)

    async def write_file(self, file: str, contents: str | bytes, *, user: str | None = None) -> None:
        path, content = self._path(file), _encoded(contents)
        shown = f"cat >{shlex.quote(path)}  # {len(content):,} bytes"
        argv = ["/bin/sh", "-c", _WRITE, "sh", path]
        _check(await self._run(argv, shown, user, TRANSFER_SECONDS, stdin=content, transfer=True), file)

    @overload
    async def read_file(self, file: str, text: Literal[True] = True, *, user: str | None = None) -> str: ...

    @overload
    async def read_file(self, file: str, text: Literal[False], *, user: str | None = None) -> bytes: ...

    async def read_file(self, file: str, text: bool = True, *, user: str | None = None) -> str | bytes:
        limit, path = SandboxEnvironmentLimits.MAX_READ_FILE_SIZE, self._path(file)
        argv, shown = ["head", "-c", str(limit + 1), path], f"cat {shlex.quote(path)}"
        _check(done := await self._run(argv, shown, user, TRANSFER_SECONDS, limit=limit + 1, transfer=True), file)
        if len(done.stdout) > limit:
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None)
        return done.stdout.decode() if text else done.stdout


async def _end_sample() -> NoReturn:
    """As one of Inspect's limits does, so that the scorer runs. An error would only be shown to the model."""
    over = "The episode is over."
    if (active := sample_active()) and active.tg and not active.solve_has_ended:
        active.limit_exceeded(LimitExceededError("custom", value=0, limit=0, message=over))
        await anyio.lowlevel.checkpoint()
    raise SandboxUnavailableError(over)


def _encoded(content: str | bytes) -> bytes:
    return storable(content).encode() if isinstance(content, str) else content


def _check(done: Completed, file: str) -> None:
    """Raises the OSError that a failed transfer ends its message with."""
    if not done.ok:
        said = as_text(done.stderr).strip()
        code = next((code for code in _FILE_ERRORS if said.endswith(os.strerror(code))), None)
        raise OSError(code, os.strerror(code), file) if code else OSError(f"{file}: {done.summary}")
