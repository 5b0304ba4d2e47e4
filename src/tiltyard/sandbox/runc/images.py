"""Turns an image, with the containers that it names, into layers in the cache."""

from typing import Any

from tiltyard.core.deployer import Progress
from tiltyard.core.errors import BadInput
from tiltyard.core.topology import Container, Image
from tiltyard.sandbox import recipes
from tiltyard.sandbox.runc import pulling
from tiltyard.sandbox.runc.layers import Root
from tiltyard.sandbox.runc.stacking import FoundRoots, require_base, stack
from tiltyard.sandbox.runc.stacking import toolbox as toolbox
from tiltyard.sandbox.toolbox import environment, first_program


async def root_of(container: Container, progress: Progress) -> Root:
    if container.reference:
        return await pulling.pull(container.reference, progress)
    raise BadInput("this task comes as a Dockerfile, which runc cannot build. Use --backend docker.")


async def built_root(image: Image, progress: Progress) -> Root:
    """Builds what is not cached. The settings are those of the image's `base`."""
    require_base()
    recipes.refuse_packages_on_a_container(image)
    base = await root_of(image.base, progress) if image.base else None
    roots = {
        number: {folder: await root_of(each, progress) for folder, each in build.roots.items()}
        for number, build in enumerate(image.builds)
    }
    used = [*([base] if base else []), *(root for each in roots.values() for root in each.values())]
    origins = {name: origin for root in used for name, origin in root.origins.items()}
    return Root(tuple(await stack(image, progress, FoundRoots(base, roots))), base.config if base else {}, origins)


async def described(image: Image) -> dict[str, Any]:
    """What the keeper needs to start a host from the image."""
    root = await built_root(image, lambda _: None)
    return {
        "layers": root.layers,
        "env": environment(root.config.get("Env")) if image.base else {},
        "chroots": [folder for build in image.builds for folder in build.roots],
        "shared": [pair for build in image.builds for pair in build.shared.items()],
        "init": first_program(image),
    }
