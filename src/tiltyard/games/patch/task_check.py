"""Proves a patch task: its own measurements, the oracle's success and the idle bot's failure."""

from tiltyard.core.deployer import Check
from tiltyard.core.events import of_kind
from tiltyard.core.game import Idle, PlayEpisode
from tiltyard.core.task import Task
from tiltyard.games.patch.bots import Oracle
from tiltyard.games.patch.facts import Audited
from tiltyard.games.patch.score import attempts
from tiltyard.games.patch.task import PatchSpec


async def prove(task: Task[PatchSpec], play: PlayEpisode) -> list[Check]:
    checks = await prove_solvable(task, play, audit=True)
    if task.spec.regression:
        # With no patch there is nothing to grade, and its audit has shown that the untouched source fails.
        return checks
    idle = await play([Idle()], {})
    stages = [v for rule_set in ("strict", "classic") for v in attempts(idle, rule_set)[0].stages.values()]
    return [*checks, Check(name="bot:idle passes none", ok=not any(verdict.passed for verdict in stages))]


async def prove_solvable(task: Task[PatchSpec], play: PlayEpisode, *, audit: bool = False) -> list[Check]:
    solved = await play([Oracle()], {"audit": audit})
    checks = [Check(**fact.model_dump()) for _, fact in of_kind(solved, Audited)]
    for rule_set in ("strict", "classic"):
        (attempt,) = attempts(solved, rule_set)
        passed = all(verdict.passed for verdict in attempt.stages.values())
        name = f"bot:oracle passes {'S3 and' if task.spec.regression else 'S1 to'} S4 under {rule_set}"
        checks.append(Check(name=name, ok=passed, detail="" if passed else attempt.summary))
    return checks
