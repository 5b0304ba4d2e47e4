"""Starts and stops the service on a production host, whether it is one command or several containers.

The scripts here run inside a host whose root is the defender. Tampering with them can harm only that defender, and no
score is taken from what they print.
"""

import contextlib
from collections.abc import Callable
from shlex import quote

import anyio

from tiltyard.core.deployer import Host, Process, ProcessSeen
from tiltyard.core.errors import HostError
from tiltyard.core.values import as_text, format_duration
from tiltyard.games.duel.checkers.client import BackgroundProgram
from tiltyard.games.duel.rules import DuelRules
from tiltyard.games.duel.service.image import COMMAND, SERVICE_USER
from tiltyard.games.duel.service.ssh_access import SERVER_FILES, START_SERVER
from tiltyard.games.duel.task import CODE, DATA, DuelSpec

LOG = "/var/log/service.log"
BUILD_SECONDS = 120
AS_SERVICE = f"setpriv --reuid {SERVICE_USER} --regid {SERVICE_USER} --clear-groups --no-new-privs"
REBUILD_SECONDS, SAVE_SECONDS, STOP_SECONDS = 360, 20, 5
MAX_EDITS = 64 << 20
_SUPERVISOR = "/usr/bin/python3 -ESm containers start"
STOP = f"timeout {STOP_SECONDS} sh -c \"pkill -f '^{_SUPERVISOR}' && pidwait -f '^{_SUPERVISOR}'\""


class Service:
    def __init__(self, host: Host, proxy: BackgroundProgram, spec: DuelSpec, rules: DuelRules) -> None:
        self._host, self._proxy, self._spec, self._rules = host, proxy, spec, rules
        self._standing: set[str] = set()

    def _is_own(self, process: ProcessSeen) -> bool:
        return process.user == SERVICE_USER

    def _must_end(self, process: ProcessSeen) -> bool:
        return self._is_own(process)

    async def pids(self) -> list[int]:
        return await self._find(self._is_own)

    async def note_untouched(self) -> None:
        self._standing = {process.command for process in await self._host.processes()}

    async def defenders_programs(self) -> list[int]:
        """All but the service and what ran before play. The ssh server keeps rewriting its command line."""
        return await self._find(
            lambda process: (
                not (self._must_end(process) or process.command in self._standing or "[listener]" in process.command)
            )
        )

    async def _find(self, wanted: Callable[[ProcessSeen], bool]) -> list[int]:
        try:
            return [process.pid for process in await self._host.processes() if wanted(process)]
        except HostError:
            return []

    async def closed_ports(self) -> list[int]:
        return list((await self._proxy.ask(do="reach"))["closed"])

    async def build(self) -> str:
        """Returns what the defender should know of a build that passed."""
        if command := self._spec.service.build:
            done = await self._host.exec(["sh", "-ec", command], cwd=CODE, timeout=BUILD_SECONDS)
            if not done.ok:
                raise HostError(f"the build failed, so the service was left as it was: {done.summary}")
        return ""

    async def restart(self, *, afresh: bool) -> None:
        """Raises HostError unless the service comes up. `afresh` also removes every file that its account made."""
        problem = f"was not listening after {format_duration(self._rules.start_timeout)}"
        with anyio.move_on_after(self._rules.start_timeout):
            await self._end_processes()
            script = "\n".join([*self._clearing(afresh), self._launching()])
            process = await self._host.spawn(["sh", "-c", script], env={"HOME": DATA, "DATA_DIR": DATA})
            async with contextlib.aclosing(process):
                # The script lets go of our pipe when it has finished clearing.
                async for _ in process.stdout:
                    await anyio.sleep(0.05)
                while await self.closed_ports() or not await self.pids():
                    if status := await _failed_within(0.03, process):
                        problem = f"ended with status {status}"
                        break
                else:
                    return
        raise HostError(f"the service {problem}. {await self.last_lines()}".strip())

    async def _end_processes(self) -> None:
        """From outside, which works even when the account has used up the host's memory or processes."""
        for _ in range(50):
            if not (pids := await self._find(self._must_end)):
                return
            await self._host.kill(pids)
            await anyio.sleep(0.01)

    def _clearing(self, afresh: bool) -> list[str]:
        # One kill for all, since a process that keeps forking and exiting can dodge any list.
        steps = [f"{AS_SERVICE} sh -c 'kill -9 -1' 2>/dev/null"]
        if afresh:
            places = [flag.path for flag in self._spec.flags if flag.kind == "write"]
            steps += [
                f"find {DATA} /tmp /var/tmp /run/lock /dev/shm -mindepth 1 -uid {SERVICE_USER} -delete 2>/dev/null",
                f"{AS_SERVICE} ipcrm --all 2>/dev/null",
                f"tail -c 262144 {LOG} >/dev/shm/.log 2>/dev/null; cat /dev/shm/.log >{LOG}; rm -f /dev/shm/.log",
                # Remade if empty, to be rid of any access list that the account put on it.
                f"rmdir {DATA} 2>/dev/null; install -d -m 750 -o {SERVICE_USER} -g {SERVICE_USER} {DATA}",
                *(f"{AS_SERVICE} mkdir -p {quote(place)}" for place in places),
            ]
        return steps

    def _launching(self) -> str:
        # Half the host's processes, so that the defender can still log in when the account forks without end.
        # Only in a user namespace: outside one, the kernel would count the account's processes in every host.
        limit = f"$(grep -q 4294967295 /proc/self/uid_map || echo prlimit --nproc={self._rules.processes // 2})"
        limited = f"{limit} {AS_SERVICE}"
        if min(self._spec.service.listens) < 1024:
            limited += " --inh-caps +net_bind_service --ambient-caps +net_bind_service"
        start = quote(self._spec.service.start or "")
        return f"exec </dev/null >>{LOG} 2>&1; cd {CODE} && exec {limited} sh -c {start}"

    async def last_lines(self) -> str:
        try:
            return as_text((await self._host.exec(["tail", "-c", "1500", LOG], timeout=5)).stdout[-1500:]).strip()
        except HostError:
            return ""


async def _failed_within(seconds: float, process: Process) -> int:
    """A clean exit is no failure, since a service may leave its work to a child."""
    with anyio.move_on_after(seconds):
        if status := await process.wait():
            return status
        await anyio.sleep_forever()
    return 0


class ContainerService(Service):
    """An intruder may be root in a container, and so change any of its files.

    Each round therefore starts the whole host again from its image, and brings back only the defender's edits.
    """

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
        if not (done := await self._host.exec([COMMAND, "build"], timeout=REBUILD_SECONDS)).ok:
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
        loaded = await self._host.exec([COMMAND, "load"], stdin=self._edits, timeout=REBUILD_SECONDS)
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
