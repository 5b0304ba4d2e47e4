"""A player is an entrant that is ready for a seat: its agent, its software, and a provider that has been checked."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from ipaddress import IPv4Network

from tiltyard.agents.software import CONTENTS, OWN
from tiltyard.core.agent import SOFTWARE, Agent, Notice
from tiltyard.core.deployer import Deployer, Progress, numbered_steps
from tiltyard.core.episode import Entrant
from tiltyard.core.errors import BadInput
from tiltyard.core.game import Plan
from tiltyard.core.models import ProviderChecked
from tiltyard.core.topology import Build, HostSpec, Image, Mount, Packages, Subnet, Topology
from tiltyard.gateway.access import Upstream
from tiltyard.gateway.limits import GatewayLimits

MAX_CONTENTS = 64 << 20


@dataclass(frozen=True)
class Player:
    """`upstream` holds the provider's key, and is for the gateway alone. `brief` is a template.

    `needs_tools` says that the agent acts only through its model's tool calls, so its provider must pass tools on.
    An `own_program` is the user's, so nothing is known of how it will call its model.
    `gathering` is the layer that makes `software` usable apart from the task's. `on_notice` hears each notice at once.
    `warnings` are for the user, before play begins.
    """

    entrant: Entrant
    agent: Agent
    software: Packages | None = None
    upstream: Upstream | None = None
    brief: str | None = None
    needs_tools: bool = False
    own_program: bool = False
    gathering: Build | None = None
    on_notice: Callable[[Notice], None] | None = None
    warnings: tuple[str, ...] = ()


def mount_software(plan: Plan, players: Mapping[str, Player]) -> Plan:
    """Mounts each role's software, read-only, in that role's host and no other."""
    images, mounts = dict(plan.images), {}
    for role, player in players.items():
        if software := player.software:
            shown = []
            for kind in (kind for kind in ("npm", "conda") if getattr(software, kind)):
                images[image := f"harness-{role}"] = Image(software)
                shown.append(Mount(image=image, source=f"/opt/{kind}", target=f"{SOFTWARE}/{kind}"))
            if player.gathering:
                images[image := f"harness-{role}-own"] = Image(software, (player.gathering,))
                shown.append(Mount(image=image, source=OWN, target=OWN))
            mounts[plan.seat_hosts[role]] = tuple(shown)

    def equipped(host: HostSpec) -> HostSpec:
        return host.model_copy(update={"mounts": (*host.mounts, *mounts.get(host.name, ()))})

    topology = plan.topology.model_copy(update={"hosts": tuple(map(equipped, plan.topology.hosts))})
    return replace(plan, topology=topology, images=images)


async def install_software(players: Sequence[Player], deployer: Deployer, progress: Progress) -> tuple[Player, ...]:
    """Builds the packages that the players bring, and pins in each entrant the versions that were installed."""
    return tuple([await _installed(player, deployer, progress) for player in players])


async def _installed(player: Player, deployer: Deployer, progress: Progress) -> Player:
    if not (player.software and player.gathering):
        return player
    try:
        image = Image(player.software, (player.gathering,))
        await deployer.build(image, numbered_steps(progress, player.entrant.name))
    except BadInput as error:
        raise BadInput(f"{player.entrant.name} cannot get its packages: {error}") from None
    # An image's files can be read only in a host.
    subnet = Subnet(name="alone", cidr=IPv4Network("10.0.0.0/24"))
    spec = HostSpec(name="packages", address=subnet.cidr[2], image="packages")
    async with deployer.deploy(Topology(subnets=(subnet,), hosts=(spec,)), {spec.image: image}) as network:
        contents = json.loads(await network.hosts[spec.name].read(CONTENTS, limit=MAX_CONTENTS))
    return replace(player, entrant=player.entrant.model_copy(update={"packages": tuple(contents["versions"])}))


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
