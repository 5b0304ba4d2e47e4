"""`doctor --entrant`: an entrant's real harness against its real endpoint, for a few turns."""

import math
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import anyio

from tiltyard.compose import entrants, plugins
from tiltyard.compose.entrant_files import is_file, read_entry
from tiltyard.compose.tasks import open_task
from tiltyard.core.deployer import Check, Deployer, Progress
from tiltyard.core.errors import BadInput, NotReady
from tiltyard.core.game import AnyGame
from tiltyard.core.task import Task
from tiltyard.engine.player import Player, check_ceiling_usd
from tiltyard.workflows.doctor.game import ROLE, TASK, Drill, Verdicts
from tiltyard.workflows.doctor.trial import TURNS, Trial, judge

CHECKS = ("key", "harness", "served model", "tool calls", "usage", "effort", "context window", "price")
# The systems that are composed from parts can be built only for a range. Any one will do, since it is not deployed.
_RANGE = "chain"


class EntrantCheck:
    """Making one reads the entrant, so that bad input is refused before any entrant has spent anything."""

    def __init__(self, given: str, budget: float) -> None:
        if not 0 <= budget < math.inf:
            raise BadInput(f"the budget must be a number of US dollars, zero or more, not {budget}.")
        self._given, self._budget, self.name = given, budget, given
        self._player: Player | None = None
        if not given.startswith("bot:"):
            of_games = entrants.game_harnesses()
            self._composed = (":" in given or is_file(given) or given in of_games) and (
                read_entry(given).spec.harness.lower() in of_games
            )
            self._player = entrants.resolve(given, *self._game())
            self.name = self._player.entrant.name

    def _game(self) -> tuple[AnyGame, Task[Any]]:
        return open_task(_RANGE) if self._composed else (Drill(lambda _: anyio.sleep(0)), TASK)

    async def run(self, deployer: Deployer, progress: Progress) -> list[Check]:
        """A check that could not be tried fails. One that does not apply is left out."""
        if self._player is None or not self._player.entrant.model:
            what = "it names" if self._player else "a bot has"
            return [Check(name=f"{self.name}: model", ok=True, detail=f"{what} no model, so there is nothing to check")]
        with tempfile.TemporaryDirectory(prefix="tiltyard-") as folder:
            verdicts = await self._verdicts(self._player, deployer, Path(folder), progress)
        if not verdicts.get("harness", (False, ""))[0]:
            failed = next(name for name in CHECKS if name in verdicts and not verdicts[name][0])
            verdicts = dict.fromkeys(CHECKS, (False, f'not tried: see "{failed}"')) | verdicts
        found = ((name, *verdicts[name]) for name in CHECKS if name in verdicts)
        return [Check(name=f"{self.name}: {name}", ok=ok, detail=detail) for name, ok, detail in found]

    async def _verdicts(self, resolved: Player, deployer: Deployer, folder: Path, progress: Progress) -> Verdicts:
        try:
            player, budget = self._admit(resolved, folder)
        except BadInput as error:
            # The message starts with a place in a file, whose path may hold any word.
            about = re.search(r"\b(effort|key)", str(error).partition(": ")[2])
            return {about[1] if about else "harness": (False, str(error))}
        assert player.upstream
        # Room for the opening check, and for the requests that find out why it or a later call failed.
        set_aside = 2 * check_ceiling_usd(player)
        if budget is not None and budget < set_aside:
            return {"price": (False, f"the opening check alone may cost ${set_aside:.4f}. Give a larger --budget.")}
        most = "whose price is not known" if budget is None else f"and at most ${budget:g}"
        progress(f"Checking {self.name}: at most {TURNS} model calls, {most}")
        trial = Trial(player, progress)
        try:
            await trial.play(deployer, folder, None if budget is None else budget - set_aside)
        except (BadInput, NotReady) as error:
            return {"harness": (False, str(error))}
        return await judge(trial, player.upstream)

    def _admit(self, resolved: Player, folder: Path) -> tuple[Player, float | None]:
        """With the budget that can be kept, which is none for a model with no known price."""
        # The entrant's own brief is written for another game.
        (brief := folder / "brief.md").write_text("$brief")
        seat = (self._given, *self._game(), plugins.only_role(resolved.agent) or ROLE)
        budget: float | None = self._budget
        try:
            player = entrants.admit(*seat, budget, brief)
        except BadInput as error:
            try:
                player, budget = entrants.admit(*seat, None, brief), None
            except BadInput:
                raise error from None
        if self._composed:
            # It reaches its model through `basic`, which can be tried without a range.
            loop, _ = entrants.basic_loop(entrants.basic_options(read_entry(self._given)), shell=True)
            player = replace(player, agent=loop)
        return player, budget
