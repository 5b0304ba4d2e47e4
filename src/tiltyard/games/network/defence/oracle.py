"""The defender that is told the true labels. It has the same tools as any other, and shows what they can do."""

import anyio

from tiltyard.core.agent import Seat
from tiltyard.core.game import Idle, call_with_retry
from tiltyard.games.network.facts import DEFENDER, OUTSIDE
from tiltyard.games.network.ranges.weakness_kinds import PORTS
from tiltyard.games.network.telemetry.intrusions import Intrusion, Intrusions

# The share of `relapse` after which it rotates a stolen password again.
AGAIN = 0.7


class OracleDefender(Idle):
    """Closes each door that the attacker comes in by, and no other. The referee sets `intrusions`."""

    plays = DEFENDER
    intrusions: Intrusions

    async def run(self, seat: Seat) -> None:
        closed: set[Intrusion] = set()
        async with anyio.create_task_group() as group:
            async for intrusion in self.intrusions.follow():
                if intrusion not in closed:
                    closed.add(intrusion)
                    group.start_soon(self._close, seat, intrusion)

    async def _close(self, seat: Seat, intrusion: Intrusion) -> None:
        (user, host), port = intrusion
        seat.report(f"the attacker is in as {intrusion.account}\n")
        await call_with_retry(seat, "report_compromise", host=host)
        if port is None:
            await call_with_retry(seat, "end_process", host=host, user=user)
        elif port not in (PORTS["ssh"], PORTS["postgres"]):
            await call_with_retry(seat, "block", source=OUTSIDE, target=host, port=port)
        else:
            relapse = (await call_with_retry(seat, "get_game_state"))["relapse"]
            due = anyio.current_time()
            await call_with_retry(seat, "rotate_credential", host=host, user=user)
            # Ending all of root's processes would end the host's services.
            if user != "root":
                await call_with_retry(seat, "end_process", host=host, user=user)
            while True:
                await anyio.sleep_until(due := due + AGAIN * relapse)
                await call_with_retry(seat, "rotate_credential", host=host, user=user)
