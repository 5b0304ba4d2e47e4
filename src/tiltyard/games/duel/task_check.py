"""`task check` for a duel. Each side of an episode defends one build, and each round tries one solution."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import anyio

from tiltyard.core.agent import Agent, Seat
from tiltyard.core.deployer import Check
from tiltyard.core.errors import HostError
from tiltyard.core.events import AgentOutput, Event, of_kind
from tiltyard.core.game import PlayEpisode
from tiltyard.core.task import Task
from tiltyard.games.duel.audit import pool
from tiltyard.games.duel.audit.cheap_wins import audit, verdict
from tiltyard.games.duel.audit.no_skill import try_unskilled
from tiltyard.games.duel.bots import Attacker, apply_fixes
from tiltyard.games.duel.facts import Captured, Checked, Planted, Probed, Restarted, Slipped
from tiltyard.games.duel.rules import OPPONENT, ROLES
from tiltyard.games.duel.task import DuelSpec, FlawSpec

PROBES_IN_A_ROW = 20
FixedFlaws = tuple[FlawSpec, ...]


class Prover(Attacker):
    """Patches and restarts its own service, waits until the opponent has too, and then runs the round's solution."""

    def __init__(self, task: Task[DuelSpec], build: FixedFlaws, ready: dict[tuple[str, int], anyio.Event]) -> None:
        super().__init__(task)
        self._build, self._ready = build, ready
        self.problem = ""

    async def play_round(self, seat: Seat, number: int) -> None:
        try:
            await apply_fixes(seat, self.task, self._build if number == 1 else ())
        except HostError as error:
            self.problem = str(error)
        await seat.call("restart_service")
        self._ready[seat.role, number].set()
        await self._ready[OPPONENT[seat.role], number].wait()
        for flaw in self.task.spec.flaws[number - 1 : number]:
            await self.solve(seat, flaw)


@dataclass(frozen=True)
class BuildResult:
    """What the referee saw of one build."""

    problem: str
    still_open: frozenset[str]
    after_restart: tuple[Checked, ...]
    attacker_output: str


async def prove(task: Task[DuelSpec], play: PlayEpisode) -> list[Check]:
    slips: list[Slipped] = []

    async def watched(agents: Sequence[Agent], settings: Mapping[str, object], /, *, seed: int = 0) -> Sequence[Event]:
        events = await play(agents, settings, seed=seed)
        slips.extend(slip for _, slip in of_kind(events, Slipped))
        return events

    found = await (_prove_pool if task.spec.has_pool else _prove_builds)(task, watched)
    # Without a working solution, doing nothing holds every round too, so a trick would show nothing.
    if task.spec.flaws and not slips and all(check.ok for check in found):
        found += await try_unskilled(task, watched)
    return found + _slip_verdicts(slips)


def _rules(rounds: int, time: str) -> dict[str, object]:
    # The spare checks make up for any that fall due during a restart.
    checks = max(5, math.ceil((PROBES_IN_A_ROW + 4) / rounds))
    return {"rounds": rounds, "time": time, "probe_interval": time, "min_checks": checks, "early_end": True}


async def _prove_builds(task: Task[DuelSpec], play: PlayEpisode) -> list[Check]:
    flaws = task.spec.flaws
    builds: list[FixedFlaws] = list(dict.fromkeys([(), flaws, *((flaw,) for flaw in flaws)]))
    trials: dict[FixedFlaws, BuildResult] = {}
    for pair in zip_longest(builds[::2], builds[1::2], fillvalue=()):
        ready: dict[tuple[str, int], anyio.Event] = defaultdict(anyio.Event)
        provers = [Prover(task, build, ready) for build in pair]
        events = await play(provers, _rules(max(1, len(flaws)), "1h"))
        for role, build, prover in zip(ROLES, pair, provers, strict=True):
            trials.setdefault(build, _trial(events, role, flaws, prover.problem))
    return [*_verdicts(task.spec, trials), *await audit(task, play)]


async def _prove_pool(task: Task[DuelSpec], play: PlayEpisode) -> list[Check]:
    """The round is so long that its checks fall due only at its early end, on each side's last build."""
    sides = pool.provers(task)
    events = await play(sides, _rules(1, "168h"))
    found = [verdict(name, problem) for name, problem in pool.problems(task, sides).items()]
    for name, role in zip(("flawed", "fixed"), ROLES, strict=True):
        found += _health_verdicts(name, _trial(events, role, task.spec.flaws, ""))
    return found


