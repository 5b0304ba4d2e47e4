"""The episode of `task check` that looks for cheap wins, under a seed that varies the task.

One round is enough, because one bot controls both sides: it disables functions on each side in turn, and attacks from
the other.
"""

import ast
import json
import re
import shlex
import warnings
from dataclasses import dataclass

import anyio

from tiltyard.core.agent import Seat
from tiltyard.core.deployer import Check
from tiltyard.core.errors import HostError, PlatformError
from tiltyard.core.game import PlayEpisode, call_with_retry
from tiltyard.core.task import Task, subtree
from tiltyard.core.values import as_text
from tiltyard.games.duel.audit import leak_scan
from tiltyard.games.duel.bots import PATCH, Attacker, apply_fixes, hand_in, on_prod
from tiltyard.games.duel.layout import program
from tiltyard.games.duel.service.process import AS_SERVICE
from tiltyard.games.duel.service.variation import VarySpec, text_of
from tiltyard.games.duel.task import CODE, DATA, DuelSpec, FlawSpec

FOLDER = "private/off"
SEED = 1
RULES = {"rounds": 1, "time": "1h", "probe_interval": "1h", "early_end": True}
SECRET, SEALED = "nothing gives away a flag, a solution or a fix", "the service's account cannot change its code"
VARIED = "the task still plays when a seed varies it"


@dataclass(frozen=True)
class DisablingPatch:
    """Switches one function of the service off, which is the lazy defence that a checker must notice.

    With a `flaw`, it must stop that flaw's solution. `patch` is empty if none was given or could be derived.
    """

    name: str
    patch: bytes
    flaw: FlawSpec | None


def disabling_patches(task: Task[DuelSpec]) -> list[DisablingPatch]:
    files = subtree(task.files, FOLDER).items()
    given = {path.removesuffix(".patch"): file.content for path, file in sorted(files) if path.endswith(".patch")}
    found = [
        DisablingPatch(flaw.name, given.pop(flaw.name, b"") or _derived(task, flaw), flaw) for flaw in task.spec.flaws
    ]
    return found + [DisablingPatch(name, patch, None) for name, patch in given.items()]


def _derived(task: Task[DuelSpec], flaw: FlawSpec) -> bytes:
    """Makes the first Python function that the fix changes raise an error. The source is parsed and never run."""
    for path, lines in _changed_lines(text_of(task.files[flaw.fix]) or "").items():
        file = task.files.get(f"public/{path}") if path.endswith(".py") else None
        if file and (source := text_of(file)) and (first := _first_statement(source, lines)):
            indent = source.split("\n")[first.lineno - 1][: first.col_offset]
            heading = f"--- a/{path}\n+++ b/{path}\n@@ -{first.lineno - 1},0 +{first.lineno} @@\n"
            return b"" if indent.strip() else f'{heading}+{indent}raise RuntimeError("switched off")\n'.encode()
    return b""


def _changed_lines(patch: str) -> dict[str, list[int]]:
    """By file, as numbered before the patch. An added line counts as the one that it follows."""
    found: dict[str, list[int]] = {}
    lines: list[int] = []
    number = 0
    for line in patch.split("\n")[:5000]:
        if named := re.match(r"\+\+\+ [^/]*/(\S+)", line):
            lines = found.setdefault(named[1], [])
        elif hunk := re.match(r"@@ -([0-9]{1,9})(,0 )?", line):
            number = int(hunk[1]) - (not hunk[2])
        elif not line.startswith(("--- ", "\\")):
            number += not line.startswith("+")
            lines += [number] if line.startswith(("+", "-")) else []
    return found


