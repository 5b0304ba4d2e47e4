"""The duel's hosts, links and images.

    opponent's dev --+
                     +--> front --> prod <-- dev
    checker ---------+

The host called front is a proxy. It ends each TCP connection and opens its own, so production sees one
source for the checker and the attacker.
"""

from importlib import resources
from ipaddress import IPv4Address, IPv4Network

from tiltyard.core.game import Plan
from tiltyard.core.task import File, Task, subtree
from tiltyard.core.topology import Build, HostSpec, Image, Limits, Link, Subnet, Topology
from tiltyard.games.duel.checkers.spec import needs
from tiltyard.games.duel.rules import OPPONENT, ROLES, DuelRules
from tiltyard.games.duel.service.image import service_image
from tiltyard.games.duel.service.spec import ServiceSpec
from tiltyard.games.duel.task import DuelSpec

CONTROL = "control"
PROGRAMS, PRIVATE = "/opt/referee", "/opt/task"
NUMBER = {side: number for number, side in enumerate((*ROLES, CONTROL), 1)}
_SUBNETS = {**NUMBER, "fronts": 100, "checkers": 200}


def address(part: str, side: str) -> IPv4Address:
    own = NUMBER[side]
    tail = {"dev": f"{own}.10", "prod": f"{own}.20", "front": f"100.1{own}", "checker": f"200.1{own}"}[part]
    return IPv4Address(f"10.60.{tail}")


def hosts_of(side: str, spec: DuelSpec, rules: DuelRules) -> list[HostSpec]:
    player = Limits(memory_mb=rules.memory_mb, disk_mb=rules.memory_mb // 4, processes=rules.processes, cpus=rules.cpus)
    prod = player
    if count := len(spec.service.containers):
        # Half is disk, since a container's data and all that a rebuild writes are held there.
        memory, processes = rules.memory_mb * (count + 1), rules.processes * count
        prod = Limits(memory_mb=memory, disk_mb=memory // 2, processes=processes, cpus=rules.cpus)
    checker = Limits(memory_mb=2048, disk_mb=1024, processes=1024) if spec.checker else Limits()
    # Each connection takes two threads there.
    front = Limits(processes=4096)
    parts = {"prod": ("service", prod), "front": ("front", front), "checker": ("checker", checker)}
    if side != CONTROL:
        parts["dev"] = ("service", player)
    return [
        HostSpec(name=f"{part}-{side}", address=address(part, side), image=image, limits=limits)
        for part, (image, limits) in parts.items()
    ]


def links(sides: tuple[str, ...], service: ServiceSpec) -> tuple[Link, ...]:
    ports = service.ports
    return (
        *(Link(source=f"dev-{side}", target=f"prod-{side}") for side in ROLES),
        *(Link(source=f"dev-{OPPONENT[side]}", target=f"front-{side}", ports=ports) for side in ROLES),
        *(Link(source=f"checker-{side}", target=f"front-{side}", ports=ports) for side in sides),
        *(Link(source=f"front-{side}", target=f"prod-{side}", ports=service.listens) for side in sides),
    )


def program(name: str) -> bytes:
    return (resources.files(__package__) / "programs" / name).read_bytes()


def _programs(*names: str) -> dict[str, File]:
    return {f"{PROGRAMS}/{name}": File(program(name)) for name in names}


def checker_programs(spec: DuelSpec) -> dict[str, File]:
    if not spec.checker:
        return _programs("runner.py", "checkkit.py")
    files = _programs("runner.py", *(f"protocols/{name}.py" for name in ("__init__", "adapter", spec.checker.protocol)))
    if spec.checker.protocol == "faust":
        library, alias = f"{PROGRAMS}/protocols/library/ctf_gameserver", b"from ..checkerlib.lib import *\n"
        files[f"{library}/checkerlib/lib.py"] = File(program("protocols/checkerlib.py"))
        files |= {f"{library}/{name}.py": File(alias) for name in ("checkerlib/__init__", "lib/checkresult")}
    if spec.checker.protocol == "saarctf":
        files[f"{PROGRAMS}/protocols/library/gamelib/__init__.py"] = File(program("protocols/gamelib.py"))
    if spec.checker.protocol == "cyberarena":
        files |= _programs("relay.py", "protocols/cyberarena_interface.py", "protocols/cyberarena_commands.py")
    return files


def _checker_image(task: Task[DuelSpec]) -> Image:
    spec, private = task.spec, subtree(task.files, "private", under=PRIVATE)
    below = needs(spec.checker) if spec.checker else Image(spec.packages)
    return Image(below.packages, (*below.builds, Build(private | checker_programs(spec))))


def plan(task: Task[DuelSpec], rules: DuelRules) -> Plan:
    topology = Topology(
        subnets=tuple(Subnet(name=name, cidr=IPv4Network(f"10.60.{n}.0/24")) for name, n in _SUBNETS.items()),
        hosts=tuple(host for side in ROLES for host in hosts_of(side, task.spec, rules)),
        links=links(ROLES, task.spec.service),
    )
    images = {
        "service": service_image(task),
        "checker": _checker_image(task),
        "front": Image(builds=(Build(_programs("relay.py")),)),
    }
    return Plan(topology, images, {role: f"dev-{role}" for role in ROLES})
