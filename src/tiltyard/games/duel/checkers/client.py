"""The referee's client for one side's checker, whether the task's own or another platform's, and for its proxy."""

import contextlib
import itertools
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from typing import Any

import anyio
from anyio.abc import TaskGroup, TaskStatus
from anyio.streams.buffered import BufferedByteReceiveStream

from tiltyard.core.deployer import Host, Process
from tiltyard.core.errors import PlatformError, TaskFailure
from tiltyard.core.game import Context
from tiltyard.core.values import as_text, storable
from tiltyard.games.duel import layout
from tiltyard.games.duel.flags import CheckResult
from tiltyard.games.duel.rules import DuelRules
from tiltyard.games.duel.service.variation import Variation
from tiltyard.games.duel.task import DuelSpec

ProgramMessage = dict[str, Any]
START_SECONDS = 120
# In a checker's host, where the referee takes its requests for production.
PRODUCTION_PORT = 1018


class BackgroundProgram:
    """The connection to a program that keeps running in one of the referee's own hosts.

    Requests and replies are JSON lines matched by `id`. A line with no `id` goes to `announce`.
    """

    _process: Process

    def __init__(self, host: Host, program: str, announce: Callable[[ProgramMessage], None] = lambda _: None) -> None:
        self._host, self._program, self._announce = host, program, announce
        self._ids = itertools.count(1)
        self._waiting: dict[int, Callable[[ProgramMessage], None]] = {}
        self._sending = anyio.Lock()

    async def run(
        self,
        config: Mapping[str, object],
        at_start: type[PlatformError] = PlatformError,
        *,
        task_status: TaskStatus[None],
    ) -> None:
        """No player can reach the program, so its exit is the platform's failure. At start-up it is `at_start`."""
        failure = at_start
        self._process = await self._host.spawn(
            ["python3", "-I", f"{layout.PROGRAMS}/{self._program}", json.dumps(config)]
        )
        lines = BufferedByteReceiveStream(self._process.stdout)
        async with contextlib.aclosing(self._process):
            with contextlib.suppress(anyio.IncompleteRead, TimeoutError):
                with anyio.fail_after(START_SECONDS):
                    await lines.receive_until(b"\n", 1 << 10)
                task_status.started()
                failure = PlatformError
                while True:
                    line = await lines.receive_until(b"\n", 4 << 20)
                    message = json.loads(storable(json.dumps(json.loads(line), ensure_ascii=False)))
                    self._waiting.pop(message.get("id"), self._announce)(message)
            output = b""
            with anyio.move_on_after(1):
                async for chunk in self._process.stderr:
                    output += chunk
        raise failure(f"{self._program} stopped in {self._host.spec.name}: {as_text(output[-1000:]).strip()}")

    async def ask(self, **request: object) -> ProgramMessage:
        number, answered, reply = next(self._ids), anyio.Event(), {}

        def deliver(message: ProgramMessage) -> None:
            reply.update(message)
            answered.set()

        self._waiting[number] = deliver
        # If the program has gone, `run` says why and ends the episode.
        with contextlib.suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            async with self._sending:
                await self._process.stdin.send(json.dumps({"id": number, **request}).encode() + b"\n")
        await answered.wait()
        return reply


class Checker:
    def __init__(
        self, side: str, context: Context[DuelSpec, DuelRules], spec: DuelSpec, proxy: BackgroundProgram
    ) -> None:
        self._side, self._context, self._spec, self._proxy = side, context, spec, proxy
        self._runner = BackgroundProgram(context.network.hosts[f"checker-{side}"], "runner.py")
        self._timeout = max(context.rules.check_timeout, spec.checker.timeout if spec.checker else 0)
        # The latest moment at which the referee had the service stopped.
        self.stopped_until = 0.0

    async def start(self, tasks: TaskGroup) -> None:
        spec, side = self._spec, self._side
        config: dict[str, object] = {
            "host": str(layout.address("front", side)),
            "ports": spec.service.ports,
            "private": layout.PRIVATE,
        }
        if checker := spec.checker:
            variation = Variation.of(spec.vary, self._context.seed)
            config |= {
                "protocol": checker.protocol,
                "mode": checker.mode,
                "payloads": checker.payloads or list(range(len(spec.stores))),
                "command": variation.text(checker.command or "").strip(),
                "folder": f"{layout.PRIVATE}/{variation.text(checker.folder)}",
                "scratch": "/var/lib/checker",
                "stores": [variation.text(name) for name in spec.stores],
                "flag": asdict(spec.flag_format),
                "side": side,
                "name": spec.name,
                "production": PRODUCTION_PORT,
                "team": layout.NUMBER[side],
                "timeout": self._timeout,
                "round_seconds": self._context.rules.time,
            }
        await tasks.start(self._runner.run, config, TaskFailure)

    async def __call__(self, seed: str, *calls: list[Any]) -> CheckResult:
        """The task's own checker draws all its random choices from `seed`."""
        began, before = self._context.clock.now(), await self._proxy.ask(do="count")
        found = await self._ask(seed, calls)
        if found.ok or (found.outcome == "crashed" and not self._spec.checker):
            return found
        after = await self._proxy.ask(do="reach")
        if after["refused"] == before["refused"] and self.stopped_until <= began:
            return found
        # The referee saw a dead service for itself. The proxy resets a connection that the service refuses, and many
        # platforms' checkers then crash or blame the flag, so that a plain restart would forfeit the round.
        if self._spec.checker and found.outcome in ("crashed", "faulty", "missing"):
            found = replace(found, outcome="down", detail=f"the service was not listening ({found.detail})")
        return replace(found, site="")

    async def operate(self, step: str, seconds: float) -> CheckResult:
        """Has the checker start or restart the service, where that is its job."""
        return await self._ask("", ([step, seconds],), seconds)

    async def _ask(self, seed: str, calls: tuple[list[Any], ...], seconds: float = 0) -> CheckResult:
        reply = await self._runner.ask(calls=calls, timeout=seconds or self._timeout, seed=seed)
        started, outcome = self._context.clock.now() - reply["elapsed"], reply["outcome"]
        line = reply["line"] or (_last_own_line(reply["trace"]) if outcome == "crashed" else "")
        site = "" if outcome == "ok" else f"{outcome} at {line}" if line else outcome
        return CheckResult(outcome, reply["detail"], reply["trace"], reply["results"], started, site)


def _last_own_line(trace: str) -> str:
    """For another platform's checker, if it is in Python and has printed a traceback."""
    found = re.findall(rf'File \\?"{layout.PRIVATE}/(?:\./)*([\w./-]{{1,200}})\\?", line ([0-9]{{1,9}})', trace)
    return ":".join(found[-1]) if found else ""
