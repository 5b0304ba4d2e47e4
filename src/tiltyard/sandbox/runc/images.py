"""Turns an image, with the containers that it names, into layers in the cache."""

from dataclasses import replace
from typing import Any

from tiltyard.core.deployer import Progress
from tiltyard.core.errors import BadInput, NotReady
from tiltyard.core.topology import OWN_IMAGE, Container, Image, Packages
from tiltyard.sandbox import recipes, references
from tiltyard.sandbox.runc import pulling
from tiltyard.sandbox.runc.building import DockerfileBuild
from tiltyard.sandbox.runc.layers import Root
from tiltyard.sandbox.runc.stacking import FoundRoots, require_base, stack
from tiltyard.sandbox.stand_ins import FAMILIES, StandIn, stand_in_for
from tiltyard.sandbox.toolbox import environment, first_program


async def root_of(container: Container, progress: Progress) -> Root:
    async def named(reference: str) -> Root:
        if reference == OWN_IMAGE:
            return Root(tuple(await stack(Image(), progress)))
        return await (_without_pulling if container.stand_ins else pulling.pull)(reference, progress)

    if container.reference:
        return await named(container.reference)
    return await DockerfileBuild(container, named, progress).root()


async def _without_pulling(reference: str, progress: Progress) -> Root:
    """The image's stand-in, or else the image itself if the cache has it."""
    if stand_in := stand_in_for(reference):
        return replace(await _stand_in(stand_in, reference, progress), origins={reference: str(stand_in)})
    if pulling.layer_named(references.parse(reference)):
        return await pulling.pull(reference, progress)
    raise NotReady(
        f"there is no stand-in for the image {reference}, and a task with `stand_ins` pulls nothing.\n"
        f"Bring it in with `tiltyard image pull {reference}` or `tiltyard image load FILE --name {reference}`.\n"
        f"There are stand-ins for: {', '.join(FAMILIES)}."
    )


async def _stand_in(stand_in: StandIn, reference: str, progress: Progress) -> Root:
    async def packages(_: str) -> Root:
        system = await stack(Image(Packages(debian=stand_in.debian)), progress)
        # conda-forge's layer holds only /opt/conda, so one serves on every system.
        conda = (await stack(Image(Packages(conda=stand_in.conda)), progress))[-1:] if stand_in.conda else []
        return Root((*system, *conda))

    try:
        return await DockerfileBuild(stand_in.recipe, packages, progress, f"the stand-in for {reference}").root()
    except BadInput as error:
        raise NotReady(f"cannot make a stand-in for {reference}: {error}") from None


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
