"""What the brief says of how the service runs, and of how to patch it."""

from tiltyard.games.duel.service_spec import ContainerSpec, ServiceSpec

_PLAIN = """the service runs from `/srv/app` as the account `service`, with its
  data in `/var/lib/app` and its output in `/var/log/service.log`."""
_PLAIN_ROUND = "ending the service account's processes, removing\nits files"
_CONTAINERS = """the service runs as containers, with their
  output in `/var/log/service.log`. The source is in `/srv/app` there too."""
_CONTAINERS_ROUND = (
    "resetting your production host (your ssh\n"
    "sessions end, and only `/srv/app` is kept), building the source as it stands"
)
_DETAILS = """
- There is no Docker engine and no network. Each container's files are in `/srv/roots/NAME`, and all share the host's
  ports. `containers exec NAME COMMAND...` runs a command in one. Do not `chroot` there yourself, as the opponent may
  have changed its programs.
{listed}
- `restart_service` copies changed files to where they are mounted. It also repeats a Dockerfile's COPY and RUN steps on
  the finished image, from the first that your edit bears on, and leaves out commands that install packages. You may
  change or add such steps. A change to any other step, or to a compose file, has no effect."""


def _listed(name: str, spec: ContainerSpec) -> str:
    def shown(path: str) -> str:
        return f"`/srv/app/{path}`".replace("/.`", "`")

    origin = f"built by {shown(spec.recipe.removeprefix('public/'))}" if spec.build else f"the image `{spec.image}`"
    mounts = "".join(f", with {shown(source)} at `{target}`" for target, source in spec.mounts.items())
    return f"  - `{name}` is {origin}{mounts}."


def service_words(service: ServiceSpec) -> dict[str, str]:
    forwards = "".join(f" Port {port} leads to {own} on a production host." for port, own in service.forward.items())
    if not service.containers:
        return {"running": _PLAIN, "containers": "", "reset": _PLAIN_ROUND, "forward": forwards}
    details = _DETAILS.format(listed="\n".join(_listed(name, spec) for name, spec in service.containers.items()))
    return {"running": _CONTAINERS, "containers": details, "reset": _CONTAINERS_ROUND, "forward": forwards}
