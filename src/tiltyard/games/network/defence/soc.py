"""A model as the policy. Rules raise alerts, and the model triages each batch in a conversation of its own."""

import collections

import anyio

from tiltyard.games.network.defence.alerts import Alert
from tiltyard.games.network.defence.console import DefenderConsole
from tiltyard.games.network.seat_view import ModelLoop

# Alerts that come close together are usually one incident.
GATHER_SECONDS = 0.3
ALERTS_SHOWN, ACTIONS_SHOWN = 20, 30
TRIAGE = """
You are the analyst on duty, and have no shell. Detection rules raised the alerts below, and some may be false. Look
into them with `get_telemetry`, report any host that is compromised, and respond with the least harm to users. Answer
without a tool call when you have finished. You will be called again for new alerts.

Alerts:
{alerts}

Your earlier actions:
{actions}
"""


class Soc:
    def __init__(self, loop: ModelLoop) -> None:
        self._loop = loop
        self._waiting: collections.deque[Alert] = collections.deque(maxlen=ALERTS_SHOWN)

    async def __call__(self, console: DefenderConsole) -> None:
        """It spends nothing while all is quiet. A model that refuses is not asked again."""
        async with anyio.create_task_group() as group:
            group.start_soon(self._listen, console)
            while not ((model := console.seat.model) and (model.spent or model.refused)):
                await anyio.sleep(GATHER_SECONDS)
                if self._waiting:
                    await self._triage(console)
            console.seat.report("The seat has reached a limit.\n" if model.spent else "The model refused.\n", "harness")
            group.cancel_scope.cancel()

    async def _listen(self, console: DefenderConsole) -> None:
        async for alert in console.alerts():
            self._waiting.append(alert)

    async def _triage(self, console: DefenderConsole) -> None:
        alerts = "\n".join(map(_describe, self._waiting))
        self._waiting.clear()
        console.seat.report(f"{alerts}\n", "prompt")
        actions = "\n".join(f"- {message}" for message in console.done[-ACTIONS_SHOWN:]) or "None."
        await self._loop.converse(console.for_model(console.seat.brief + TRIAGE.format(alerts=alerts, actions=actions)))


def _describe(alert: Alert) -> str:
    session = f" The latest session of {alert.user} there came from {alert.source} to port {alert.port}."
    return f"- {alert.rule}, at record {alert.sequence}: {alert.text}." + (session if alert.source else "")
