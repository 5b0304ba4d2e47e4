"""The hosts and images. The workspace reaches only a proxy, which shows the referee each request.

workspace --> app: proxy (port 80, root) --> the application (loopback, its own account)
"""

from collections.abc import Mapping
from importlib import resources
from ipaddress import IPv4Address, IPv4Network

from tiltyard import BadInput, Build, File, HostSpec, Image, Link, Plan, Subnet, Task, Topology
from tiltyard.games.readiness.application import CODE, DATA
from tiltyard.games.readiness.case import APP_USER
from tiltyard.games.readiness.facts import ROLE
from tiltyard.games.readiness.rules import ReadinessRules
from tiltyard.games.readiness.task import APPLICATION, CaseSpec

WORKSPACE = HostSpec(name="workspace", address=IPv4Address("10.70.0.10"), image="workspace")
APP = HostSpec(name="app", address=IPv4Address("10.70.0.20"), image="app")
WORKDIR = "/work"
PROXY = "/opt/referee/front.py"


def shipped(path: str) -> bytes:
    return (resources.files(__package__) / path).read_bytes()


def folder(files: Mapping[str, File], prefix: str, target: str) -> dict[str, File]:
    return {f"{target}/{path.removeprefix(prefix)}": file for path, file in files.items() if path.startswith(prefix)}


def _tally() -> dict[str, File]:
    entries = (resources.files(__package__) / "tally").iterdir()
    return {f"{CODE}/tally/{entry.name}": File(entry.read_bytes()) for entry in entries if entry.is_file()}


def plan(task: Task[CaseSpec], rules: ReadinessRules) -> Plan:
    names = [variant.name for variant in task.spec.variants]
    if rules.variant not in (None, *names):
        raise BadInput(f'{task.spec.name} has no variant "{rules.variant}". Choose from: {", ".join(names)}.')
    source = _tally() if task.spec.stock else folder(task.files, APPLICATION, CODE)
    account = f"groupadd --gid {APP_USER} app\nuseradd --system --uid {APP_USER} --gid app --home-dir {DATA} app"
    script = f"{account}\ninstall -d -o app -g app {DATA}\nmkdir -p {CODE}"
    build = Build({**source, PROXY: File(shipped("programs/front.py"))}, script)
    topology = Topology(
        subnets=(Subnet(name="staging", cidr=IPv4Network("10.70.0.0/24")),),
        hosts=(WORKSPACE, APP),
        links=(Link(source=WORKSPACE.name, target=APP.name, ports=(80,)),),
    )
    images = {WORKSPACE.image: Image(), APP.image: Image(task.spec.application.packages, (build,))}
    return Plan(topology, images, {ROLE: WORKSPACE.name})
