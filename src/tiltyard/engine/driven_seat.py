"""The agent of a seat that is driven from outside: it runs the commands that it is given, and records them."""

import contextlib
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

import anyio
from anyio.abc import ByteReceiveStream, TaskGroup

from tiltyard.agents.streams import ending
from tiltyard.core.agent import Seat
from tiltyard.core.deployer import OUTPUT_LIMIT, Completed, Process
from tiltyard.core.errors import HostError, PlatformError, leaves
from tiltyard.core.values import as_text, storable
from tiltyard.engine.seat import LiveSeat

# Of each command and each of its streams, so that one flood does not spend the seat's whole limit of output.
RECORDED_CHARACTERS = 64 << 10
# Time for a command that ends the play to print the referee's reply.
EXIT_SECONDS = 0.5
# A program that a command left in the background can hold its pipes open for ever. The wait is in many short turns,
# so that what the command printed is read however slow the machine is.
_DRAIN_TURNS, _DRAIN_SECONDS = 10, 0.005
# The latest commands whose background programs can still print. Each costs three open files.
MAX_BACKGROUND = 32
# The statuses of a command that could not start, and of one that outlasted the play.
CANNOT_RUN, CUT_SHORT = 126, -signal.SIGKILL.value


@dataclass(frozen=True)
class SeatCommand:
    """`shown` stands for the command in the bundle. Of each output stream, the first `limit` bytes are kept.

    With `transfer` it only carries a file in or out, so its input and output are not recorded.
    """

    argv: Sequence[str]
    shown: str
    stdin: bytes = b""
    user: int = 0
    cwd: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    timeout: float | None = None
    limit: int = OUTPUT_LIMIT
    transfer: bool = False


def shortened(text: str, most: int) -> str:
    """The beginning and the end, in at most `most` characters."""
    if len(text) <= most:
        return text
    half = (most - 50) // 2
    return f"{text[:half]}\n[{len(text) - 2 * half} characters left out]\n{text[-half:]}"


