"""Runs a harness in the seat's host, and resumes it when it exits."""

import contextlib
import re
from functools import partial
from typing import Annotated

import anyio

from tiltyard.agents.harnesses.recipe import PROGRAMS, HarnessSettings, Recipe, Wiring
from tiltyard.agents.resuming import RESUME, keep_playing, model_of, unread_notices, until_round_goes_unread
from tiltyard.agents.streams import ending, feed, relay
from tiltyard.core.agent import Seat
from tiltyard.core.deployer import Process
from tiltyard.core.errors import HostError
from tiltyard.core.values import Duration, Frozen, matching

# The host's own programs come first, so that a task's Node is not hidden by the harness's.
_WITH_PATH = ("sh", "-c", f'PATH="$PATH:{PROGRAMS}" exec "$@"', "sh")
_SESSION_WITHIN = 1 << 16
MOST_FAILED_STARTS = 3
_Text = Annotated[str, matching(r"[^\0]*", "text")]


class HarnessOptions(Frozen):
    """`tell_within` is how long a new round may go unread before the harness is interrupted to be told."""

    tell_within: Duration = 60
    release: Annotated[str, matching(r"\d+\.\d+\.\d+[A-Za-z0-9.-]*", "an exact release, such as 1.2.3")] | None = None
    flags: tuple[_Text, ...] = ()
    env: dict[Annotated[str, matching(r"[A-Za-z_][A-Za-z0-9_]*", "a variable's name")], _Text] = {}


class HarnessAgent:
    def __init__(self, recipe: Recipe, options: HarnessOptions) -> None:
        self._recipe, self._options = recipe, options
        self._settings = HarnessSettings({})
        self._session: str | None = None
        self._printed = ""
        self._failed_starts = 0

    async def setup(self, seat: Seat) -> None:
        model = model_of(seat)
        wiring = Wiring(model.access, model.effort, model.in_host, seat.environment["ARENA_MCP_URL"])
        self._settings, self._session, self._failed_starts = self._recipe.configure(wiring), None, 0
        for path, text in self._settings.files.items():
            await seat.host.write(path, text.encode())
        done = await seat.host.exec([*self._recipe.program, "--version"], env=self._environment(seat), timeout=180)
        if not done.ok:
            raise HostError(f"{self._recipe.name} does not start, {done.summary}")

    async def run(self, seat: Seat) -> None:
        await keep_playing(seat, partial(self._play, seat))

    def _environment(self, seat: Seat) -> dict[str, str]:
        return {**seat.environment, "SHELL": "/bin/bash", **self._settings.env, **self._options.env}

    async def _play(self, seat: Seat) -> None:
        recipe, model = self._recipe, model_of(seat)
        resumed, calls, self._printed = self._session, model.calls, ""
        flags = (*recipe.flags, *self._options.flags, *self._settings.arguments, *recipe.session(resumed))
        try:
            argv = [*_WITH_PATH, *recipe.program, *flags]
            process = await seat.host.spawn(argv, cwd=seat.workdir, env=self._environment(seat))
        except HostError as error:
            seat.report(f"{recipe.name} could not be started: {error}\n", "harness")
            self._count_failed_start(seat, str(error))
            return
        prompt = (RESUME if resumed else seat.brief.rstrip()) + unread_notices(seat)
        seat.report(prompt + "\n", "prompt")
        status = await self._supervise(seat, process, prompt)
        how = "interrupted, to be told of a new round" if status is None else ending(status)
        seat.report(f"{recipe.name} has stopped: {how}.\n", "harness")
        if model.overflowed or (status and model.calls == calls):
            # Its record of the conversation may be what it fails on, so the next start is from the brief.
            self._session = None
        if status is not None:
            self._count_failed_start(seat, how)

    def _count_failed_start(self, seat: Seat, how: str) -> None:
        """A program that has once reached its model is always started again, since what stops it now may pass."""
        model = model_of(seat)
        if model.calls or model.spent:
            return
        self._failed_starts += 1
        if self._failed_starts == MOST_FAILED_STARTS:
            raise HostError(f"{self._recipe.name} stopped {MOST_FAILED_STARTS} times without reaching its model: {how}")

    async def _supervise(self, seat: Seat, process: Process, prompt: str) -> int | None:
        """Waits for the exit, not for the end of the output, which a background job can hold open. None if stopped."""
        interrupted = anyio.Event()

        async def interrupt() -> None:
            await until_round_goes_unread(seat, self._options.tell_within)
            interrupted.set()
            await process.kill()

        async with contextlib.aclosing(process), anyio.create_task_group() as streams:
            streams.start_soon(feed, process, prompt)
            streams.start_soon(relay, process.stdout, partial(self._on_output, seat))
            streams.start_soon(relay, process.stderr, partial(seat.report, stream="stderr"))
            async with anyio.create_task_group() as watch:
                watch.start_soon(interrupt)
                status = await process.wait()
                watch.cancel_scope.cancel()
            streams.cancel_scope.deadline = anyio.current_time() + 1
        return None if interrupted.is_set() else status

    def _on_output(self, seat: Seat, text: str) -> None:
        seat.report(text)
        if len(self._printed) < _SESSION_WITHIN:
            self._printed += text
            if found := re.search(rf'"{self._recipe.session_key}":\s*"(\w[\w-]{{0,99}})"', self._printed):
                self._session = found[1]
