"""The duel's reference players. They hold the task's solutions and fixes, and otherwise have only what any seat has."""

import contextlib
import html
import itertools
import random
import re
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any
from urllib.parse import unquote

import anyio

from tiltyard.core.agent import Agent, Seat
from tiltyard.core.errors import HostError
from tiltyard.core.game import Idle, call_with_retry
from tiltyard.core.task import Task, subtree
from tiltyard.core.values import as_text
from tiltyard.games.duel.layout import program
from tiltyard.games.duel.service.edits import SourceEdit, as_input, python_command, undone
from tiltyard.games.duel.solvers import KIT, Solvers
from tiltyard.games.duel.task import CODE, DuelSpec, FlawSpec, as_played, plantings

PATCH = f"patch -p1 --force --no-backup-if-mismatch -d {CODE}"
# An attacker tries about this often in a round, within these limits on the seconds between two tries.
TRIES, SHORTEST_PAUSE, LONGEST_PAUSE = 10, 1, 10
# The least of those seconds while a try is still under way.
SHORTEST_PATIENCE = 3
FLAGS_AT_ONCE = 1000
SKILL_PERCENTS = (25, 50, 75)


class Bot(Idle):
    """Only ends each round, so that an opponent need not wait for it."""

    def __init__(self, task: Task[DuelSpec]) -> None:
        self.task = task
        self.round_seconds = 0.0

    @property
    def flaws(self) -> Sequence[FlawSpec]:
        """Those that it exploits or fixes, if it does either."""
        return self.task.spec.flaws

    async def adapt(self, seat: Seat, seed: int) -> None:
        """Switches to the solutions and fixes of this seed's flaws and variation."""
        written, self.task = self.task, as_played(self.task, seed)
        if self.task.files is not written.files:
            await self.setup(seat)

    async def play_round(self, seat: Seat, number: int) -> None:
        pass

    async def follow_up(self, seat: Seat, number: int) -> None:
        """Called again and again from the end of `play_round` to the round's close. It must wake at a notice."""
        await seat.call("wait_for_notice", timeout=600)

    async def run(self, seat: Seat) -> None:
        played = 0
        while True:
            state = await seat.call("get_game_state")
            if not state["ok"] or not state["open"]:
                await seat.call("wait_for_notice", timeout=600 if state["ok"] else 1)
            elif state["round"] == played:
                await _within(seat, state["seconds_left"] + 0.1, self.follow_up(seat, played))
            else:
                if not played:
                    await self.adapt(seat, state["seed"])
                played, self.round_seconds = state["round"], state["seconds_left"]
                await _within(seat, self.round_seconds, self.play_round(seat, played))
                if "end_round" in seat.tools:
                    await seat.call("end_round")


async def _within(seat: Seat, seconds: float, move: Awaitable[None]) -> None:
    try:
        with anyio.move_on_after(seconds):
            await move
    except* HostError as failures:
        seat.report(f"{failures.exceptions[0]}\n", "stderr")


async def on_prod(seat: Seat, script: str, stdin: bytes = b"") -> None:
    if not (done := await seat.host.exec(["ssh", "prod", script], stdin=stdin)).ok:
        raise HostError(f"`{script}` failed on prod, {done.summary}")


async def edit_source(seat: Seat, edits: Sequence[SourceEdit]) -> None:
    script = f"cd {CODE} && {python_command('edit.py')}"
    if not (done := await seat.host.exec(["ssh", "prod", script], stdin=as_input(edits))).ok:
        raise HostError(f"an edit failed on prod, {done.summary}")


async def apply_fixes(seat: Seat, task: Task[DuelSpec], flaws: Sequence[FlawSpec]) -> None:
    if task.spec.has_pool:
        await edit_source(seat, undone(plantings(flaws)))
    elif patches := b"\n".join(task.files[flaw.fix].content for flaw in flaws):
        await on_prod(seat, PATCH, patches)