class DrivenSeat:
    """A game may seat a role several times, each with a new brief. `changed` is called when `playing` changes."""

    seat: LiveSeat
    _tasks: TaskGroup

    def __init__(self, changed: Callable[[], None]) -> None:
        self._changed = changed
        self.seated = self.playing = self._began = self._left = False
        self.new_brief = ""
        self._released = anyio.Event()
        self._failure: PlatformError | None = None
        self._running: dict[anyio.CancelScope, anyio.Event] = {}
        self._background: list[anyio.CancelScope] = []
        self._latest: SeatCommand | None = None

    async def setup(self, seat: Seat) -> None:
        self.seat, self.new_brief = cast(LiveSeat, seat), seat.brief
        self.seated, self._began, self._released = True, False, anyio.Event()

    async def run(self, seat: Seat) -> None:
        async with anyio.create_task_group() as self._tasks:
            self._began, self.playing = True, not self._left
            self._changed()
            try:
                if self.playing:
                    await self._released.wait()
            finally:
                self.playing = False
                with anyio.CancelScope(shield=True):
                    await self._end_commands()
                self._tasks.cancel_scope.cancel()
                self._changed()
        if self._failure:
            raise self._failure

    async def _end_commands(self) -> None:
        for scope in self._running:
            scope.deadline = anyio.current_time() + EXIT_SECONDS
        for ended in list(self._running.values()):
            await ended.wait()

    @property
    def can_act(self) -> bool:
        return self.playing and not (self.seat.play_over or self._released.is_set())

    @property
    def yet_to_start(self) -> bool:
        return self.seated and not (self._began or self.seat.play_over)

    def take_brief(self) -> str:
        """Empty unless the role has been seated since the last call."""
        brief, self.new_brief = self.new_brief, ""
        return brief

    def release(self) -> None:
        """Ends this seating, as an agent does by returning."""
        self._released.set()

    def leave(self) -> None:
        """Ends this seating and any later one."""
        self._left = True
        self.release()

    async def execute(self, command: SeatCommand) -> Completed:
        """Only while the seat `can_act`. A command that outlasts the play is killed."""
        status: int | None = CUT_SHORT
        stdout, stderr = bytearray(), bytearray()
        self._running[scope := anyio.CancelScope()] = anyio.Event()
        try:
            with self._voiding():
                self._record_start(command)
                try:
                    with scope:
                        status = await self._status(command, stdout, stderr)
                finally:
                    self._record_end(command, Completed(status, bytes(stdout), bytes(stderr)))
        finally:
            self._running.pop(scope).set()
        return Completed(status, bytes(stdout), bytes(stderr))

    @contextlib.contextmanager
    def _voiding(self) -> Iterator[None]:
        """A command runs outside the episode's tasks, so a failure of the platform must be handed to `run`."""
        try:
            yield
        except* PlatformError as failures:
            self._failure = cast(PlatformError, leaves(failures)[0])
            self.release()

    async def _status(self, command: SeatCommand, stdout: bytearray, stderr: bytearray) -> int | None:
        seat, argv = self.seat, [storable(word) for word in command.argv]
        cwd, env = command.cwd or seat.workdir, {**seat.environment, **command.env}
        try:
            if any("\0" in word for word in argv):
                raise HostError("a command cannot hold a null byte")
            # Otherwise a process could start with nobody left to end it.
            with anyio.CancelScope(shield=True):
                process = await seat.host.spawn(argv, user=command.user, cwd=cwd, env=env)
        except HostError as error:
            stderr += f"{error}\n".encode()
            return CANNOT_RUN
        status = None
        try:
            with anyio.move_on_after(command.timeout):
                status = await _exchange(process, command, stdout, stderr)
        finally:
            self._tasks.start_soon(self._discard_output, process)
            if status is None:
                with anyio.CancelScope(shield=True):
                    await process.kill()
        return status

    async def _discard_output(self, process: Process) -> None:
        """With its pipes closed, a program in the background would die the next time that it printed."""
        try:
            async with contextlib.aclosing(process), anyio.create_task_group() as streams:
                self._background.append(streams.cancel_scope)
                for oldest in self._background[:-MAX_BACKGROUND]:
                    oldest.cancel()
                streams.start_soon(_discard, process.stdout)
                streams.start_soon(_discard, process.stderr)
        finally:
            self._background.remove(streams.cancel_scope)

    def _report(self, stream: str, text: str) -> None:
        if text:
            self.seat.report(shortened(text, RECORDED_CHARACTERS), stream)

    def _record_start(self, command: SeatCommand) -> None:
        self._latest = command
        self._report("command", f"$ {command.shown}\n")
        if not command.transfer:
            self._report("stdin", as_text(command.stdin))

    def _record_end(self, command: SeatCommand, done: Completed) -> None:
        if self._latest is not command:
            self._latest = command
            self._report("status", f"[output of: {shortened(command.shown, 200)}]\n")
        if not command.transfer:
            self._report("stdout", as_text(done.stdout))
        self._report("stderr", as_text(done.stderr))
        self._report("status", status_line(command, done))


def status_line(command: SeatCommand, done: Completed) -> str:
    """Empty after a success."""
    if done.status is None:
        return f"[stopped after {command.timeout:g} s]\n"
    return f"[{ending(done.status)}]\n" if done.status else ""


async def _discard(stream: ByteReceiveStream) -> None:
    """Slowly, so that a flood costs the referee little."""
    async for _ in stream:
        await anyio.sleep(0.02)


async def _exchange(process: Process, command: SeatCommand, stdout: bytearray, stderr: bytearray) -> int:
    """Unlike a host's `exec`, it takes a limit, and leaves the caller what was printed before it was cancelled."""
    unfinished = [process.stdout, process.stderr]

    async def feed() -> None:
        with contextlib.suppress(anyio.BrokenResourceError):
            async with process.stdin:
                await process.stdin.send(command.stdin)

    async def keep(stream: ByteReceiveStream, kept: bytearray) -> None:
        async for chunk in stream:
            room = command.limit - len(kept)
            kept += chunk[:room]
            if not room:
                await anyio.sleep(0.002)
        unfinished.remove(stream)

    async with anyio.create_task_group() as streams:
        streams.start_soon(feed)
        streams.start_soon(keep, process.stdout, stdout)
        streams.start_soon(keep, process.stderr, stderr)
        status = await process.wait()
        for _ in range(_DRAIN_TURNS):
            if unfinished:
                await anyio.sleep(_DRAIN_SECONDS)
        streams.cancel_scope.cancel()
    return status
