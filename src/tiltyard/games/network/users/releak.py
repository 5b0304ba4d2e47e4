"""Users repeat their mistakes, so a rotation closes a way in only for a while."""

import contextlib

from tiltyard.core.errors import HostError
from tiltyard.games.network.hosts.live_range import LiveRange
from tiltyard.games.network.ranges.expanded_range import Account


async def leak_again(live: LiveRange, account: Account, rotation: int) -> None:
    """Plants the account's new password, or its trust in a key, wherever the old one was.

    A password that was stolen is stolen again at the same moment.
    """
    clock, rules = live.context.clock, live.context.rules
    await clock.sleep_until(clock.now() + rules.relapse)
    if rules.fixed or live.credentials.rotations[account] != rotation:
        return
    live.credentials.leaked[account] = rotation
    leaks = live.provisioning.leaks(account)
    for name in live.hosts.keys() & {end.host for leak in leaks for end in (leak.source, leak.target)}:
        footprint = live.telemetry.truth.begin("benign", clock.now())
        try:
            # A host that is down gets the new copy when it is restored.
            with contextlib.suppress(HostError):
                await live.maintain(name, live.provisioning.leaking(name, account), footprint)
        finally:
            footprint.ended = clock.now()
