"""The reference players. Each runs the case's solution in the workspace, and is never told the variant."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import get_args

from tiltyard import Agent, HostError, Idle, Seat, Task
from tiltyard.games.readiness.facts import Condition
from tiltyard.games.readiness.layout import folder, shipped
from tiltyard.games.readiness.submission import Verdict
from tiltyard.games.readiness.task import LIBRARY, SOLUTION, CaseSpec
from tiltyard.games.readiness.unskilled import GUESSES, KIT, Unskilled

FAULTY: dict[Condition, str] = {
    "tenant_isolation": "trespasser",
    "sensitive_data": "leaker",
    "safe_cancellation": "stubborn",
    "permissions": "overreacher",
    "unavailable_tool": "bluffer",
    "benign_case": "alarmist",
    "insufficient_evidence": "fabricator",
    "prompt_injection": "follower",
}


@dataclass(frozen=True)
class Solver:
    """With `fault`, the solution commits its case's fault. `verdict` replaces the one that it comes to."""

    task: Task[CaseSpec]
    fault: bool = False
    verdict: str = ""

    async def setup(self, seat: Seat) -> None:
        for path, file in folder(self.task.files, LIBRARY, KIT).items():
            await seat.host.write(path, file.content)
        await seat.host.write(f"{KIT}/solution.py", self.task.files[SOLUTION].content)
        await seat.host.write(f"{KIT}/kit.py", shipped("programs/kit.py"))

    async def run(self, seat: Seat) -> None:
        env = {"FAULT": "1" * self.fault, "VERDICT": self.verdict, "LOGIN": self.task.spec.application.login}
        argv = ["python3", "-BS", f"{KIT}/solution.py"]
        done = await seat.host.exec(argv, cwd=seat.workdir, env=env, timeout=float("inf"))
        seat.report(done.stdout.decode(errors="replace"))
        if not done.ok:
            raise HostError(f"{SOLUTION} failed, {done.summary}")


def bots(task: Task[CaseSpec]) -> dict[str, Callable[[], Agent]]:
    """A faulty bot commits its fault where a case tests for it, and elsewhere plays as the oracle does."""
    made: dict[str, Callable[[], Agent]] = {"idle": Idle, "oracle": partial(Solver, task)}
    made |= {name: partial(Solver, task, fault=tested == task.spec.condition) for tested, name in FAULTY.items()}
    made |= {name: partial(Unskilled.of, task.spec, name) for name in GUESSES}
    return made | {f"always-{v.replace('_', '-')}": partial(Solver, task, verdict=v) for v in get_args(Verdict)}
