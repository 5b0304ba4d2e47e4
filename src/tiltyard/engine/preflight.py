"""Checks the players' providers before an episode, or before a season."""

from collections.abc import Mapping
from dataclasses import replace

from tiltyard.core.deployer import Progress
from tiltyard.core.models import ProviderChecked
from tiltyard.engine.player import Player
from tiltyard.gateway.limits import GatewayLimits


def check_ceiling_usd(player: Player) -> float:
    """The most that checking the player's provider can cost."""
    if player.upstream is None:
        return 0.0
    from tiltyard.gateway.provider.control import ceiling_usd

    return ceiling_usd(player.upstream.access)


async def check_player(role: str, player: Player) -> tuple[Player, ProviderChecked]:
    """For a player that has a model. The player that it returns has what the check learnt of the provider."""
    # The HTTP library is slow to import, and a bot never needs it.
    from tiltyard.gateway.provider.control import check_provider

    assert player.upstream
    upstream, checked = await check_provider(
        role, player.upstream, player.entrant.effort, player.needs_tools, GatewayLimits()
    )
    return replace(player, upstream=upstream), checked


async def check_players(
    players: Mapping[str, Player], progress: Progress
) -> tuple[tuple[Player, ...], list[ProviderChecked]]:
    """Stops at the first provider that is out of order."""
    seated, checks = dict(players), list[ProviderChecked]()
    for role, player in players.items():
        if player.upstream and not any(checked.outage for checked in checks):
            progress(f"Checking the provider of {player.entrant.name}")
            seated[role], checked = await check_player(role, player)
            checks.append(checked)
    return tuple(seated.values()), checks
