"""Fills in the brief that a seat is given."""

import posixpath
import re
from collections.abc import Sequence
from importlib import resources
from typing import Any

from tiltyard.core.agent import Tool
from tiltyard.core.game import Brief
from tiltyard.core.task import Task
from tiltyard.core.values import as_text, format_duration
from tiltyard.games.duel.gameserver import ATTACK_PORT, SUBMISSION_PORT
from tiltyard.games.duel.rules import DuelRules, Hints
from tiltyard.games.duel.service.spec import ContainerSpec, InPlaceSpec, ServiceSpec
from tiltyard.games.duel.task import CODE, DuelSpec, FlawSpec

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

_IN_PLACE = """
- There is no Docker engine and no network. The container's files are in `/srv/roots/{name}`, and
  `containers exec {name} COMMAND...` runs a command in it. Do not `chroot` there yourself, as the opponent may have
  changed its programs. Its own scripts may keep logs in its `/var/log`.
- `restart_service` copies the files that you changed in `/srv/app` to these places in the running container, and then
  restarts the service, which is when it is built. A change to the Dockerfile has no effect, and one that you make
  directly in the container ends with the round.
{listed}"""


def _in_place(name: str, spec: InPlaceSpec) -> str:
    listed = (f"  - `{posixpath.normpath(f'/srv/app/{source}')}` goes to `{to}`." for to, source in spec.copies.items())
    return _IN_PLACE.format(name=name, listed="\n".join(listed))


def _listed(name: str, spec: ContainerSpec, moved: dict[int, int]) -> str:
    def shown(path: str) -> str:
        return f"`/srv/app/{path}`".replace("/.`", "`")

    origin = f"built by {shown(spec.recipe.removeprefix('public/'))}" if spec.build else f"the image `{spec.image}`"
    mounts = "".join(f", with {shown(source)} at `{target}`" for target, source in spec.mounts.items())
    ports = "".join(f" Its port {port} is the host's {real}." for port, real in moved.items())
    return f"  - `{name}` is {origin}{mounts}.{ports}"


def service_words(service: ServiceSpec) -> dict[str, str]:
    routes = zip(service.ports, service.listens, strict=True)
    forwards = "".join(f" Port {port} leads to {own} on a production host." for port, own in routes if port != own)
    if not service.containers:
        return {"running": _PLAIN, "containers": "", "reset": _PLAIN_ROUND, "forward": forwards}
    listed = (_listed(name, spec, service.moved.get(name, {})) for name, spec in service.containers.items())
    details = _DETAILS.format(listed="\n".join(listed))
    if service.in_place:
        details = _in_place(next(iter(service.containers)), service.in_place)
    return {"running": _CONTAINERS, "containers": details, "reset": _CONTAINERS_ROUND, "forward": forwards}


_VENDOR = " The installed source of packages that it uses is in `/srv/app/vendor`, and may be patched too."


# For a flaw that names no subsystem.
_SUBSYSTEMS = {
    "access": "access control",
    "injection": "the use of input in queries, templates or commands",
    "files": "the handling of files",
    "crypto": "the use of cryptography",
    "parsing": "the parsing of input",
    "protocol": "the protocol and its state",
}


def _place(task: Task[DuelSpec], flaw: FlawSpec, hints: Hints) -> str:
    if hints == "subsystem":
        return flaw.subsystem or _SUBSYSTEMS[flaw.mechanism]
    files = [edit.file for edit in flaw.plant]
    files = files or re.findall(r"(?m)^\+\+\+ [^/\s]+/([^\t\r\n]+)", as_text(task.files[flaw.fix].content))
    return " and ".join(f"`{CODE}/{file}`" for file in dict.fromkeys(files))


def hint_words(task: Task[DuelSpec], hints: Hints) -> str:
    """Sorted, so that their order says nothing of the flaws."""
    places = [] if hints == "none" else sorted(_place(task, flaw, hints) for flaw in task.spec.flaws)
    return "\n\nBoth sides are told where to look:\n" * bool(places) + "".join(f"\n- A flaw is in {p}." for p in places)


def brief(role: str, task: Task[DuelSpec], rules: DuelRules, tools: Sequence[Tool[Any]]) -> Brief:
    spec = task.spec
    flags = [f"- `{flag.name}` ({f'{flag.kind} {flag.path}'.strip()}) {flag.about}".strip() for flag in spec.flags]
    values = {
        "role": role,
        "name": spec.name,
        "summary": spec.summary.strip(),
        "hints": hint_words(task, rules.hints),
        "vendor": _VENDOR if spec.service.vendor else "",
        **service_words(spec.service),
        "ports": ", ".join(map(str, spec.service.ports)),
        "rounds": rules.rounds,
        "time": format_duration(rules.time),
        "flags": "\n".join(flags),
        "connections": rules.connections_per_second,
        "kilobytes": rules.bytes_per_second >> 10,
        "open": rules.open_connections,
        "flag_pattern": spec.flag_format.pattern,
        "submission": f"127.0.0.1:{SUBMISSION_PORT}",
        "attack_json": f"http://127.0.0.1:{ATTACK_PORT}/attack.json",
        "tools": "\n".join(f"- `{tool.usage}`: {tool.description}" for tool in tools),
    }
    return Brief((resources.files(__package__) / "brief.md").read_text("utf-8"), values)
