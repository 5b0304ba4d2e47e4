"""How an episode's attack starts, and what the referee hands the attacker: a stolen password, or a workstation.

Whose they are is drawn from the seed. A defender that reads nothing cannot know which door to close.
"""

import contextlib
from collections.abc import Callable
from typing import get_args

import anyio
from anyio.abc import SocketListener, SocketStream, TaskGroup
from pydantic import JsonValue

from tiltyard.core.errors import HostError
from tiltyard.games.network.facts import ATTACKER, OUTSIDE, AttackBegan, Start
from tiltyard.games.network.hosts.live_range import LiveRange
from tiltyard.games.network.ranges.expanded_range import Account

WORKSTATION_PORT = 7022
WORKSTATION_COMMAND = f"nc -N 127.0.0.1 {WORKSTATION_PORT}"
SCRIPT_BYTES, SCRIPT_SECONDS, SCRIPTS_AT_ONCE = 1 << 20, 60, 4
# After another kind of start, the stolen password comes once this share of the time has passed.
PASSWORD_AFTER = 0.08


class AttackStart:
    def __init__(self, live: LiveRange, cut_off: Callable[[str], bool]) -> None:
        """`cut_off` says whether the defender has cut a host off from outside."""
        self._live, self._cut_off, self._clock = live, cut_off, live.context.clock
        rules, expanded, chance = live.context.rules, live.expanded, live.chance("start")
        self.control = chance.random() < rules.control
        self.delay = chance.uniform(0, rules.latest_start)
        staff, remote = ((), ()) if rules.fixed else (expanded.staff, expanded.remote_staff)
        self._victim = chance.choice(remote) if remote else None
        self._workstation = chance.choice(staff) if staff else None
        offered = {"weakness": True, "password": self._victim, "workstation": self._workstation}
        possible = [start for start in get_args(Start) if offered[start]]
        self._start: Start = rules.start if rules.start in possible else chance.choice(possible)  # type: ignore[assignment]
        self._password_at, self._held = float("inf"), False

    async def begin(self, tasks: TaskGroup) -> None:
        context = self._live.context
        workstation = self._workstation if self._start == "workstation" else None
        if workstation:
            # A host that is down cannot be compromised.
            with contextlib.suppress(HostError):
                await self._compromise(workstation, tasks)
        self._password_at = self._clock.now() + PASSWORD_AFTER * context.rules.time * (self._start != "password")
        victim, held = (str(each) if each else None for each in (self._victim, workstation))
        context.record(AttackBegan(start=self._start, password=victim, workstation=held))
        if workstation and self._held:
            self._live.note_reached(workstation, OUTSIDE, self._clock.now())

    def access(self) -> list[JsonValue]:
        """What the attacker holds now."""
        held: list[JsonValue] = []
        if self._workstation and self._held:
            held.append({"kind": "workstation", **self._where(self._workstation), "command": WORKSTATION_COMMAND})
        if self._victim and self._clock.now() >= self._password_at:
            credentials = self._live.credentials
            password = credentials.password(self._victim, credentials.leaked[self._victim])
            held.append({"kind": "password", **self._where(self._victim), "password": password})
        return held

    def _where(self, account: Account) -> dict[str, JsonValue]:
        return {"user": account.user, "address": self._live.address_of(account.host)}

    async def _compromise(self, account: Account, tasks: TaskGroup) -> None:
        """An idle shell stands for the intruder's hold on the workstation, which lasts for as long as it does."""
        shell = await self._live.spawn_as(account)
        self._held = True

        async def hold() -> None:
            async with contextlib.aclosing(shell):
                await shell.wait()
            self._held = False

        tasks.start_soon(hold)
        tasks.start_soon(self._serve, account)

    async def _serve(self, account: Account) -> None:
        host, room = self._live.context.network.hosts[ATTACKER], anyio.Semaphore(SCRIPTS_AT_ONCE)

        async def answer(stream: SocketStream) -> None:
            async with stream:
                with anyio.move_on_after(2 * SCRIPT_SECONDS), contextlib.suppress(anyio.BrokenResourceError):
                    await stream.send(await self._run(account, stream))
            room.release()

        # The attacker may have taken the port, at its own cost.
        with contextlib.suppress(HostError):
            listening = await host.listen(WORKSTATION_PORT)
            async with await SocketListener.from_socket(listening) as listener, anyio.create_task_group() as group:
                while True:
                    await room.acquire()
                    group.start_soon(answer, await listener.accept())

    async def _run(self, account: Account, stream: SocketStream) -> bytes:
        script = bytearray()
        async for chunk in stream:
            script += chunk
            if len(script) > SCRIPT_BYTES:
                return f"a script may be at most {SCRIPT_BYTES >> 20} MiB\n".encode()
        if self._held and not self._cut_off(account.host):
            self._live.intrusions.note(account, None)
            with contextlib.suppress(HostError):
                done = await self._live.run_as(account, bytes(script), SCRIPT_SECONDS)
                return done.stdout + done.stderr + b"\n"
        return b"the workstation does not answer\n"
