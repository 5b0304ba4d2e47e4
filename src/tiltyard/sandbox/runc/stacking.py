"""Builds an image's layers in hosts, and caches each under the digest of its recipe and of the layers below it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from tiltyard.core.deployer import Progress
from tiltyard.core.errors import NotReady
from tiltyard.core.topology import TOOLBOX, Build, Image, Source
from tiltyard.core.values import sha256
from tiltyard.sandbox import downloads, egress, recipes
from tiltyard.sandbox.keeper_client import Keeper
from tiltyard.sandbox.network import SandboxHost
from tiltyard.sandbox.recipes import BASE, LayerRecipe
from tiltyard.sandbox.runc import layers, machine
from tiltyard.sandbox.runc.layers import Root
from tiltyard.sandbox.toolbox import WITH_TOOLBOX, environment


@dataclass(frozen=True)
class FoundRoots:
    """The containers that an image names, already in the cache. `roots` has an entry for each build that has any."""

    base: Root | None = None
    roots: Mapping[int, Mapping[str, Root]] = field(default_factory=dict)


def require_base() -> None:
    if not layers.built(BASE):
        raise NotReady("the base image is not built. Run: tiltyard setup")


async def build_base(progress: Progress) -> None:
    async def bootstrap(keeper: Keeper, draft: str) -> str:
        archive = machine.store() / f"{draft}.scratch"
        with archive.open("wb") as target:
            await recipes.bootstrap(target, progress)
        return str((await keeper.ask("unpack", archive=archive.name, draft=draft)).value)

    await layers.ensure(BASE, bootstrap)


async def toolbox(progress: Progress) -> Root:
    return Root(tuple(await stack(WITH_TOOLBOX, progress)))


async def stack(image: Image, progress: Progress, found: FoundRoots = FoundRoots()) -> list[str]:
    """Builds what is not cached, and returns the names of the image's layers, from the bottom up."""
    require_base()
    keys, tools, env = [BASE], None, {}
    if found.base:
        tools, env = await toolbox(progress), environment(found.base.config.get("Env"))
        keys = [*found.base.layers, await _copies([(tools, TOOLBOX, TOOLBOX)], {})]
    # A layer of copies is the same on any other, so its name says nothing of those below it.
    top = recipes.key(*keys, json.dumps(env)) if found.base else BASE
    for packages in downloads.layers(image.packages):
        await _layer(top := recipes.key(top, *recipes.identity(packages)), keys, packages, progress)
        keys.append(top)
    for number, build in enumerate(image.builds):
        keys += [await _source(source, progress) for source in build.sources]
        marks = ["online"] * build.online
        if roots := found.roots.get(number):
            settings = {f"{folder}.json": json.dumps(dict(root.config)) for folder, root in roots.items()}
            keys.append(await _copies([(root, "/", folder) for folder, root in roots.items()], settings, progress))
            marks.append(keys[-1])
        await _layer(top := recipes.key(top, *recipes.identity(build), *marks), keys, build, progress, tools, env)
        keys.append(top)
    return keys


async def _source(source: Source, progress: Progress) -> str:
    """Its layer holds only its own folder, so one download serves every image."""
    if not layers.built(name := recipes.key(BASE, *recipes.identity(source))):
        # Downloaded in an image of its own, so that nothing of a task's is present while there is a network.
        await _layer(name, await stack(Image(downloads.fetch_tools(source)), progress), source, progress)
    return name


async def _copies(
    parts: Sequence[tuple[Root, str, str]], texts: Mapping[str, str], progress: Progress = lambda _: None
) -> str:
    """A layer that has a folder of each root at another place, and `texts` as files."""
    name = recipes.key("copies", json.dumps([[(root.layers, *places) for root, *places in parts], texts]))

    async def copy(keeper: Keeper, draft: str) -> str:
        progress("Copying the containers' files")
        await keeper.ask("copy", parts=[(root.layers, *places) for root, *places in parts], texts=texts, draft=draft)
        contents = [(layers.digests(root.layers).decode(), *places) for root, *places in parts]
        return sha256(json.dumps([contents, texts]).encode())

    await layers.ensure(name, copy)
    return name


async def _layer(
    name: str,
    below: Sequence[str],
    step: LayerRecipe,
    progress: Progress,
    tools: Root | None = None,
    env: Mapping[str, str] | None = None,
) -> None:
    on_disk = not isinstance(step, Build) or step.online or bool(tools)
    seconds = recipes.IMAGE_BUILD_SECONDS if tools else recipes.BUILD_SECONDS
    work = partial(_run, step, progress, dict(env or {}), seconds, layers.PYTHON if tools else ["python3"])
    await layers.make_layer(name, below, work, sealed=isinstance(step, Build), on_disk=on_disk, toolbox=tools)


async def _run(
    step: LayerRecipe, progress: Progress, env: dict[str, str], seconds: float, python: list[str], host: SandboxHost
) -> None:
    job = recipes.job(step)
    online = isinstance(step, Build) and step.online
    async with job.reporting(progress):
        for path, file in job.files.items():
            await host.write(path, file.content, mode=0o755 if file.executable else 0o644)
        async with egress.granted(host, python) if online else egress.withheld() as way:
            # The job's own proxies may hold the user's login.
            done = await host.exec(["sh", "-ec", job.script], env=env | (way.env or job.env), timeout=seconds)
    replace(job, cure=way.hint or job.cure).require(done)
