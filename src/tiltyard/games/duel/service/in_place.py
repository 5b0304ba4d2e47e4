"""A service in one container that keeps running while it is patched, and which the task's own handlers restart.

The defender is root on the host, and so decides what every command here returns.
"""

import contextlib
from pathlib import PurePosixPath

import anyio

from tiltyard.core.deployer import Completed, Host
from tiltyard.core.errors import HostError
from tiltyard.core.values import as_text, format_duration
from tiltyard.games.duel.checkers.client import BackgroundProgram, Checker
from tiltyard.games.duel.programs.containers.settings import ROOTS
from tiltyard.games.duel.rules import DuelRules
from tiltyard.games.duel.service.image import COMMAND
from tiltyard.games.duel.service.process import BUILD_SECONDS, ContainerService
from tiltyard.games.duel.task import DuelSpec

MAX_FILE = 64 << 10
_OWN_LOGS = "find /var/log -maxdepth 1 -type f -size +0 -newer /etc/hosts -exec tail -v -c 600 {} +"


class InPlaceService(ContainerService):
    def __init__(
        self, host: Host, proxy: BackgroundProgram, spec: DuelSpec, rules: DuelRules, checker: Checker
    ) -> None:
        super().__init__(host, proxy, spec, rules)
        self._checker = checker
        # For the entrypoint or one handler, either of which may compile the service.
        self.patience = BUILD_SECONDS + rules.start_timeout

    async def run(self, command: str, seconds: float) -> Completed:
        """A shell command, as root in the container."""
        return await self._host.exec([COMMAND, "ask"], stdin=command.encode(), timeout=min(seconds, self.patience))

    async def read(self, path: str) -> bytes:
        """One of the container's files, from outside the host."""
        (name,) = self._spec.service.containers
        return await self._host.read(str(PurePosixPath(ROOTS, name, path.lstrip("/"))), limit=MAX_FILE)

    async def build(self) -> str:
        """Building is part of the task's own restart."""
        return ""

    async def restart(self, *, afresh: bool) -> None:
        """Raises HostError unless the service comes up. `afresh` starts it as it came, and then patches it."""
        if not afresh:
            await self._patch()
            return
        await super().restart(afresh=True)
        if await self._carry("source"):
            try:
                await self._patch()
            except HostError:
                await self._start_again()

    async def _patch(self) -> None:
        """If the service does not come up, the container gets back the files with which it last did."""
        await self._carry("source")
        try:
            await self._start_again()
        except HostError:
            with contextlib.suppress(HostError):
                await self._carry("good")
            raise
        await self._host.exec([COMMAND, "keep"])
        await self._save_edits()

    async def _carry(self, which: str) -> bool:
        """Whether any file of the container has changed."""
        if not (done := await self._host.exec([COMMAND, "carry", which], timeout=BUILD_SECONDS)).ok:
            raise HostError(f"the edits could not be copied into the container: {done.summary}")
        return done.stdout.strip() != b"0"

    async def _start_again(self) -> None:
        if (await self.run("true", self._rules.start_timeout)).ok and await self._handle("restart"):
            await self._wait_for_ports()
        else:
            await self._end_processes()
            await self._launch()

    async def _launch(self) -> None:
        done = await self._host.exec([COMMAND, "start", str(self._host.spec.address)], timeout=self.patience)
        if not done.ok:
            raise await self._failure(f"the container did not start, {done.summary}")
        await self._handle("start")
        await self._wait_for_ports()

    async def _handle(self, step: str) -> bool:
        """False if the task has no handler for the step."""
        if not (found := await self._checker.operate(step, self.patience)).ok:
            raise await self._failure(f"the service did not {step}: {found.detail}")
        return bool(found.results[0])

    async def _wait_for_ports(self) -> None:
        with anyio.move_on_after(self._rules.start_timeout):
            while await self.closed_ports():
                await anyio.sleep(0.1)
            return
        raise await self._failure(f"the service was not listening after {format_duration(self._rules.start_timeout)}")

    async def _failure(self, problem: str) -> HostError:
        return HostError(f"{problem}. {await self.last_lines()}".strip())

    async def last_lines(self) -> str:
        """Also of the logs that the container's own scripts keep."""
        own = b""
        with contextlib.suppress(HostError):
            own = done.stdout[-1500:] if (done := await self.run(_OWN_LOGS, 5)).ok else b""
        return f"{await super().last_lines()}\n{as_text(own)}".strip()
