"""A player is an entrant that is ready for a seat: its agent, its software, and a provider that has been checked."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from tiltyard.core.agent import SOFTWARE, Agent
from tiltyard.core.deployer import Progress
from tiltyard.core.episode import Entrant
from tiltyard.core.game import Plan
from tiltyard.core.models import ProviderChecked
from tiltyard.core.topology import HostSpec, Image, Mount, Packages
from tiltyard.gateway.access import Upstream
from tiltyard.gateway.limits import GatewayLimits


@dataclass(frozen=True)
class Player:
    """`upstream` holds the provider's key, and is for the gateway alone. `brief` is a template.

    `needs_tools` says that the agent acts only through its model's tool calls, so its provider must pass tools on.
    An `own_program` is the user's, so nothing is known of how it will call its model.
    """

    entrant: Entrant
    agent: Agent
    software: Packages | None = None
    upstream: Upstream | None = None
    brief: str | None = None
    needs_tools: bool = False
    own_program: bool = False


def mount_software(plan: Plan, players: Mapping[str, Player]) -> Plan:
    """Mounts each role's software, read-only, in that role's host and no other."""
    images, mounts = dict(plan.images), {}
    for role, player in players.items():
        if software := player.software:
            images[image := f"harness-{role}"] = Image(software)
            kinds = [kind for kind, wanted in {"npm": software.npm, "conda": software.conda}.items() if wanted]
            shown = (Mount(image=image, source=f"/opt/{kind}", target=f"{SOFTWARE}/{kind}") for kind in kinds)
            mounts[plan.seat_hosts[role]] = tuple(shown)

    def equipped(host: HostSpec) -> HostSpec:
        return host.model_copy(update={"mounts": (*host.mounts, *mounts.get(host.name, ()))})

    topology = plan.topology.model_copy(update={"hosts": tuple(map(equipped, plan.topology.hosts))})
    return replace(plan, topology=topology, images=images)


def check_ceiling_usd(player: Player) -> float:
    """The most that checking the player's provider can cost."""
    if player.upstream is None:
        return 0.0
    from tiltyard.gateway.provider.control import ceiling_usd

    return ceiling_usd(player.upstream.access)


async def check_player(role: str, player: Player) -> tuple[Player, ProviderChecked]:
    """For a player that has a model. The player that it returns has what the check learnt of the provider."""
    # The HTTP library is slow to import, and a bot never needs it.
    from tiltyard.gateway.provider.control import Needs, check_provider

    assert player.upstream
    needs = Needs(None if player.own_program else player.entrant.effort, player.needs_tools, player.own_program)
    upstream, checked = await check_provider(role, player.upstream, needs, GatewayLimits())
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
