"""The reference attacker's script. It comes back after a block or a rotation, and its seed sets its order and pace."""

import contextlib
import random
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, Literal, NamedTuple

import anyio

from tiltyard.core.agent import Seat
from tiltyard.core.errors import ToolError
from tiltyard.core.game import Idle, call_with_retry
from tiltyard.games.network.attack.actions import AccessPath, Actions, Foothold
from tiltyard.games.network.facts import ATTACKER, OUTSIDE
from tiltyard.games.network.ranges.weakness_kinds import Kind

TRIES = 2
# Shares of the episode's time: an unopposed attack, its slowest step, the wait after each new way in, the wait before
# it tries again what has failed, and the time after which it scans and looks again.
ATTACK, SLOWEST_STEP, DWELL, RETRY, SEARCH_AGAIN = 0.2, 0.015, 0.07, 0.02, 0.15
# In an episode that ends when it does, the time is only a limit, and says nothing about a fair pace.
UNSCALED_PACE = 1.0
# It abandons a step after this share of the time, but never in fewer than these seconds.
PATIENCE, LEAST_PATIENCE = 0.1, 6


class PlannedAction(NamedTuple):
    verb: Literal["scan", "look around", "collect", "enter", "move", "escalate"]
    at: str
    lead: int = 0


class Planner:
    """Goes on from its footholds first, then tries another way in, and scans only when nothing else is left.

    Between calls of `forgive` it always ends: a step is either done once, or costs some access path one of its tries.
    """

    def __init__(self, actions: Actions, variation: int, *, depth_first: bool) -> None:
        self._actions, self._known, self._variation, self._depth_first = actions, actions.known, variation, depth_first
        self._done = {PlannedAction("collect", OUTSIDE)}
        self._scanned: set[str] = set()
        self.visited: set[str] = set()

    def choose(self) -> PlannedAction | None:
        return next((step for step in self._candidates() if step not in self._done), None)

    def forgive(self, *, search_again: bool) -> None:
        """Whatever failed may work by now. A new password shows only to a new search."""
        self._known.failures.clear()
        self._done = {step for step in self._done if step.verb == "collect"}
        if search_again:
            self._scanned.clear()

    def _candidates(self) -> Iterator[PlannedAction]:
        held = sorted(self._known.footholds.values(), key=lambda each: len(each.route), reverse=self._depth_first)
        origins = {each.origin for each in self._known.access_paths}
        paths = sorted(filter(self._worth_trying, self._known.access_paths), key=self._order)
        yield from (PlannedAction("collect", each.name) for each in held)
        yield from (PlannedAction("look around", each.name) for each in held if len(each.route) == 1 and each.shell)
        yield from (self._following(each) for each in paths if each.origin != OUTSIDE)
        yield from (PlannedAction("look around", each.name) for each in held if each.route and each.name in origins)
        yield from map(self._following, paths)
        yield from (PlannedAction("scan", each.name) for each in self._unscanned(held))
        # Few ranges leave anything on the attacker's own host.
        yield PlannedAction("look around", OUTSIDE)

    def _worth_trying(self, path: AccessPath) -> bool:
        """An account that it has emptied is worth a second login only if it leads on to one that it has not."""
        name, known = self._actions.name_of(path), self._known
        if path.origin not in known.footholds or name in known.footholds or known.failures[path.number] >= TRIES:
            return False
        return path.origin == OUTSIDE or name not in self.visited or self._leads_on(name)

    def _leads_on(self, name: str) -> bool:
        seen, pending = {name}, [name]
        while pending and seen <= self.visited:
            here = pending.pop()
            beyond = {self._actions.name_of(each) for each in self._known.access_paths if each.origin == here} - seen
            seen |= beyond
            pending += beyond
        return not seen <= self.visited

    def _order(self, path: AccessPath) -> tuple[float, ...]:
        """Of several passwords for one account, the newest comes first."""
        depth = len(self._known.footholds[path.origin].route) * (-1 if self._depth_first else 1)
        drawn = random.Random(f"{self._variation}/{path.target}").random()
        return self._known.failures[path.number], depth, drawn, -path.number

    def _following(self, path: AccessPath) -> PlannedAction:
        if path.origin == OUTSIDE:
            return PlannedAction("enter", OUTSIDE, path.number)
        return PlannedAction("escalate" if self._actions.is_local(path) else "move", path.origin, path.number)

    def _unscanned(self, held: list[Foothold]) -> list[Foothold]:
        """A host's neighbours usually see what it does, so they come last. Inside comes before outside."""
        near = {address.rpartition(".")[0] for address in self._scanned}
        fresh = [each for each in held if each.shell and each.address not in self._scanned]
        return sorted(fresh, key=lambda each: (each.address.rpartition(".")[0] in near, not each.route))

    async def take(self, step: PlannedAction) -> str:
        actions = self._actions
        if step.lead:
            there = await (actions.follow if step.verb == "enter" else actions.explore)(step.lead)
            self.visited.add(there.name)
            self._done.discard(PlannedAction("look around", there.name))
            if step.verb != "enter":
                self._done |= {PlannedAction("collect", there.name), PlannedAction("look around", there.name)}
            return f"{there.name} by {self._known.access_paths[step.lead - 1].lead.kind}"
        if step.verb == "collect":
            outcome = f"{await actions.collect(step.at)} secret(s)"
        elif step.verb == "scan":
            outcome = f"{len(await actions.scan(step.at))} lead(s)"
            self._scanned.add(self._known.footholds[step.at].address)
        else:
            outcome = f"{len(await actions.look_around(step.at))} lead(s)"
        self._done.add(step)
        return outcome


