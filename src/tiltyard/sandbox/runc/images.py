"""Builds image layers in hosts, and caches each under the digest of its recipe and of the layers below it."""

import contextlib
from collections.abc import Awaitable, Callable
from functools import partial
from ipaddress import IPv4Address

import anyio

from tiltyard.core.deployer import Progress
from tiltyard.core.errors import BadInput, HostError, NotReady
from tiltyard.core.topology import Build, HostSpec, Image, Source
from tiltyard.core.values import sha256
from tiltyard.sandbox import downloads, recipes, system
from tiltyard.sandbox.keeper_client import Keeper
from tiltyard.sandbox.network import SandboxHost
from tiltyard.sandbox.recipes import BASE, LayerRecipe
from tiltyard.sandbox.runc import machine
from tiltyard.sandbox.runc.session import start_keeper


def _steps(image: Image) -> list[LayerRecipe]:
    steps: list[LayerRecipe] = [*downloads.layers(image.packages)]
    for each in image.builds:
        steps += [*each.sources, each]
    return steps


def stack(image: Image) -> list[str]:
    """The names of an image's layers, from the base up."""
    keys = [BASE]
    for step in _steps(image):
        # A source's layer holds only its own folder, so one download serves every image.
        below = 0 if isinstance(step, Source) else -1 - len(step.sources) if isinstance(step, Build) else -1
        keys.append(recipes.key(keys[below], *recipes.identity(step)))
    return keys


def built(layer: str) -> bool:
    return (machine.store() / layer / "digest").exists()


def require_base() -> None:
    if not built(BASE):
        raise NotReady("the base image is not built. Run: tiltyard setup")


async def build_image(image: Image, progress: Progress) -> str:
    if image.base or any(each.roots or each.shared or each.online for each in image.builds):
        raise BadInput("this task comes as a Dockerfile or an image, which runc cannot build. Use --backend docker.")
    require_base()
    keys = stack(image)
    for depth, step in enumerate(_steps(image), 1):
        below = keys[:depth]
        if isinstance(step, Source) and not built(keys[depth]):
            # Downloaded in an image of its own, so that nothing of a task's is present while there is a network.
            await build_image(tools := Image(downloads.fetch_tools(step)), progress)
            below = stack(tools)
        await _ensure(keys[depth], partial(_build_layer, step, below, progress), isinstance(step, Build))
    return sha256(b"".join((machine.store() / key / "digest").read_bytes() for key in keys))


async def build_base(progress: Progress) -> None:
    await _ensure(BASE, partial(_bootstrap, progress), True)


async def _ensure(layer: str, make: Callable[[Keeper, str], Awaitable[str]], sealed: bool) -> None:
    """A layer gets its name only when it is whole, so a failed or killed build leaves nothing that looks usable."""
    if built(layer):
        return
    store, draft = machine.store(), f"{layer}.draft"
    async with system.locked(store / f"{layer}.lock"):
        if built(layer):
            return
        async with start_keeper(sealed=sealed) as keeper:
            leftovers = [draft, f"{draft}.scratch"]
            try:
                await keeper.ask("remove", names=[layer, *leftovers])
                digest = await make(keeper, draft)
                (store / draft / "digest").write_text(digest)
                (store / draft).rename(store / layer)
            except (HostError, OSError) as error:
                raise NotReady(f"cannot build an image layer in {store}: {error}. Run: tiltyard doctor") from error
            finally:
                with anyio.CancelScope(shield=True), contextlib.suppress(HostError):
                    await keeper.ask("remove", names=leftovers)


async def _bootstrap(progress: Progress, keeper: Keeper, draft: str) -> str:
    archive = machine.store() / f"{draft}.scratch"
    with archive.open("wb") as target:
        await recipes.bootstrap(target, progress)
    return str((await keeper.ask("unpack", archive=archive.name, draft=draft)).value)


async def _build_layer(step: LayerRecipe, below: list[str], progress: Progress, keeper: Keeper, draft: str) -> str:
    """The host has no place in any network. It shares its keeper's, which is the machine's only for downloads."""
    job = recipes.job(step)
    progress(job.title)
    spec = HostSpec(name="builder", address=IPv4Address("127.0.0.1"), limits=recipes.BUILD_LIMITS)
    scratch = f"{draft}.scratch" if job.downloading else None
    host = SandboxHost(keeper, spec, {"image": below, "place": None, "files": {}, "scratch": scratch})
    await host.restore()
    for path, file in job.files.items():
        await host.write(path, file.content, mode=0o755 if file.executable else 0o644)
    job.require(await host.exec(["sh", "-ec", job.script], env=job.env, timeout=recipes.BUILD_SECONDS))
    return str((await keeper.ask("capture", host=spec.name, draft=draft)).value)
