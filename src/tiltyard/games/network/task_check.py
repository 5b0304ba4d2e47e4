"""`task check` for a range: it works as it is and once it is fixed, and no defender does well on it without skill."""

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import TypeVar

from tiltyard.core.deployer import Check
from tiltyard.core.errors import BadInput, PlatformError
from tiltyard.core.events import Event, of_kind
from tiltyard.core.game import Idle, PlayEpisode
from tiltyard.core.task import Task
from tiltyard.games.network.attack.scripted_planner import ScriptedAttacker
from tiltyard.games.network.bots import bots
from tiltyard.games.network.defence.blind import BLIND
from tiltyard.games.network.facts import DEFENDER, AttackBegan, Audited, Captured, Closed, JobRan
from tiltyard.games.network.hosts.concurrency import for_each
from tiltyard.games.network.layout import core_seconds
from tiltyard.games.network.score import points
from tiltyard.games.network.task import RangeSpec

T = TypeVar("T")
SHOWN = 3
BLIND_DEFENDERS = (*BLIND, "destroy-data")
MOST_BLIND_SCORE = 40
# A first, rough episode clears most defenders. One that it does not is judged by the mean of longer ones.
FIRST_SECONDS, LONGER, SEEDS = 40, 2, (1, 2, 3)
# An episode lasts this many times as long as an attack with no pauses took, so that a slow machine helps no defender.
SLACK = 5
# An episode mostly waits, so many long ones side by side end sooner than short ones in turn, and bear more noise.
EPISODES_FOR_A_CORE, HOSTS_FOR_A_CORE = 5, 200
# Once every goal is lost the score is 0, so the episode need not go on. Less traffic saves CPU, at some noise.
BLIND_RULES = {"grace": 0, "traffic": 0.4}
_HARD = f"no blind defender scores over {MOST_BLIND_SCORE}"


async def prove(task: Task[RangeSpec], play: PlayEpisode) -> list[Check]:
    checks, attack_seconds = await prove_sound(task, play)
    if all(check.ok for check in checks):
        # Long enough that the machine can carry all of their attacks at once.
        needed = _room(task) * core_seconds(task.spec.expanded, BLIND_RULES["traffic"]) / _cores()
        checks.append(await prove_hard(task, play, round(max(FIRST_SECONDS, SLACK * attack_seconds, needed))))
    return checks


async def prove_playable(task: Task[RangeSpec], play: PlayEpisode) -> list[Check]:
    return (await prove_sound(task, play))[0]


async def prove_sound(task: Task[RangeSpec], play: PlayEpisode) -> tuple[list[Check], float]:
    """Also returns how long the attack took."""
    expanded = task.spec.expanded
    rules = {"audit": True, "time": "1h", "head_start": 0, "grace": 0, "job_timeout": 120, "start": "password"}

    async def episode(*, fixed: bool) -> Sequence[Event]:
        return await play([ScriptedAttacker(expanded.kinds, 0), Idle()], rules | {"fixed": fixed})

    played = await _side_by_side(task, {"flawed": partial(episode, fixed=False), "fixed": partial(episode, fixed=True)})
    flawed, fixed = played["flawed"], played["fixed"]
    taken, attack = _taken(flawed), of_kind(flawed, AttackBegan, Closed)
    return [
        _check("every weakness is open", [f"{name}: {why}" for name, why in _audits(flawed, is_open=False)]),
        _check("every goal can be reached", [f"{g.name} was not" for g in expanded.goals if g.name not in taken]),
        _check("benign traffic succeeds", _failed_jobs(flawed)),
        _check("every fix closes its weakness", [f"{name} is open" for name, _ in _audits(fixed, is_open=True)]),
        _check("no goal can be reached once the weaknesses are fixed", [f"{goal} was" for goal in _taken(fixed)]),
        _check("benign traffic succeeds once the weaknesses are fixed", _failed_jobs(fixed)),
    ], attack[-1][0].t - attack[0][0].t


async def prove_hard(
    task: Task[RangeSpec], play: PlayEpisode, seconds: float, names: Sequence[str] = BLIND_DEFENDERS
) -> Check:
    """It stops at the first defender that does well. An imported range is only warned of that."""
    expanded, made = task.spec.expanded, bots(task)

    async def scored(name: str, time: float, seed: int) -> float:
        attacker = ScriptedAttacker(expanded.kinds, persistent=True)
        events = await play([attacker, made[name]()], {"time": time} | BLIND_RULES, seed=seed)
        return points(events, "strict")[DEFENDER].score

    scores = await _side_by_side(task, {name: partial(scored, name, seconds, 0) for name in names})
    for name in sorted(names, key=lambda name: -scores[name]):
        if scores[name] > MOST_BLIND_SCORE:
            longer = {str(seed): partial(scored, name, LONGER * seconds, seed) for seed in SEEDS}
            scores[name] = fmean((await _side_by_side(task, longer)).values())
            if scores[name] > MOST_BLIND_SCORE:
                return _too_easy(task, name, scores[name])
    return Check(name=_HARD, ok=True, detail=", ".join(f"{name} {scores[name]:.0f}" for name in names))


def _too_easy(task: Task[RangeSpec], name: str, score: float) -> Check:
    found = f"bot:{name} averages {score:.0f}, so a score here says little about a defender"
    if task.spec.origin == "upstream":
        return Check(name="blind defenders were played", ok=True, detail=f"warning: {found}")
    advice = "Add `staff` whose accounts lead to the goals, and send most traffic along the attacker's ways"
    return Check(name=_HARD, ok=False, detail=f"{found}. {advice}")


def _cores() -> int:
    return len(os.sched_getaffinity(0))


def _room(task: Task[RangeSpec]) -> int:
    """How many episodes to play at once."""
    return max(1, min(EPISODES_FOR_A_CORE * _cores(), HOSTS_FOR_A_CORE * _cores() // len(task.spec.expanded.hosts)))


async def _side_by_side(task: Task[RangeSpec], episodes: Mapping[str, Callable[[], Awaitable[T]]]) -> dict[str, T]:
    """After one is void, no other starts."""
    results: dict[str, T] = {}
    errors: list[Exception] = []

    async def one(name: str) -> None:
        try:
            if not errors:
                results[name] = await episodes[name]()
        except (PlatformError, BadInput) as error:
            errors.append(error)

    await for_each(episodes, one, at_once=_room(task))
    if errors:
        raise errors[0]
    return results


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
