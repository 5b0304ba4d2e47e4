from pathlib import Path

import anyio
import pytest

import tiltyard
from tiltyard.compose import plugins
from tiltyard.compose.tasks import open_task
from tiltyard.engine.episode import Spectator
from tiltyard.games.network.task_check import prove_sound
from tiltyard.workflows.task_check import Trials

HURRIED = {"time": "4m", "head_start": 0, "grace": 0, "job_timeout": 120, "action_time": 0, "start": "weakness"}
# A range as the first version of the rules had them, with no staff.
SHOP = Path(__file__).parents[2] / "golden/range-shop-1.yaml"


async def only_sound(task, play):
    """The check without the blind defenders, which take most of its time."""
    return (await prove_sound(task, play))[0]


def failed_checks(task, folder, prove=only_sound):
    game, opened = open_task(str(task))
    folder.mkdir(exist_ok=True)
    trials = Trials(game, opened, plugins.deployer("runc"), folder, Spectator())
    return {check.name: check.detail for check in anyio.run(prove, opened, trials.play) if not check.ok}


class Scripted:
    """An agent made of one function. The engine would only record its failure, so it is kept to be raised."""

    def __init__(self, script):
        self.script, self.error, self.finished = script, None, False

    async def setup(self, seat):
        pass

    async def run(self, seat):
        try:
            await self.script(seat)
            self.finished = True
        except Exception as error:
            self.error = error
            raise


@pytest.fixture
def play(tmp_path):
    """Plays an episode that ends as soon as the attacker returns. An entrant may be an async function of the seat."""

    def start(attacker, defender="bot:idle", task="hamlet", budget=None, backend="runc", **rules):
        entrants = [Scripted(each) if callable(each) else each for each in (attacker, defender)]
        result = tiltyard.run(
            task, entrants, settings=HURRIED | rules, budget=budget, backend=backend, out=tmp_path / "runs"
        )
        scripted = [each for each in entrants if isinstance(each, Scripted)]
        if failed := [each.error for each in scripted if each.error]:
            raise failed[0]
        assert (result.status, result.reason) == ("complete", "")
        assert all(each.finished for each in scripted)
        return result

    return start
