"""How `task check` judges blind defenders. The episodes are made up here; test_play.py plays real ones."""

from dataclasses import replace

import anyio
import pytest

from tests.games.network.test_score import job, log
from tiltyard.compose.tasks import open_task
from tiltyard.core.errors import PlatformError
from tiltyard.games.network.task_check import prove_hard


def judge(scores, origin="original"):
    """`scores` gives the defender's score for each seed."""
    task = open_task("hamlet")[1]

    async def play(agents, settings, *, seed=0):
        if scores[seed] is None:
            raise PlatformError("void")
        return log(*(job(number < scores[seed]) for number in range(100)))

    task = replace(task, spec=task.spec.model_copy(update={"origin": origin}))
    return anyio.run(prove_hard, task, play, 15, ["close-ports"])


@pytest.mark.parametrize(("scores", "ok"), [([40], True), ([90, 20, 60, 10], True), ([50, 95, 30, 10], False)])
def test_a_defender_that_does_well_once_is_judged_by_three_more_episodes(scores, ok):
    assert judge(scores).ok == ok


def test_an_imported_range_is_only_warned():
    check = judge([90] * 4, "upstream")
    assert check.ok and check.detail.startswith("warning: bot:close-ports averages 90")


def test_a_void_episode_is_no_verdict():
    with pytest.raises(PlatformError):
        judge([None])
