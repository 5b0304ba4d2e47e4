"""The referee's client for one side's checker, whether the task's own or another platform's."""

import re
from dataclasses import asdict, replace
from typing import Any

from anyio.abc import TaskGroup

from tiltyard.core.errors import TaskFailure
from tiltyard.core.game import Context
from tiltyard.games.duel import layout
from tiltyard.games.duel.checkers.background_program import BackgroundProgram
from tiltyard.games.duel.flags import CheckResult
from tiltyard.games.duel.rules import DuelRules
from tiltyard.games.duel.service.variation import Variation
from tiltyard.games.duel.task import DuelSpec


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
                "command": variation.text(checker.command).strip(),
                "folder": f"{layout.PRIVATE}/{variation.text(checker.folder)}",
                "scratch": "/var/lib/checker",
                "stores": [variation.text(name) for name in spec.stores],
                "flag": asdict(spec.flag_format),
                "side": side,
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

    async def _ask(self, seed: str, calls: tuple[list[Any], ...]) -> CheckResult:
        reply = await self._runner.ask(calls=calls, timeout=self._timeout, seed=seed)
        started, outcome = self._context.clock.now() - reply["elapsed"], reply["outcome"]
        line = reply["line"] or (_last_own_line(reply["trace"]) if outcome == "crashed" else "")
        site = "" if outcome == "ok" else f"{outcome} at {line}" if line else outcome
        return CheckResult(outcome, reply["detail"], reply["trace"], reply["results"], started, site)


def _last_own_line(trace: str) -> str:
    """For another platform's checker, if it is in Python and has printed a traceback."""
    found = re.findall(rf'File \\?"{layout.PRIVATE}/(?:\./)*([\w./-]{{1,200}})\\?", line ([0-9]{{1,9}})', trace)
    return ":".join(found[-1]) if found else ""