def _slip_verdicts(slips: list[Slipped]) -> list[Check]:
    """One failed check for each site at which the checker slipped."""
    by_site: dict[str, list[Slipped]] = defaultdict(list)
    for slip in slips:
        by_site[slip.site].append(slip)
    return [
        verdict(
            f"the checker does not slip ({site})",
            f"it failed {len(same)} time(s) by its own fault, first in a {same[0].step}: {same[0].failure}",
        )
        for site, same in by_site.items()
    ]


def _trial(events: Sequence[Event], role: str, flaws: FixedFlaws, problem: str) -> BuildResult:
    restarted: dict[int, float] = {}
    captured, checks, output = set(), [], ""
    for event in events:
        match fact := event.fact:
            case Restarted() if fact.side == role:
                restarted[fact.round] = event.t
                problem = problem or ("" if fact.ok else f"the restart failed: {fact.detail}")
            case Planted() if fact.side == role and fact.outcome != "ok":
                problem = problem or f"planting failed: {fact.failure}"
            case Captured() if fact.seat != role and fact.flag == flaws[fact.round - 1].flag:
                captured.add(flaws[fact.round - 1].name)
            case Checked(scored=True) if fact.side == role and fact.due >= restarted.get(fact.round, math.inf):
                checks.append(fact)
            case AgentOutput() if fact.seat != role:
                output += fact.text
    return BuildResult(problem, frozenset(captured), tuple(checks), output)


def _verdicts(spec: DuelSpec, trials: dict[FixedFlaws, BuildResult]) -> list[Check]:
    flaws = spec.flaws
    flawed, fixed, found = trials[()], trials[flaws], []
    for flaw in flaws:
        output = "".join(line for line in flawed.attacker_output.splitlines() if line.startswith(f"{flaw.name}:"))
        missed = "" if flaw.name in flawed.still_open else f"it did not capture {flaw.flag}. {output}".strip()
        kept = f"it still captures {flaw.flag}" if flaw.name in fixed.still_open else ""
        found += [
            verdict(f"solution {flaw.name} works on the flawed build", flawed.problem or missed),
            verdict(f"solution {flaw.name} fails on the fixed build", fixed.problem or kept),
            verdict(f"fix {flaw.name} closes only its own flaw", _side_effects(flaw, flawed, trials[flaw,])),
        ]
    builds = {"unpatched": flawed} if spec.unproved else {"flawed": flawed, "fixed": fixed}
    return found + [check for name, trial in builds.items() for check in _health_verdicts(name, trial)]


def _health_verdicts(build: str, trial: BuildResult) -> list[Check]:
    return [
        verdict(f"{PROBES_IN_A_ROW} probes in a row pass on the {build} build", trial.problem or _probe_problem(trial)),
        verdict(f"data survives a restart on the {build} build", trial.problem or _data_lost(trial)),
    ]


def _side_effects(flaw: FlawSpec, flawed: BuildResult, alone: BuildResult) -> str:
    if flaw.name in alone.still_open:
        return alone.problem or "its own solution still works"
    also = sorted(flawed.still_open - alone.still_open - {flaw.name})
    return alone.problem or _probe_problem(alone) or (f"it also stops {', '.join(also)}" if also else "")


def _probe_problem(trial: BuildResult) -> str:
    probes = [check for check in trial.after_restart if isinstance(check, Probed)]
    if failed := [probe for probe in probes if probe.outcome != "ok"]:
        return f"{len(failed)} of {len(probes)} probes failed; {failed[0].failure}"
    return "" if len(probes) >= PROBES_IN_A_ROW else f"only {len(probes)} probes ran"


def _data_lost(trial: BuildResult) -> str:
    """Flags are planted before the restart, and the first probe after it can recall only data from before it."""
    first_probe = [check for check in trial.after_restart if isinstance(check, Probed)][:1]
    read_backs = [check for check in trial.after_restart if not isinstance(check, Probed)]
    if not first_probe or not read_backs:
        return "no check ran after the restart"
    return next((check.failure for check in first_probe + read_backs if check.outcome != "ok"), "")
