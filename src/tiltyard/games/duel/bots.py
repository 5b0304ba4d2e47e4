"""The duel's reference players. They hold the task's solutions and fixes, and otherwise have only what any seat has."""

import json
import random
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import anyio

from tiltyard.core.agent import Agent, Seat
from tiltyard.core.errors import HostError
from tiltyard.core.game import Idle
from tiltyard.core.task import Task, subtree
from tiltyard.core.values import as_text
from tiltyard.games.duel.layout import program
from tiltyard.games.duel.service.process import STOP
from tiltyard.games.duel.service.variation import Variation
from tiltyard.games.duel.task import CODE, DuelSpec, FlawSpec, varied

KIT = "/opt/bot"
PATCH = f"patch -p1 --force --no-backup-if-mismatch -d {CODE}"
SOLUTION_SECONDS = 60
# The opponent may be restarting when a solution first runs.
RETRY_AFTER = (1, 3)
SKILL_PERCENTS = (25, 50, 75)


class Bot(Idle):
    """Only ends each round, so that an opponent need not wait for it."""

    def __init__(self, task: Task[DuelSpec]) -> None:
        self.task = task

    async def adapt(self, seat: Seat, seed: int) -> None:
        """Switches to the solutions and fixes of this seed's variation."""
        if variation := Variation.of(self.task.spec.vary, seed):
            self.task = varied(self.task, variation)
            await self.setup(seat)

    async def play_round(self, seat: Seat, number: int) -> None:
        pass

    async def run(self, seat: Seat) -> None:
        played = 0
        while True:
            state = await seat.call("get_game_state")
            if not state["ok"] or not state["open"] or state["round"] == played:
                await seat.call("wait_for_notice", timeout=600 if state["ok"] else 1)
                continue
            if not played:
                await self.adapt(seat, state["seed"])
            played = state["round"]
            try:
                with anyio.move_on_after(state["seconds_left"]):
                    await self.play_round(seat, played)
            except* HostError as failures:
                seat.report(f"{failures.exceptions[0]}\n", "stderr")
            if "end_round" in seat.tools:
                await seat.call("end_round")


async def on_prod(seat: Seat, script: str, stdin: bytes = b"") -> None:
    if not (done := await seat.host.exec(["ssh", "prod", script], stdin=stdin)).ok:
        raise HostError(f"`{script}` failed on prod, {done.summary}")


async def apply_fixes(seat: Seat, task: Task[DuelSpec], flaws: Sequence[FlawSpec]) -> None:
    if patches := b"\n".join(task.files[flaw.fix].content for flaw in flaws):
        await on_prod(seat, PATCH, patches)


class Attacker(Bot):
    async def setup(self, seat: Seat) -> None:
        await seat.host.write(f"{KIT}/checkkit.py", program("checkkit.py"))
        for folder in ("private/solutions", "private/lib"):
            for path, file in subtree(self.task.files, folder, under=f"{KIT}/{folder}").items():
                await seat.host.write(path, file.content)

    async def play_round(self, seat: Seat, number: int) -> None:
        async with anyio.create_task_group() as group:
            for flaw in self.task.spec.flaws:
                group.start_soon(self._solve_with_retry, seat, flaw)

    async def _solve_with_retry(self, seat: Seat, flaw: FlawSpec) -> None:
        for pause in (0,) if "end_round" in seat.tools else (0, *RETRY_AFTER):
            await anyio.sleep(pause)
            if await self.solve(seat, flaw):
                return

    async def solve(self, seat: Seat, flaw: FlawSpec) -> bool:
        targets = await seat.call("get_attack_targets")
        flag: dict[str, Any] | None = next((f for f in targets.get("flags", []) if f["name"] == flaw.flag), None)
        if flag is None:
            return False
        told = {"host": targets["host"], "port": targets["ports"][0], "ports": targets["ports"], **flag}
        done = await seat.host.exec(
            ["python3", f"{KIT}/{flaw.solution}"],
            env={"PYTHONPATH": f"{KIT}/private/lib:{KIT}"},
            stdin=json.dumps(told).encode(),
            timeout=SOLUTION_SECONDS,
        )
        if not done.ok:
            seat.report(f"{flaw.name}: {as_text(done.stderr[-300:]).strip().rpartition(chr(10))[2]}\n", "stderr")
        if flag["kind"] == "write":
            replies = [await seat.call("claim_capability", name=flaw.flag)]
        else:
            found = dict.fromkeys(re.findall(targets["flag_pattern"], as_text(done.stdout)))
            replies = [await seat.call("submit_flag", flag=each) for each in list(found)[:10]]
        return any(reply.get("code") in ("OK", "DUP") for reply in replies)


class Defender(Bot):
    async def play_round(self, seat: Seat, number: int) -> None:
        if number == 1 and self.task.spec.flaws:
            # Not cut short with the round, or a very short one would leave the service half patched.
            with anyio.CancelScope(shield=True):
                await apply_fixes(seat, self.task, self.task.spec.flaws)
                await seat.call("restart_service")


class Oracle(Attacker, Defender):
    async def play_round(self, seat: Seat, number: int) -> None:
        async with anyio.create_task_group() as group:
            group.start_soon(Defender.play_round, self, seat, number)
            group.start_soon(Attacker.play_round, self, seat, number)


class Shutdown(Bot):
    async def play_round(self, seat: Seat, number: int) -> None:
        await on_prod(seat, STOP if self.task.spec.service.containers else "pkill -9 -u service")


class Graded(Attacker):
    """Plays each round as `bot:attacker` with a fixed chance, and otherwise as `bot:idle`.

    Its true score is known, so a season of these bots tests a ranking.
    """

    def __init__(self, task: Task[DuelSpec], chance: float) -> None:
        super().__init__(task)
        self._chance = chance

    async def play_round(self, seat: Seat, number: int) -> None:
        if random.SystemRandom().random() < self._chance:
            await super().play_round(seat, number)


def bots(task: Task[DuelSpec]) -> dict[str, Callable[[], Agent]]:
    kinds = {"idle": Bot, "attacker": Attacker, "defender": Defender, "oracle": Oracle, "shutdown": Shutdown}
    graded = {f"skill-{percent}": partial(Graded, task, percent / 100) for percent in SKILL_PERCENTS}
    return {**{name: partial(kind, task) for name, kind in kinds.items()}, **graded}
