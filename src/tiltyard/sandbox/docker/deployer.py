"""The Docker deployer: set-up, diagnosis, images and deployment."""

import contextlib
import os
from collections.abc import AsyncIterator, Callable, Mapping
from functools import partial

from tiltyard.core.deployer import Check, Isolation, Progress
from tiltyard.core.errors import NotReady
from tiltyard.core.topology import Image, Topology
from tiltyard.sandbox import diagnosis
from tiltyard.sandbox.docker import client
from tiltyard.sandbox.docker.images import BASE, KEEPER, Images
from tiltyard.sandbox.docker.session import start_keeper
from tiltyard.sandbox.network import SandboxNetwork


class DockerDeployer:
    def __init__(self) -> None:
        diagnosis.require_linux()

    async def isolation(self) -> Isolation:
        await diagnosis.kernel()
        engine = client.find()
        version, info = await client.use(engine, lambda: [engine.call("GET", path) for path in ("/version", "/info")])
        return client.isolation(version, info, os.uname().release)

    def install(self, confirm: Callable[[str], bool]) -> None:
        """Docker is the user's to install, since an engine changes the machine's firewall."""

    async def prepare(self, progress: Progress) -> None:
        await self.isolation()
        await self.build(Image(), progress)

    async def clean(self) -> None:
        engine = client.find()
        await client.use(engine, Images(engine).clean)

    async def build(self, image: Image, progress: Progress) -> str:
        images = Images(client.find(), progress)
        await images.described(KEEPER)
        return str((await images.find((await images.described(image))["tag"]) or {})["Id"])

    async def origins(self, image: Image) -> Mapping[str, str]:
        await (images := Images(client.find())).described(image)
        return images.origins

    @contextlib.asynccontextmanager
    async def deploy(self, topology: Topology, images: Mapping[str, Image]) -> AsyncIterator[SandboxNetwork]:
        await self.isolation()
        cached = Images(engine := client.find())
        described = {name: await cached.described(image) for name, image in {"base": Image(), **images}.items()}
        async with start_keeper(engine, (await cached.described(KEEPER))["tag"], sealed=True) as (keeper, _):
            network = SandboxNetwork(keeper, topology, described)
            await network.start()
            yield network

    async def diagnose(self) -> list[Check]:
        basics: diagnosis.Probes = {"kernel": diagnosis.kernel, "Docker engine": partial(diagnosis.limits, self)}
        return await diagnosis.run(self, basics, {"set-up": _set_up})


async def _set_up() -> str:
    if not await Images(engine := client.find()).find(BASE):
        raise NotReady("the base image is not built. Run: tiltyard setup --backend docker")
    return f"the engine at {engine.path} has the base image"
