"""A player is an entrant that is ready for a seat: its agent, its software and its provider."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from tiltyard.core.agent import SOFTWARE, Agent
from tiltyard.core.episode import Entrant
from tiltyard.core.game import Plan
from tiltyard.core.topology import HostSpec, Image, Mount, Packages
from tiltyard.gateway.access import Upstream


@dataclass(frozen=True)
class Player:
    """`upstream` holds the provider's key, and is for the gateway alone. `brief` is a template.

    `needs_tools` says that the agent acts only through its model's tool calls, so its provider must pass tools on.
    """

    entrant: Entrant
    agent: Agent
    software: Packages | None = None
    upstream: Upstream | None = None
    brief: str | None = None
    needs_tools: bool = False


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