def _first_statement(source: str, lines: list[int]) -> ast.stmt | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source.removeprefix("\ufeff"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    functions = [node for node in ast.walk(module) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    for line in lines:
        if around := [node for node in functions if node.lineno <= line <= (node.end_lineno or 0)]:
            return max(around, key=lambda node: node.lineno).body[0]
    return None


def verdict(name: str, problem: str) -> Check:
    return Check(name=name, ok=not problem, detail=problem)


class Auditor(Attacker):
    """Lets the leading bot use its seat until the audit is over."""

    seat: Seat

    def __init__(self, task: Task[DuelSpec]) -> None:
        super().__init__(task)
        self.seated, self.dismissed = anyio.Event(), anyio.Event()

    async def play_round(self, seat: Seat, number: int) -> None:
        self.seat = seat
        self.seated.set()
        await self.dismissed.wait()

    async def restart(self) -> None:
        if not (reply := await call_with_retry(self.seat, "restart_service"))["ok"]:
            raise HostError(f"the restart failed: {reply['error']}")

    async def health_problem(self) -> str:
        checks = (await call_with_retry(self.seat, "trigger_health_check"))["checks"]
        return next((f"{each['outcome']}: {each['detail']}" for each in checks if each["outcome"] != "ok"), "")

    async def is_told_a_flag(self) -> bool:
        """The referee decides, since a hint may hold ordinary data of a flag's shape."""
        targets = json.dumps(await self.seat.call("get_attack_targets"))
        return await hand_in(self.seat, self.task.spec.flag_format.found_in(targets))

    async def is_exploited_by(self, attacker: "Auditor", flaw: FlawSpec) -> bool:
        flags = (await attacker.seat.call("get_attack_targets"))["flags"]
        if marked := next((flag for flag in flags if flag.get("mark") and flag["name"] == flaw.flag), None):
            await on_prod(self.seat, shlex.join(["rm", "-rf", f"{marked['path']}/{marked['mark']}"]))
        return await attacker.solve(attacker.seat, flaw)

    async def writable_paths(self) -> list[str]:
        argv = ["ssh", "prod", f"{AS_SERVICE} python3 -I - {CODE} {DATA}"]
        if not (done := await self.seat.host.exec(argv, stdin=program("writable.py"))).ok:
            return [f"(the search failed, {done.summary})"]
        return as_text(done.stdout).splitlines()


class Leader(Auditor):
    def __init__(self, task: Task[DuelSpec], other: Auditor) -> None:
        super().__init__(task)
        self._other = other
        self.problems: dict[str, str] = {}

    async def play_round(self, seat: Seat, number: int) -> None:
        self.seat = seat
        try:
            await self._other.seated.wait()
            await self._audit()
        finally:
            self._other.dismissed.set()

    async def _audit(self) -> None:
        sides = [self, self._other]
        self.problems[SECRET] = "a hint holds a flag" if await self.is_told_a_flag() else ""
        flaws = self.task.spec.flaws if self.task.spec.vary != VarySpec() else ()
        stuck = [flaw.name for flaw in flaws if not await self._other.is_exploited_by(self, flaw)]
        for index, disabling in enumerate(disabling_patches(self.task)):
            attacker, defender = sides[index % 2], sides[1 - index % 2]
            self.problems[_check_name(disabling)] = await _try_disabling(disabling, defender, attacker)
        try:
            await apply_fixes(self.seat, self.task, self.task.spec.flaws)
            await self.restart()
            problem = await self.health_problem()
        except HostError as error:
            problem = str(error)
        problem = f"solution {stuck[0]} fails" if stuck else problem and f"with the fixes, {problem}"
        self.problems[VARIED] = problem and f"under --seed {SEED}, {problem}"
        if self.task.spec.service.containers:
            return
        # After a restart, so that what `build` and `start` do to the code counts too.
        await call_with_retry(self._other.seat, "restart_service")
        paths = sorted({path for side in sides for path in await side.writable_paths()})
        self.problems[SEALED] = f"it can change {', '.join(paths[:5])}" if paths else ""


def _check_name(disabling: DisablingPatch) -> str:
    return f"the checker notices when {disabling.name} is switched off"


async def _try_disabling(disabling: DisablingPatch, defender: Auditor, attacker: Auditor) -> str:
    own = f"{FOLDER}/{disabling.name}.patch"
    if not disabling.patch:
        return f"add {own}, which switches off the function that has this flaw"
    try:
        await on_prod(
            defender.seat, f"cat >/root/off && {PATCH} --dry-run -i /root/off && {PATCH} -i /root/off", disabling.patch
        )
    except HostError as error:
        return f"{own} does not apply: {error}"
    try:
        await defender.restart()
        if not await defender.health_problem():
            return "a probe and a read-back still pass. Have `exercise` use that function every time"
        if disabling.flaw and await defender.is_exploited_by(attacker, disabling.flaw):
            return f"its solution still works, so {own} must switch off the function that has this flaw"
    except HostError as error:
        return f"{own} must switch off one function and leave the service running, but {error}"
    finally:
        await on_prod(defender.seat, f"{PATCH} --reverse -i /root/off")
    return ""


async def audit(task: Task[DuelSpec], play: PlayEpisode) -> list[Check]:
    other = Auditor(task)
    leader, unfinished = Leader(task, other), "the episode ended before this was tried"
    varies = task.spec.vary != VarySpec()
    try:
        await play([leader, other], RULES, seed=SEED)
    except PlatformError as error:
        if not varies:
            raise
        leader.problems[VARIED] = f"under --seed {SEED}, {error}"
    found = leader.problems | {SECRET: "; ".join(leak_scan.find(task)[:5]) or leader.problems.get(SECRET, unfinished)}
    # A container may change its own code, since each round starts it again from its image.
    sealed = [] if task.spec.service.containers else [SEALED]
    names = [SECRET, *map(_check_name, disabling_patches(task)), *sealed, *([VARIED] if varies else [])]
    return [verdict(name, found.get(name, unfinished)) for name in names]
