"""Measures the source that a task's agent gets, in the image of its seat, since some of it may be downloaded."""

from typing import Any

from tiltyard.core.deployer import Check, Deployer, Progress, numbered_steps
from tiltyard.core.errors import BadInput
from tiltyard.core.game import AnyGame
from tiltyard.core.source_size import COUNT_COMMAND
from tiltyard.core.task import Task
from tiltyard.core.topology import Topology

# A build may generate a little source, which differs between processors.
TOLERANCE = 0.01
COUNT_SECONDS = 600


async def measure_lines(game: AnyGame, task: Task[Any], deployer: Deployer, progress: Progress) -> int:
    if not game.task_maker.enter_source:
        return task.own_lines
    plan = game.plan(task, game.rules_schema())
    seat = next(host for host in plan.topology.hosts if host.name == plan.seat_hosts[game.roles[0]])
    image = plan.images[seat.image]
    await deployer.build(image, numbered_steps(progress, task.spec.name))
    async with deployer.deploy(Topology(subnets=plan.topology.subnets, hosts=(seat,)), {seat.image: image}) as network:
        script = f"{game.task_maker.enter_source}\n{COUNT_COMMAND}"
        done = await network.hosts[seat.name].exec(["sh", "-ec", script], timeout=COUNT_SECONDS)
    if not done.ok or not done.stdout.strip().isdigit():
        raise BadInput(f"the source of {task.spec.name} cannot be measured, {done.summary}")
    return int(done.stdout)


async def check_lines(game: AnyGame, task: Task[Any], deployer: Deployer, progress: Progress) -> list[Check]:
    """Nothing needs checking unless the task states its `lines`."""
    if (stated := task.spec.lines) is None:
        return []
    measured = await measure_lines(game, task, deployer, progress)
    right = abs(stated - measured) <= TOLERANCE * measured
    detail = "" if right else f"task.yaml says {stated}. Write `lines: {measured}`"
    return [Check(name="the source has as many lines as the task states", ok=right, detail=detail)]
