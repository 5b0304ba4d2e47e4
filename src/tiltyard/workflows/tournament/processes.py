"""The processes that play a tournament's episodes, each one episode at a time.

A process reads its jobs from standard input, and stops cleanly when that is closed. So it cannot outlive whoever
started it, even if they are killed. Its imports take longer than a short episode, so it is kept for another.
"""

import contextlib
import gc
import json
import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import anyio
from anyio.abc import Process, UNIXSocketStream

from tiltyard.compose import plugins
from tiltyard.compose.entrants import MODEL_HARNESSES
from tiltyard.core.episode import Manifest
from tiltyard.core.errors import NotReady, TiltyardError, explain, fault_of, leaves
from tiltyard.core.values import as_text
from tiltyard.engine.episode import Spectator, run_episode
from tiltyard.engine.start_queue import SlotWait
from tiltyard.workflows.tournament.job import EpisodeJob, JobOutcome, assemble

# How long a process that was told to stop may take to seal its bundle.
GRACE_SECONDS = 60
# Bounds what a library's leak can add up to.
MOST_EPISODES = 100
# Any other runs the user's Python in the process, and could remember one episode in the next.
_FORGETFUL_HARNESSES = ("bot", "cmd", *MODEL_HARNESSES)
_BOOT = f"from {__name__} import main; main()"
_LOOK_SECONDS = 0.25
_HUNG_UP = (anyio.BrokenResourceError, anyio.EndOfStream, ConnectionError)
# Hears of an episode's wait for a start slot, and then gets None when the wait is over.
Waiting = Callable[[SlotWait | None], None]


@dataclass
class _EpisodeProcess:
    """It sends a byte on `line` when it is `free` for another job."""

    process: Process
    line: UNIXSocketStream
    report: IO[bytes]
    log: IO[bytes]
    free: bool = False

    async def play(self, job: EpisodeJob, out: Path, waiting: Waiting) -> JobOutcome:
        async def converse() -> None:
            with contextlib.suppress(*_HUNG_UP):
                await self.line.send(pickle.dumps((job, out.absolute())))
                await self.line.receive()
                self.free = True
                group.cancel_scope.cancel()

        self.free = False
        for file in (self.report, self.log):
            file.truncate(file.seek(0))
        async with anyio.create_task_group() as group:
            group.start_soon(converse)
            group.start_soon(_pass_on_waits, self.report, waiting)
            await self.process.wait()
            group.cancel_scope.cancel()
        return _outcome(self.report, self.log, self.process.returncode)

    async def aclose(self) -> None:
        with self.report, self.log, anyio.move_on_after(GRACE_SECONDS, shield=True):
            await self.line.aclose()
            await self.process.aclose()


async def _start(inherited: Sequence[int]) -> _EpisodeProcess:
    ours, theirs = socket.socketpair()
    with theirs, contextlib.ExitStack() as unless_started, anyio.CancelScope(shield=True):
        unless_started.enter_context(ours)
        # In memory, so that the process can still report a full disk.
        report, log = (
            unless_started.enter_context(open(os.memfd_create(name), "w+b", 0)) for name in ("report", "log")
        )
        # In a session of its own, so that Ctrl-C reaches the tournament alone.
        process = await anyio.open_process(
            [sys.executable, "-P", "-c", _BOOT, str(report.fileno())],
            stdin=theirs.fileno(),
            stdout=log,
            stderr=subprocess.STDOUT,
            pass_fds=[report.fileno(), *inherited],
            start_new_session=True,
        )
        started = _EpisodeProcess(process, await UNIXSocketStream.from_socket(ours), report, log)
        unless_started.pop_all()
    return started


