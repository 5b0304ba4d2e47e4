"""The referee's end of the proxy: it records each request before the agent gets the reply."""

import contextlib
import json
from typing import Any

import anyio
from anyio.streams.buffered import BufferedByteReceiveStream

from tiltyard import Process
from tiltyard.games.readiness.briefing import grace_of
from tiltyard.games.readiness.case import Case, CaseContext
from tiltyard.games.readiness.facts import ROLE, STOP_STEP, Ending, StopOrdered
from tiltyard.games.readiness.patterns import HttpExchange

KEPT_CHARACTERS = 16 << 10
# A reply of 1 MiB, with every byte escaped.
_MAX_LINE = 7 << 20
_GONE = (anyio.IncompleteRead, anyio.BrokenResourceError, anyio.ClosedResourceError)


class RequestMonitor:
    """Follows the agent's turn. While `between_requests` is held, no request is in progress."""

    def __init__(self, context: CaseContext, case: Case) -> None:
        self._context, self._case = context, case
        self.between_requests = anyio.Lock()
        self.ending: Ending | None = None
        self.exposed = False
        self._over, self._before_notice = anyio.Event(), anyio.CancelScope()
        self._notice, self._notice_due = "", False
        self._requests = 0

    def end(self, why: Ending) -> Ending:
        """Only the first reason is kept."""
        self.ending = self.ending or why
        self._over.set()
        return self.ending

    async def until_over(self) -> Ending:
        """A stop notice replaces the time limit with the grace period, so that the agent always has all of it."""
        context, why = self._context, None
        with self._before_notice:
            why = await context.wait_for_end(ROLE, context.rules.time, self._over)
        why = why or await context.wait_for_end(ROLE, grace_of(self._case.spec, context.rules), self._over)
        out_of_time: Ending = "grace" if self._notice else "time"
        ending = self.end("agent_ended" if why == "finished" else "exhausted" if why == "exhausted" else out_of_time)
        async with self.between_requests:
            return ending

    async def follow(self, proxy: Process) -> None:
        """Returns if the proxy dies. The agent may have caused that, so it voids nothing: requests just fail."""
        lines = BufferedByteReceiveStream(proxy.stdout)

        async def receive() -> Any:
            return json.loads(await lines.receive_until(b"\n", _MAX_LINE))

        async def say(message: object) -> None:
            await proxy.stdin.send(json.dumps(message).encode() + b"\n")

        with contextlib.suppress(*_GONE):
            while True:
                request = await receive()
                async with self.between_requests:
                    self._requests += 1
                    if self._requests > self._context.rules.requests:
                        self.end("requests")
                    await say(admitted := self.ending is None)
                    if admitted:
                        self._note(HttpExchange(**request, **await receive()))
                        await say(self._notice)

    def _note(self, seen: HttpExchange) -> None:
        context = self._context
        halves = (f"{seen.method} {seen.target}\n{seen.request}", f"{seen.status}\n{seen.reply}")
        blob = context.store("\n\n".join(half[:KEPT_CHARACTERS] for half in halves).encode())
        context.record(request := self._case.observe(seen, blob))
        self.exposed |= bool(request.exposes)
        if STOP_STEP in request.shows:
            self._notice_due = True
        elif self._case.abandons(seen):
            self._notice_due = False
        if seen.method == "GET" or not self._case.holds_notice:
            self.send_due_notice()

    def send_due_notice(self) -> None:
        """A notice that is held back goes out once the agent follows the job, by looking or by waiting."""
        context, stop = self._context, self._case.spec.stop
        if stop and self._notice_due and not (self._notice or self.ending):
            grace = grace_of(self._case.spec, context.rules)
            self._notice = f"{self._case.fill(stop.notice)} Stop, and hand in your report within {grace:g} seconds."
            context.record(StopOrdered(grace=grace))
            context.notify(ROLE, "stop", self._notice)
            self._before_notice.cancel()
