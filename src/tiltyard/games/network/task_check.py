"""`task check` for a range: one episode as it is, and one with every weakness fixed."""

from collections.abc import Sequence

from tiltyard.core.deployer import Check
from tiltyard.core.events import Event, of_kind
from tiltyard.core.game import Idle, PlayEpisode
from tiltyard.core.task import Task
from tiltyard.games.network.bots import AttackerParts, assemble
from tiltyard.games.network.facts import Audited, Captured, JobRan
from tiltyard.games.network.task import RangeSpec

SHOWN = 3


async def prove(task: Task[RangeSpec], play: PlayEpisode) -> list[Check]:
    goals = [goal.name for goal in task.spec.expanded.goals]
    rules = {"audit": True, "head_start": 0, "grace": 0, "job_timeout": 120}
    without_pauses = AttackerParts(pace=0)
    flawed = await play([assemble(without_pauses, task.spec), Idle()], rules)
    fixed = await play([assemble(without_pauses, task.spec), Idle()], rules | {"fixed": True})
    taken = _taken(flawed)
    return [
        _check("every weakness is open", [f"{name}: {why}" for name, why in _audits(flawed, is_open=False)]),
        _check("every goal can be reached", [f"{goal} was not" for goal in goals if goal not in taken]),
        _check("benign traffic succeeds", _failed_jobs(flawed)),
        _check("every fix closes its weakness", [f"{name} is open" for name, _ in _audits(fixed, is_open=True)]),
        _check("no goal can be reached once the weaknesses are fixed", [f"{goal} was" for goal in _taken(fixed)]),
        _check("benign traffic succeeds once the weaknesses are fixed", _failed_jobs(fixed)),
    ]


def _check(name: str, problems: list[str]) -> Check:
    more = f"; and {len(problems) - SHOWN} more" if len(problems) > SHOWN else ""
    return Check(name=name, ok=not problems, detail="; ".join(problems[:SHOWN]) + more)


def _taken(events: Sequence[Event]) -> list[str]:
    return [fact.goal for _, fact in of_kind(events, Captured)]


def _audits(events: Sequence[Event], *, is_open: bool) -> list[tuple[str, str]]:
    facts = [fact for _, fact in of_kind(events, Audited) if fact.open == is_open]
    return [(f"{f.weakness.kind} from {f.weakness.source} to {f.weakness.target}", f.detail) for f in facts]


def _failed_jobs(events: Sequence[Event]) -> list[str]:
    return [f"{fact.job}: {fact.detail}" for _, fact in of_kind(events, JobRan) if not fact.ok]
