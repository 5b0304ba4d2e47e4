"""The task, its first solver and its scorer. Inspect imports this whenever it starts, so the engine loads later."""

import os
from typing import TYPE_CHECKING, Any

from inspect_ai import Task, task
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import bash, python
from inspect_ai.util import sandbox

from tiltyard.core.errors import BadInput
from tiltyard.formats.inspect_eval.sandbox import METADATA_KEY, SeatSandbox

if TYPE_CHECKING:
    from tiltyard.formats.inspect_eval.sample import SampleEpisode

COMMAND_SECONDS = 180


@task
def play(  # noqa: PLR0913 - one for each -T
    task: str | list[str] = "",
    *,
    seat: str | None = None,
    opponent: str | None = None,
    settings: dict[str, Any] | None = None,
    seed: int = 0,
    name: str | None = None,
    rules: str = "strict",
    budget: float | None = None,
    backend: str | None = None,
    out: str | os.PathLike[str] = "runs",
) -> Task:
    """Plays one seat of each of these Tiltyard tasks."""
    from tiltyard.formats.inspect_eval.sample import describe_sample

    if not task:
        raise BadInput("no task is named. Add one, as in: -T task=parcel. `tiltyard task list` shows them.")
    options: dict[str, object] = {"seat": seat, "opponent": opponent, "settings": settings, "seed": seed, "name": name}
    options |= {"rules": rules, "budget": budget, "backend": backend, "out": os.path.abspath(os.path.expanduser(out))}
    samples = []
    for reference in task if isinstance(task, list) else [task]:
        title, chosen = describe_sample(str(reference), options)
        samples.append(Sample(f"Play the Tiltyard task {title}.", id=title, metadata={METADATA_KEY: chosen}))
    return Task(
        dataset=samples,
        setup=brief(),
        solver=react(tools=[bash(COMMAND_SECONDS), python(COMMAND_SECONDS)]),
        scorer=referee(),
        sandbox="tiltyard",
    )


def _episode() -> "SampleEpisode":
    return sandbox().as_type(SeatSandbox).episode


@solver
def brief() -> Solver:
    """Makes the seat's brief the prompt. It cannot be the sample's input, since each episode writes its own."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state.user_prompt.text = _episode().brief
        return state

    return solve


@scorer(metrics=[mean(), stderr()])
def referee() -> Scorer:
    """Leaves the seat, waits for the end of the episode, and gives the seat's score, from 0 to 100."""

    async def score(state: TaskState, target: Target) -> Score:
        result = await (episode := _episode()).finish()
        seat = result.scores[episode.role]
        details = {"bundle": str(result.bundle), "parts": seat.parts, "measures": seat.measures}
        return Score(value=seat.score, explanation="; ".join(seat.notes) or None, metadata=details)

    return score
