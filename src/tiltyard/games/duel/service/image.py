"""The image of the development and production hosts."""

import json
from collections import defaultdict
from dataclasses import replace
from importlib import resources
from pathlib import PurePosixPath
from shlex import quote

from tiltyard.core import dockerfile
from tiltyard.core.task import File, Task, Tree, subtree
from tiltyard.core.topology import SOURCES, Build, Container, Image
from tiltyard.games.duel.programs import containers
from tiltyard.games.duel.programs.containers.settings import PROGRAM, ROOTS, SETTINGS, STAGES, VOLUMES
from tiltyard.games.duel.service.spec import ContainerSpec, ServiceSpec
from tiltyard.games.duel.service.upstream import ApplicationSource
from tiltyard.games.duel.task import CODE, DATA, DuelSpec

COMMAND = "/usr/local/bin/containers"
_LAUNCHER = '#!/bin/sh\ncd /opt && exec /usr/bin/python3 -ESm containers "$@"\n'


def _stages(spec: ContainerSpec, files: Tree) -> list[Container]:
    """The container's image, and then each earlier stage that a defender's edit must pass through."""
    context = subtree(files, f"public/{spec.build}".removesuffix("/."))
    rules = dockerfile.ignore_rules(context[".dockerignore"].content) if ".dockerignore" in context else []
    context = {p: file for p, file in context.items() if p == spec.dockerfile or not dockerfile.is_ignored(p, rules)}
    whole = Container(context=context, dockerfile=spec.dockerfile, arguments=spec.args, target=spec.target)
    recipe = context[spec.dockerfile].content
    stages = dockerfile.stages_in(recipe, spec.args)
    found = [whole]
    for stage in reversed(dockerfile.stages_for(stages, spec.target)[:-1]):
        if stage.name.isdecimal():
            # A stage with no name cannot be a target, so the file is cut short after it.
            cut = b"\n".join(recipe.split(b"\n")[: stages[int(stage.name) + 1].start.lines[0] - 1])
            found.append(replace(whole, context=context | {spec.dockerfile: File(cut)}, target=""))
        else:
            found.append(replace(whole, target=stage.name))
    return found


def _shared(service: ServiceSpec) -> dict[str, str]:
    """A volume that only one container has is just a folder of its root."""
    places = defaultdict(list)
    for name, spec in service.containers.items():
        for path, volume in spec.volumes.items():
            # Nearly every image has this link, which would lead out of the root.
            places[volume].append(f"{ROOTS}/{name}{path.removeprefix('/var') if path[:9] == '/var/run/' else path}")
    return {place: f"{VOLUMES}/{volume}" for volume, each in places.items() if len(each) > 1 for place in each}


def roots_layer(service: ServiceSpec, files: Tree) -> Build:
    """A layer of its own, since it is slow to build."""
    roots = {}
    for name, spec in service.containers.items():
        stages = _stages(spec, files) if spec.build else []
        roots[f"{ROOTS}/{name}"] = Container(spec.image) if spec.image else stages[0]
        # An edit in place passes through no stage.
        stages = [] if service.in_place else stages
        roots |= {f"{STAGES}/{name}/{number}": stage for number, stage in enumerate(stages)}
    return Build(roots={folder: replace(each, stand_ins=service.stand_ins) for folder, each in roots.items()})


def program_layer(service: ServiceSpec) -> Build:
    shared = _shared(service)
    settings = service.model_dump(include={"containers", "in_place"}) | {"ports": service.listens, "shared": shared}
    settings["moved"] = {name: list(ports.items()) for name, ports in service.moved.items()}
    program = [each for each in resources.files(containers).iterdir() if each.name.endswith(".py")]
    layer = {f"{PROGRAM}/{each.name}": File(each.read_bytes()) for each in program}
    for name in ("dockerfile.py", "stage_settings.py"):
        layer[f"/opt/tiltyard/core/{name}"] = File((resources.files("tiltyard.core") / name).read_bytes())
    layer |= {SETTINGS: File(json.dumps(settings).encode()), COMMAND: File(_LAUNCHER.encode(), executable=True)}
    return Build(layer, f"{COMMAND} install", shared=shared)


SERVICE_USER = 900
# An image for a pool holds the built source as this one file, which planting removes. Files left in the image's own
# layers would differ from edited ones in their times and inodes.
PACKED = "/opt/source.tar"
UNPACK = f"tar xf {PACKED} -C {CODE}\nrm {PACKED}"
ENTER_SOURCE = f"if [ -e {PACKED} ]; then {UNPACK}; fi\ncd {CODE}"


def building(spec: DuelSpec) -> str:
    return f"cd {CODE}\nsh -ec {quote(spec.service.build or 'true')}\nchown -hR 0:0 {CODE}\nchmod -R go-w {CODE}"


def _vendoring(installed: str) -> str:
    """The package moves in with the service's source, and a link leads there from where it was installed."""
    moved = f"{CODE}/vendor/{PurePosixPath(installed).name}"
    return f"mkdir -p {CODE}/vendor\nmv -T {installed} {moved}\nln -s {moved} {installed}"


def _adding(source: ApplicationSource) -> str:
    """The release goes under the task's own files, which win where both have one."""
    omitting = [f"rm -rf ./{pattern}" for pattern in source.omit]
    steps = [f"cd {source.download.folder}/tree", *omitting, f"mkdir -p {CODE}", f"cp -anT . {CODE}", "cd /"]
    return "\n".join([*steps, f"rm -r {SOURCES}", f"chmod -R a+rX {CODE}"])


def service_image(task: Task[DuelSpec]) -> Image:
    upstream, service = task.spec.source, task.spec.service
    steps = [
        f"groupadd --gid {SERVICE_USER} service",
        f"useradd --system --uid {SERVICE_USER} --gid service --home-dir {DATA} --shell /bin/sh service",
        *([_adding(upstream)] if upstream else []),
        *map(_vendoring, service.vendor),
        building(task.spec),
        *([f"tar cf {PACKED} -C {CODE} .", f"find {CODE} -mindepth 1 -delete"] if task.spec.has_pool else []),
    ]
    downloads = (upstream.download,) if upstream else ()
    source = Build(subtree(task.files, "public", under=CODE), "\n".join(steps), downloads)
    if service.containers:
        return Image(task.spec.packages, (roots_layer(service, task.files), source, program_layer(service)))
    return Image(task.spec.packages, (source,))
