"""`task import --check` for a duel: one short round in which nobody does anything."""

import re

from tiltyard.core.deployer import Check
from tiltyard.core.errors import PlatformError
from tiltyard.core.events import of_kind
from tiltyard.core.game import PlayEpisode
from tiltyard.core.task import Task
from tiltyard.games.duel.bots import Bot
from tiltyard.games.duel.facts import Checked, Probed, ReadBack, Slipped
from tiltyard.games.duel.task import DuelSpec

# The bots end the round at once, and then its fewest checks run in turn.
_RULES = {"rounds": 1, "time": "1h", "probe_interval": "1h", "early_end": True}
_MISSING = {
    r"No module named '([\w.]+)'": "the Python module {}. Add its package to task.yaml",
    r"Cannot find module '([\w@/.-]+)'": "the Node.js module {}. Add its package to task.yaml",
    r"\d: ([\w./+-]+): (?:command )?not found": "the program {}. Add its package to task.yaml",
    r"([\w.+-]{1,80}\.so[\d.]*): cannot open shared object": "the library {}. Add its package to task.yaml",
    r"(?i)address already in use|EADDRINUSE": "a port of its own. List each container's `ports` in task.yaml",
    r"failure (?:in name resolution|resolving)|Could not resolve host|EAI_AGAIN": (
        "a network, which no host has in play. Have the build do the download"
    ),
}


def explained(failure: str) -> str:
    """Adds what seems to be missing, since its name may be deep in a log."""
    found = (cure.format(*sign.groups()) for pattern, cure in _MISSING.items() if (sign := re.search(pattern, failure)))
    return failure + "".join(f"\nIt seems to lack {cure}." for cure in found)


async def prove_healthy(task: Task[DuelSpec], play: PlayEpisode) -> list[Check]:
    try:
        events = await play([Bot(task), Bot(task)], _RULES)
    except PlatformError as error:
        raise PlatformError(explained(str(error))) from error
    checks = [Check(name="the service builds and starts, and flags are planted", ok=True)]
    kinds: dict[str, type[Checked]] = {"every probe passes": Probed, "every flag is read back": ReadBack}
    for name, kind in kinds.items():
        runs = [fact for _, fact in of_kind(events, kind)]
        failed = [run.failure for run in runs if run.outcome != "ok"]
        detail = f"{len(failed)} of {len(runs)} failed; {explained(failed[0])}" if failed else f"{len(runs)} ran"
        checks.append(Check(name=name, ok=bool(runs) and not failed, detail=detail))
    for _, slip in of_kind(events, Slipped)[:1]:
        checks.append(Check(name="the checker does not slip", ok=False, detail=explained(slip.failure)))
    return checks
