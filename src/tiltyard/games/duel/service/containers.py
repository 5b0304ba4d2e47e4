"""Starts and stops a service that comes as containers.

An intruder may be root in a container, and so change any of its files. Each round therefore starts the whole host again
from its image, and brings back only the defender's edits of the source.
"""

import contextlib

import anyio

from tiltyard.core.deployer import Host, ProcessSeen
from tiltyard.core.errors import HostError
from tiltyard.core.values import as_text, format_duration
from tiltyard.games.duel.checkers.background_program import BackgroundProgram
from tiltyard.games.duel.rules import DuelRules
from tiltyard.games.duel.service.image import COMMAND
from tiltyard.games.duel.service.process import Service
from tiltyard.games.duel.service.ssh_access import SERVER_FILES, START_SERVER
from tiltyard.games.duel.task import DuelSpec

BUILD_SECONDS, SAVE_SECONDS, STOP_SECONDS = 360, 20, 5
MAX_EDITS = 64 << 20
_SUPERVISOR = "/usr/bin/python3 -ESm containers start"
STOP = f"timeout {STOP_SECONDS} sh -c \"pkill -f '^{_SUPERVISOR}' && pidwait -f '^{_SUPERVISOR}'\""


class ContainerService(Service):
    def __init__(self, host: Host, proxy: BackgroundProgram, spec: DuelSpec, rules: DuelRules) -> None:
        super().__init__(host, proxy, spec, rules)
        self._ssh: dict[str, bytes] | None = None
        # Only the defender's own host ever reads these.
        self._edits = b""

    def _is_own(self, process: ProcessSeen) -> bool:
        return process.confined

    def _must_end(self, process: ProcessSeen) -> bool:
        return process.confined or process.command.startswith(_SUPERVISOR)

    async def build(self) -> str:
        if not (done := await self._host.exec([COMMAND, "build"], timeout=BUILD_SECONDS)).ok:
            raise HostError(f"the build failed, so the service was left as it was: {done.summary}")
        await self._save_edits()
        return as_text(done.stdout[:1500]).strip()

    async def restart(self, *, afresh: bool) -> None:
        """Raises HostError unless the service comes up. `afresh` starts the host itself again, unless it is new."""
        if self._ssh is None:
            self._ssh = {path: await self._host.read(path) for path in SERVER_FILES if await self._host.stat(path)}
        elif afresh:
            await self._end_processes()
            await self._save_edits()
            await self._start_host(self._ssh)
        else:
            with contextlib.suppress(HostError):
                await self._host.exec(["sh", "-c", STOP], timeout=STOP_SECONDS + 1)
            await self._end_processes()
        await self._launch()

    async def _save_edits(self) -> None:
        """If an intruder has broken the host so that this fails, the edits of the last build are kept."""
        with anyio.move_on_after(SAVE_SECONDS), contextlib.suppress(HostError):
            async with contextlib.aclosing(await self._host.spawn([COMMAND, "save"])) as process:
                saved = bytearray()
                async for chunk in process.stdout:
                    saved += chunk
                    if len(saved) > MAX_EDITS:
                        return
                if not await process.wait():
                    self._edits = bytes(saved)

    async def _start_host(self, ssh: dict[str, bytes]) -> None:
        await self._host.restore()
        loaded = await self._host.exec([COMMAND, "load"], stdin=self._edits, timeout=BUILD_SECONDS)
        # Only now, or an edit that the defender made meanwhile would be overwritten.
        if ssh.keys() == set(SERVER_FILES):
            for path, content in ssh.items():
                await self._host.write(path, content, mode=0o600)
            await self._host.exec(["sh", "-c", START_SERVER])
        if not loaded.ok:
            raise HostError(f"the edits of the source could not be built again: {loaded.summary}")

    async def _launch(self) -> None:
        patience = self._rules.start_timeout * len(self._spec.service.containers)
        problem = f"it was not listening after {format_duration(patience + self._rules.start_timeout)}"
        with anyio.move_on_after(patience + self._rules.start_timeout):
            argv = ["sh", "-c", 'exec "$@" 2>&1', "sh", COMMAND, "start", str(self._host.spec.address), str(patience)]
            async with contextlib.aclosing(await self._host.spawn(argv)) as process:
                output = b""
                async for chunk in process.stdout:
                    output = (output + chunk)[-500:]
            if not output and not (closed := await self.closed_ports()):
                return
            problem = as_text(output).strip() or f"port {closed[0]} cannot be reached from outside the host"
        raise HostError(f"the service did not start: {problem}. {await self.last_lines()}".strip())
