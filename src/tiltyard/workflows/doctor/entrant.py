"""`doctor --entrant`: an entrant's real harness against its real endpoint, for a few turns."""

import math
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import anyio

from tiltyard.compose import basic_entrants, entrants, plugins
from tiltyard.compose.entrant_files import is_file, read_entry
from tiltyard.compose.tasks import open_task
from tiltyard.core.deployer import Check, Deployer, Progress
from tiltyard.core.errors import BadInput, NotReady
from tiltyard.core.game import AnyGame
from tiltyard.core.models import ModelAccess, ProviderChecked, spend
from tiltyard.core.task import Task
from tiltyard.engine.player import Player
from tiltyard.engine.preflight import check_ceiling_usd, check_player
from tiltyard.gateway.access import Upstream
from tiltyard.workflows.doctor import trial_checks
from tiltyard.workflows.doctor.game import ROLE, TASK, Drill
from tiltyard.workflows.doctor.server_window import server_window
from tiltyard.workflows.doctor.trial import TURNS, Trial
from tiltyard.workflows.doctor.trial_checks import TrialVerdict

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

    async def _verdicts(
        self, resolved: Player, deployer: Deployer, folder: Path, progress: Progress
    ) -> dict[str, TrialVerdict]:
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
        return await _judge(trial, player.upstream)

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
            loop, _ = basic_entrants.loop(basic_entrants.options_of(read_entry(self._given)), shell=True)
            player = replace(player, agent=loop)
        return player, budget


async def _judge(trial: Trial, upstream: Upstream) -> dict[str, TrialVerdict]:
    access, checks = upstream.access, trial.facts(ProviderChecked)
    if refusal := next((each for each in checks if each.outage and each.when == "before"), None):
        verdicts = await _find_refused_part(trial.player, access, refusal, checks)
    else:
        verdicts = {"key": _key_taken(access), "harness": trial_checks.harness(trial)}
        verdicts["context window"] = trial_checks.context_window(trial, access, await server_window(upstream))
    if trial.answered:
        verdicts |= {
            "served model": trial_checks.served_model(trial, access),
            "tool calls": trial_checks.tool_calls(trial),
            "usage": trial_checks.usage(trial),
            "effort": trial_checks.effort(trial),
        }
    spent = spend(trial.events).values()
    cost = sum(each.cost_usd for each in spent) + sum(each.cost_usd for each in checks)
    return verdicts | {"price": trial_checks.price(access, cost, any(each.estimated for each in spent))}


def _key_taken(access: ModelAccess) -> TrialVerdict:
    host = urlsplit(access.base_url).hostname
    return True, f"{host} takes the key in {access.key_env}" if access.key_env else f"{host} lets the entrant in"


async def _find_refused_part(
    player: Player, access: ModelAccess, refusal: ProviderChecked, checks: list[ProviderChecked]
) -> dict[str, TrialVerdict]:
    """Repeats a refused opening check with less in it, to find the part that is refused. It adds each to `checks`."""
    effort = player.entrant.effort
    if refusal.fault != "account" or not (effort or player.needs_tools):
        return {"key": (False, refusal.detail)}

    async def passes(with_effort: str | None) -> bool:
        entrant = player.entrant.model_copy(update={"effort": with_effort})
        checks.append((await check_player(ROLE, replace(player, entrant=entrant, needs_tools=False)))[1])
        return not checks[-1].outage

    if not await passes(None):
        return {"key": (False, checks[-1].detail)}
    if effort and not (player.needs_tools and await passes(effort)):
        refused = {"effort": (False, f"{refusal.detail} It passes without an effort: choose another, or none.")}
    else:
        refused = {"tool calls": (False, f"{refusal.detail} It passes without tools.")}
    return {"key": _key_taken(access), **refused}
