"""Users' bad habits outlive a rotation. Otherwise rotating every account once would win without any telemetry."""

import contextlib

from tiltyard.core.errors import HostError
from tiltyard.games.network.hosts.fleet import Fleet
from tiltyard.games.network.ranges.expanded_range import Account


async def relapse(fleet: Fleet, account: Account, rotation: int) -> None:
    """Plants the account's new password, or its trust in a key, wherever the old one was."""
    clock, rules = fleet.context.clock, fleet.context.rules
    await clock.sleep_until(clock.now() + rules.relapse)
    if rules.fixed or fleet.vault.rotations[account] != rotation or not (leaks := fleet.provisioning.leaks(account)):
        return
    fleet.vault.leaked[account] = rotation
    for name in fleet.hosts.keys() & {end.host for leak in leaks for end in (leak.source, leak.target)}:
        footprint = fleet.telemetry.truth.begin("benign", clock.now())
        try:
            # A host that is down gets the new copy when it is restored.
            with contextlib.suppress(HostError):
                await fleet.maintain(name, fleet.provisioning.leaking(name, account), footprint)
        finally:
            footprint.ended = clock.now()