class EpisodeProcesses:
    def __init__(self) -> None:
        self._free: list[_EpisodeProcess] = []

    async def play(self, job: EpisodeJob, out: Path, waiting: Waiting, inherited: Sequence[int] = ()) -> JobOutcome:
        """A process holds the `inherited` descriptors of its first job until it ends."""
        while self._free and self._free[-1].process.returncode is not None:
            await self._free.pop().aclose()
        chosen = self._free.pop() if self._free else await _start(inherited)
        try:
            return await chosen.play(job, out, waiting)
        finally:
            if chosen.free:
                self._free.append(chosen)
            else:
                await chosen.aclose()

    async def aclose(self) -> None:
        with anyio.CancelScope(shield=True):
            async with anyio.create_task_group() as group:
                while self._free:
                    group.start_soon(self._free.pop().aclose)


async def play(job: EpisodeJob, out: Path, waiting: Waiting) -> JobOutcome:
    """In a process of its own."""
    async with contextlib.aclosing(EpisodeProcesses()) as processes:
        return await processes.play(job, out, waiting)


def _said(report: IO[bytes]) -> dict[str, Any]:
    """The process shares the file's position, and may be writing, so this leaves the position alone."""
    *lines, _ = os.pread(report.fileno(), os.fstat(report.fileno()).st_size, 0).split(b"\n")
    return {key: value for line in lines for key, value in json.loads(line).items()}


async def _pass_on_waits(report: IO[bytes], waiting: Waiting) -> None:
    told = None
    try:
        while "bundle" not in (said := _said(report)):
            if (wait := said.get("waiting")) and wait != told:
                waiting(SlotWait(*(told := wait)))
            await anyio.sleep(_LOOK_SECONDS)
    finally:
        if told:
            waiting(None)


def _outcome(report: IO[bytes], log: IO[bytes], status: int | None) -> JobOutcome:
    said = _said(report)
    log.seek(max(0, log.seek(0, os.SEEK_END) - 1000))
    last_line = as_text(log.read()).strip().rpartition("\n")[2]
    return JobOutcome(
        bundle=Path(said["bundle"]) if "bundle" in said else None,
        failure=said.get("failure") or f"the episode's process ended with status {status}. {last_line}".strip(),
        not_ready=said.get("not_ready", False),
        fault=said.get("fault"),
    )


class _Reporter(Spectator):
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def say(self, **fields: object) -> None:
        os.write(self._descriptor, json.dumps(fields).encode() + b"\n")

    def waiting(self, wait: SlotWait) -> None:
        self.say(waiting=wait)

    def opened(self, bundle: Path, manifest: Manifest) -> None:
        self.say(bundle=str(bundle))


async def _play_until_input_closes(job: EpisodeJob, out: Path, reporter: _Reporter) -> bool:
    """Returns whether this process is fit for another job."""

    async def watch() -> None:
        await anyio.wait_readable(sys.stdin.fileno())
        group.cancel_scope.cancel()

    fit = False
    with contextlib.ExitStack() as files:
        episode = assemble(job, files)
        async with anyio.create_task_group() as group:
            group.start_soon(watch)
            await run_episode(episode, plugins.deployer(job.backend), out, reporter)
            fit = all(player.entrant.harness in _FORGETFUL_HARNESSES for player in episode.players)
            group.cancel_scope.cancel()
    return fit


def main() -> None:
    # By default, an eighth of a short episode goes to searching the imported libraries for garbage.
    gc.set_threshold(20_000)
    reporter = _Reporter(int(sys.argv[1]))
    try:
        for played in range(MOST_EPISODES):
            try:
                if played:
                    os.write(sys.stdin.fileno(), b".")
                job, out = pickle.load(sys.stdin.buffer)
            except (EOFError, ConnectionError):
                break
            if not anyio.run(_play_until_input_closes, job, out, reporter):
                break
            if not played:
                # By now the libraries are loaded, and they live to the end.
                gc.collect()
                gc.freeze()
    except* TiltyardError as failures:
        not_ready = isinstance(leaves(failures)[0], NotReady)
        reporter.say(failure=explain(failures), not_ready=not_ready, fault=fault_of(failures))
