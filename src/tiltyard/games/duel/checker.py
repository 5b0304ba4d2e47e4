"""One side's checker, whether the task's own or another platform's, as the referee asks things of it."""

from dataclasses import asdict, replace
from typing import Any

from anyio.abc import TaskGroup

from tiltyard.core.game import Context
from tiltyard.games.duel import layout
from tiltyard.games.duel.flags import Finding
from tiltyard.games.duel.resident import Resident
from tiltyard.games.duel.rules import DuelRules
from tiltyard.games.duel.task import DuelSpec
from tiltyard.games.duel.variation import Variation


class Checker:
    def __init__(self, side: str, context: Context[DuelSpec, DuelRules], spec: DuelSpec, front: Resident) -> None:
        self._side, self._context, self._spec, self._front = side, context, spec, front
        self._runner = Resident(context.network.hosts[f"checker-{side}"], "runner.py")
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
        await tasks.start(self._runner.run, config)

    async def __call__(self, *calls: list[Any]) -> Finding:
        return await (self._foreign(calls) if self._spec.checker else self._ask(calls))

    async def _ask(self, calls: tuple[list[Any], ...]) -> Finding:
        reply = await self._runner.ask(calls=calls, timeout=self._timeout)
        started = self._context.clock.now() - reply["elapsed"]
        return Finding(reply["outcome"], reply["detail"], reply["trace"], reply["results"], started)

    async def _foreign(self, calls: tuple[list[Any], ...]) -> Finding:
        """The front resets a connection that the service refuses, and many checkers expect only a refusal.

        They then crash or blame the flag, and a plain restart would forfeit the round. So the referee's own sight of
        a dead service overrules them.
        """
        began, before = self._context.clock.now(), await self._front.ask(do="count")
        found = await self._ask(calls)
        if found.outcome in ("crashed", "faulty", "missing"):
            after = await self._front.ask(do="reach")
            if after["refused"] > before["refused"] or self.stopped_until > began:
                return replace(found, outcome="down", detail=f"the service was not listening ({found.detail})")
        return found
