"""The sealed host in which a task is made."""

import contextlib
from collections.abc import AsyncIterator

from tiltyard.core.deployer import Deployer, Host, Progress
from tiltyard.core.errors import BadInput, HostError, leaves
from tiltyard.core.topology import Image
from tiltyard.games.patch import layout
from tiltyard.games.patch.rules import PatchRules


@contextlib.asynccontextmanager
async def maker_host(image: Image, deployer: Deployer, progress: Progress) -> AsyncIterator[Host]:
    """Whatever fails in it is a fault of the recipe."""
    await deployer.build(image, progress)
    topology = layout.topology({"maker": "maker"}, PatchRules())
    try:
        async with deployer.deploy(topology, {"maker": image}) as network:
            yield network.hosts["maker"]
    except* (HostError, BadInput) as errors:
        raise BadInput(str(leaves(errors)[0])) from None