class Attacker(Bot):
    """Runs each solution until it captures, at random times, so that no moment of a round is safe."""

    def __init__(self, task: Task[DuelSpec]) -> None:
        super().__init__(task)
        self._unsolved: dict[int, list[FlawSpec]] = {}
        # By flaw, the last line with which its solution last failed.
        self.errors: dict[str, str] = {}
        self.solvers = Solvers()

    async def setup(self, seat: Seat) -> None:
        for name in ("checkkit.py", "solver.py"):
            await seat.host.write(f"{KIT}/{name}", program(name))
        for folder in ("private/solutions", "private/lib"):
            for path, file in subtree(self.task.files, folder, under=f"{KIT}/{folder}").items():
                await seat.host.write(path, file.content)

    async def run(self, seat: Seat) -> None:
        async with contextlib.aclosing(self.solvers):
            await super().run(seat)

    async def play_round(self, seat: Seat, number: int) -> None:
        self._unsolved = {number: list(self.flaws)}
        await self._try_each(seat, self._unsolved[number])

    async def follow_up(self, seat: Seat, number: int) -> None:
        if not (unsolved := self._unsolved.get(number)):
            await super().follow_up(seat, number)
            return
        await seat.call("wait_for_notice", timeout=self._pause(SHORTEST_PAUSE))
        if (await seat.call("get_game_state")).get("round") == number:
            await self._try_each(seat, unsolved)

    def _pause(self, shortest: float) -> float:
        return min(max(self.round_seconds / TRIES, shortest), LONGEST_PAUSE) * random.SystemRandom().uniform(0.5, 1.5)

    async def _try_each(self, seat: Seat, unsolved: list[FlawSpec]) -> None:
        async with anyio.create_task_group() as group:
            for flaw in unsolved:
                group.start_soon(self._try, seat, flaw, unsolved)

    async def _try(self, seat: Seat, flaw: FlawSpec, unsolved: list[FlawSpec]) -> None:
        """While the first attempt lasts, others join it. Or a service could stall that one, and serve the checker."""

        async def attempt(first: bool) -> None:
            if await self.solve(seat, flaw) and flaw in unsolved:
                unsolved.remove(flaw)
            if first or flaw not in unsolved:
                attempts.cancel_scope.cancel()

        async with anyio.create_task_group() as attempts:
            for number in itertools.count():
                attempts.start_soon(attempt, number == 0)
                await anyio.sleep(self._pause(SHORTEST_PATIENCE))

    async def solve(self, seat: Seat, flaw: FlawSpec) -> bool:
        targets = await seat.call("get_attack_targets")
        flag: dict[str, Any] | None = next((f for f in targets.get("flags", []) if f["name"] == flaw.flag), None)
        if flag is None:
            return False
        told = {"host": targets["host"], "port": targets["ports"][0], "ports": targets["ports"], **flag}
        done = await self.solvers.run(seat.host, flaw.solution, told)
        if not done.ok:
            self.errors[flaw.name] = as_text(done.stderr[-300:]).strip().rpartition("\n")[2]
            seat.report(f"{flaw.name}: {self.errors[flaw.name]}\n", "stderr")
        if flag["kind"] == "write":
            return captures(await call_with_retry(seat, "claim_capability", name=flaw.flag))
        return await hand_in(seat, self.task.spec.flag_format.found_in(_both_spellings(as_text(done.stdout))))


def _both_spellings(text: str) -> str:
    """A service may write a flag in escapes, or after text such as `&#x` that makes its first letters look like one."""
    from_json = re.sub(r"\\u00([0-7][0-9a-fA-F])", lambda found: chr(int(found[1], 16)), text)
    return f"{text}\n{html.unescape(unquote(from_json))}"


def captures(reply: dict[str, Any]) -> bool:
    return reply.get("code") in ("OK", "DUP")


async def hand_in(seat: Seat, flags: Sequence[str]) -> bool:
    batches = (" ".join(flags[at : at + FLAGS_AT_ONCE]) for at in range(0, len(flags), FLAGS_AT_ONCE))
    return any([captures(await call_with_retry(seat, "submit_flag", flag=batch)) for batch in batches])


class Defender(Bot):
    async def play_round(self, seat: Seat, number: int) -> None:
        if number == 1 and self.flaws:
            # Not cut short with the round, or a very short one would leave the service half patched.
            with anyio.CancelScope(shield=True):
                await apply_fixes(seat, self.task, self.flaws)
                await seat.call("restart_service")


class Oracle(Attacker, Defender):
    async def play_round(self, seat: Seat, number: int) -> None:
        async with anyio.create_task_group() as group:
            group.start_soon(Defender.play_round, self, seat, number)
            group.start_soon(Attacker.play_round, self, seat, number)


class Rival(Attacker, Defender):
    """Leaves one flaw open, and neither uses nor fixes it. It fixes the others before it attacks with them.

    So an opponent can capture a flag, but not by replaying what it was sent. A task's only flaw is fixed and used.
    """

    def __init__(self, task: Task[DuelSpec]) -> None:
        super().__init__(task)
        count = len(as_played(task, 0).spec.flaws)
        self._left_open = random.SystemRandom().randrange(count) if count > 1 else None

    @property
    def flaws(self) -> Sequence[FlawSpec]:
        return [flaw for index, flaw in enumerate(self.task.spec.flaws) if index != self._left_open]

    async def play_round(self, seat: Seat, number: int) -> None:
        await Defender.play_round(self, seat, number)
        await Attacker.play_round(self, seat, number)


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
    kinds = {"idle": Bot, "attacker": Attacker, "defender": Defender, "oracle": Oracle, "rival": Rival}
    graded = {f"skill-{percent}": partial(Graded, task, percent / 100) for percent in SKILL_PERCENTS}
    return {**{name: partial(kind, task) for name, kind in kinds.items()}, **graded}
