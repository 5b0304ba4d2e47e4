"""The image of the development and production hosts."""

from pathlib import PurePosixPath
from shlex import quote

from tiltyard.core.task import Task, subtree
from tiltyard.core.topology import Build, Image
from tiltyard.games.duel.container_image import program_layer, roots_layer
from tiltyard.games.duel.task import CODE, DATA, DuelSpec

SERVICE_USER = 900


def building(spec: DuelSpec) -> str:
    return f"cd {CODE}\nsh -ec {quote(spec.service.build or 'true')}\nchown -hR 0:0 {CODE}\nchmod -R go-w {CODE}"


def _vendoring(installed: str) -> str:
    """The package moves in with the service's source, and a link leads there from where it was installed."""
    moved = f"{CODE}/vendor/{PurePosixPath(installed).name}"
    return f"mkdir -p {CODE}/vendor\nmv -T {installed} {moved}\nln -s {moved} {installed}"


def service_image(task: Task[DuelSpec]) -> Image:
    steps = [
        f"groupadd --gid {SERVICE_USER} service",
        f"useradd --system --uid {SERVICE_USER} --gid service --home-dir {DATA} --shell /bin/sh service",
        *map(_vendoring, task.spec.service.vendor),
        building(task.spec),
    ]
    source, service = Build(subtree(task.files, "public", under=CODE), "\n".join(steps)), task.spec.service
    if service.containers:
        return Image(task.spec.packages, (roots_layer(service, task.files), source, program_layer(service)))
    return Image(task.spec.packages, (source,))
