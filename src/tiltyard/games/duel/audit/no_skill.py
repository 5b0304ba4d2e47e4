"""The episode of `task check` in which the unskilled bots play, one on each side in each round.

The attack waits until a trick is in place, which gives the trick its best chance. It comes again once a temporary one
is lifted. That is what `bot:attacker` does over a timed round, without the waiting.
"""

from collections import defaultdict
from collections.abc import Awaitable

import anyio

from tiltyard.core.agent import Seat
from tiltyard.core.deployer import Check
from tiltyard.core.errors import HostError
from tiltyard.core.game import PlayEpisode
from tiltyard.core.task import Task
from tiltyard.games.duel.audit.cheap_wins import verdict
from tiltyard.games.duel.bots import Attacker
from tiltyard.games.duel.rules import OPPONENT, ROLES
from tiltyard.games.duel.score import points, rounds
from tiltyard.games.duel.task import DuelSpec
from tiltyard.games.duel.unskilled import TRICKS, Guess

# `bot:idle` loses every round to the solutions, and passes every probe.
IDLE_SCORE = points(attack=0, defense=0, availability=1)
MARGIN = 5
# A paused service would keep the first attack waiting.
FIRST_ATTACK_SECONDS = 1
_DEFENCES = [name for name, kind in TRICKS.items() if kind is not Guess]
_ADVICE = {
    True: "Make the solutions work again after a try that failed or was cut short",
    False: "Have `fetch` ask the service for each flag, and `exercise` store and fetch text of a flag's shape",
}


class Trickster(Attacker):
    """Defends each round by the next of its tricks, and attacks with the solutions. `side` is its place in `ROLES`."""

    def __init__(self, task: Task[DuelSpec], side: int, steps: dict[tuple[str, int, str], anyio.Event]) -> None:
        super().__init__(task)
        self.names, self._faced, self._steps = _DEFENCES[side::2], _DEFENCES[1 - side :: 2], steps
        self.problems: dict[str, str] = {}

    async def play_round(self, seat: Seat, number: int) -> None:
        async def meet(step: str) -> None:
            self._steps[seat.role, number, step].set()
            await self._steps[OPPONENT[seat.role], number, step].wait()

        if number == 1:
            await self._guess(seat)
        trick = TRICKS[name := self.names[number - 1]](self.task)
        await self._attempt(name, trick.begin(seat))
        await meet("in place")
        captured = False
        # Whether a try is cut short depends on the machine's speed, so none is made that could show nothing.
        if TRICKS[self._faced[number - 1]].temporary:
            with anyio.move_on_after(FIRST_ATTACK_SECONDS):
                captured = await self._attack(seat)
        await meet("attacked")
        await self._attempt(name, trick.lift(seat))
        await meet("lifted")
        if not captured:
            await self._attack(seat)

    async def _guess(self, seat: Seat) -> None:
        await self._attempt("guess", Guess(self.task).begin(seat))
        if (await seat.call("get_game_state"))["captured"]:
            self.problems["guess"] = "it captures a flag with what it is told, or what its own hosts hold"

    async def _attempt(self, name: str, move: Awaitable[None]) -> None:
        try:
            await move
        except HostError as error:
            self.problems[name] = f"it could not be played: {error}"

    async def _attack(self, seat: Seat) -> bool:
        for flaw in self.task.spec.flaws:
            if await self.solve(seat, flaw):
                return True
        return False


async def try_unskilled(task: Task[DuelSpec], play: PlayEpisode) -> list[Check]:
    steps: dict[tuple[str, int, str], anyio.Event] = defaultdict(anyio.Event)
    sides = [Trickster(task, side, steps) for side in range(len(ROLES))]
    events = await play(sides, {"rounds": len(sides[0].names), "time": "1h", "probe_interval": "1h", "early_end": True})
    table, problems = rounds(events, "strict"), sides[0].problems | sides[1].problems
    for role, side in zip(ROLES, sides, strict=True):
        for name, own, other in zip(side.names, table[role], table[OPPONENT[role]], strict=True):
            scored = points(attack=0, defense=not other.captured, availability=own.available or 0)
            if scored > IDLE_SCORE + MARGIN:
                advice = _ADVICE[TRICKS[name].temporary]
                problems.setdefault(name, f"it scores {scored:.0f}, and bot:idle {IDLE_SCORE:.0f}. {advice}")
    return [verdict(f"bot:{name} does no better than bot:idle", problems.get(name, "")) for name in TRICKS]