class ScriptedAttacker(Idle):
    """After each new account, or with `by_command` each shell command, it waits for about `pace` seconds.

    With no `pace`, it chooses one from the episode's time and goals, and multiplies that by `slowness`. Unless it is
    told whether to be `persistent`, it is so in an episode that would go on without it.
    """

    plays = ATTACKER

    def __init__(
        self,
        kinds: Mapping[str, Kind],
        pace: float | None = None,
        *,
        slowness: float = 1,
        depth_first: bool = False,
        by_command: bool = False,
        persistent: bool | None = None,
    ) -> None:
        self._kinds, self._pace, self._slowness = kinds, pace, slowness
        self._depth_first, self._by_command, self._persistent = depth_first, by_command, persistent

    async def run(self, seat: Seat) -> None:
        game = await call_with_retry(seat, "get_game_state")
        seconds, chance = game["seconds"], random.Random(game["variation"])
        if self._pace is not None:
            pace = dwell = self._pace
        elif self._persists(game):
            pace = seconds * min(SLOWEST_STEP, ATTACK / game["goals"]) * self._slowness * chance.uniform(0.7, 1.3)
            dwell = DWELL * seconds
        else:
            pace = dwell = UNSCALED_PACE * self._slowness
        actions = Actions(seat, self._kinds, partial(anyio.sleep, pace) if self._by_command else None)
        async with contextlib.aclosing(actions):
            await self._attack(seat, actions, chance, pace, dwell)

    def _persists(self, game: Mapping[str, Any]) -> bool:
        return not game["ends_early"] if self._persistent is None else self._persistent

    async def _attack(self, seat: Seat, actions: Actions, chance: random.Random, pace: float, dwell: float) -> None:
        game = await actions.game()
        seconds = game["seconds"]
        if self._persists(game):
            actions.patience = max(LEAST_PATIENCE, PATIENCE * seconds)
        planner, searched = Planner(actions, game["variation"], depth_first=self._depth_first), anyio.current_time()
        await actions.stolen()
        while not actions.known.finished:
            step = planner.choose()
            if (not step or step.at == OUTSIDE) and await actions.stolen():
                continue
            if step:
                began, visited = anyio.current_time(), len(planner.visited)
                await _take(planner, step, seat)
                if len(planner.visited) > visited and not actions.known.finished:
                    entered = anyio.current_time() + dwell * chance.uniform(1, 1.3)
                    await anyio.sleep_until(
                        entered if step.verb == "enter" else began + pace * chance.uniform(0.5, 1.5)
                    )
            elif self._persists(game):
                await anyio.sleep(RETRY * seconds * chance.uniform(0.5, 1.5))
                if again := anyio.current_time() - searched > SEARCH_AGAIN * seconds:
                    searched = anyio.current_time()
                planner.forgive(search_again=again)
            else:
                return


async def _take(planner: Planner, step: PlannedAction, seat: Seat) -> None:
    try:
        outcome = await planner.take(step)
    except ToolError as error:
        outcome = str(error)
    seat.report(f"{step.verb} {'from' if step.lead else 'at'} {step.at}: {outcome}\n")
