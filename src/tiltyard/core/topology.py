"""A network as plain data, apart from whatever deploys it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv4Network
from itertools import combinations
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tiltyard.core.task import Tree
from tiltyard.core.values import Frozen, Name, matching, sha256

MAX_HOSTS = 1000
SOURCES = "/opt/sources"
# The name by which a Dockerfile stands on the base image.
OWN_IMAGE = "tiltyard/base"
# In an image that stands on a container: python3 and a few other programs of the base image, and their commands.
TOOLBOX = "/opt/toolbox"
TOOLBOX_COMMANDS = f"{TOOLBOX}/commands"
# A host's Python, so that a requirement's marker gives the same answer on any machine.
HOST_MARKERS = {
    "python_version": "3.11",
    "python_full_version": "3.11.2",
    "sys_platform": "linux",
    "os_name": "posix",
    "platform_system": "Linux",
    "platform_machine": "x86_64",
    "implementation_name": "cpython",
    "platform_python_implementation": "CPython",
}
Port = Annotated[int, Field(ge=1, le=65535)]

# Names and versions only. An option, a path or a URL here would let a task steer a host that has a network.
DebianPackage = Annotated[str, matching(r"[a-z0-9][a-z0-9+.-]+(=[\w.+:~-]+)?", "a Debian package, such as gcc")]
PypiPackage = Annotated[
    str, matching(r"[A-Za-z0-9][\w.-]*(\[[\w,-]+\])?([=<>~!]=?[\w.*+!,=<>~]+)?", "a PyPI package, such as flask==3.0.3")
]
_NPM_RANGE = r"latest|next|[*x]|[\^~<>=v ]*\d[\w.+^~<>=|* -]*"
NpmPackage = Annotated[
    str, matching(rf"(@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*(@({_NPM_RANGE}))?", "an npm package, such as express@4.21.2")
]
CondaPackage = Annotated[str, matching(r"[a-z0-9][\w.-]*(=\d[\w.]*)?", "a conda-forge package, such as nodejs=22")]


class Packages(Frozen):
    """A layer of packages. It is the only kind that is built with a network."""

    debian: tuple[DebianPackage, ...] = ()
    pypi: tuple[PypiPackage, ...] = ()
    npm: tuple[NpmPackage, ...] = ()
    conda: tuple[CondaPackage, ...] = ()


class Source(Frozen):
    """A release's source, downloaded and unpacked without running any of it.

    `folder` gets `tree/` (for git, the bare repository) and `pin`, which holds the hash of what came (for git, the
    commit). A `pin` given here must match. `patches` chooses among Debian's, and `history` fetches earlier commits.
    For Debian, `history` applies no patch and keeps `debian/` beside the tree, and a version may begin with `latest`.
    """

    registry: Literal["pypi", "npm", "debian", "git"]
    name: str
    version: str
    pin: str | None = None
    patches: tuple[str, ...] = ()
    history: bool = False

    @property
    def folder(self) -> str:
        return f"{SOURCES}/{sha256(self.model_dump_json().encode())[-16:]}"

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


@dataclass(frozen=True)
class Container:
    """A Docker image: the one that `reference` names, or else the one that a Dockerfile in `context` builds."""

    reference: str = ""
    context: Tree = field(default_factory=dict)
    dockerfile: str = "Dockerfile"
    arguments: Mapping[str, str] = field(default_factory=dict)
    target: str = ""
    # Whether the user asked for Tiltyard's own stand-ins in place of the official images.
    stand_ins: bool = False

    def __str__(self) -> str:
        return self.reference or self.dockerfile


@dataclass(frozen=True)
class PinnedFile:
    """A file on this machine that is too large to be part of a task. A task can have it only by knowing its hash."""

    path: str
    sha256: str
    cure: str = "Restore the file, or correct the task."


@dataclass(frozen=True)
class Build:
    """A layer of downloads and files, keyed by absolute path, then a shell script run as root with no network.

    Each of `roots` is a folder that gets a container's files, for `chroot`: in a host it has /proc and a /dev of its
    own, and FOLDER.json holds the container's settings as Docker gives them. Such a host lets any user listen on any
    port, as containers expect. In a host, each folder in `shared` shows the folder that it maps to. An `online` script
    can download: on runc through a proxy that does not lead to this machine, and on Docker by the engine's network.
    """

    files: Tree = field(default_factory=dict)
    script: str = ""
    sources: tuple[Source, ...] = ()
    pinned: Mapping[str, PinnedFile] = field(default_factory=dict)
    roots: Mapping[str, Container] = field(default_factory=dict)
    shared: Mapping[str, str] = field(default_factory=dict)
    online: bool = False


@dataclass(frozen=True)
class Image:
    """Layers on the base image. Packages come first, so that no task's code is present while there is a network.

    With `base`, they stand on that container instead, whose environment every process gets. It takes no packages.
    """

    packages: Packages = field(default_factory=Packages)
    builds: tuple[Build, ...] = ()
    base: Container | None = None

    @property
    def has_containers(self) -> bool:
        return bool(self.base) or any(build.roots for build in self.builds)


class Limits(Frozen):
    memory_mb: int = Field(default=1024, ge=32)
    disk_mb: int = Field(default=256, ge=1)
    processes: int = Field(default=512, ge=32)
    cpus: float = Field(default=1.0, ge=0.05)

    @model_validator(mode="after")
    def _disk_fits(self) -> Self:
        if self.disk_mb >= self.memory_mb:
            raise ValueError("disk_mb must be less than memory_mb, because files that a host writes are held in memory")
        return self


class Subnet(Frozen):
    """With `masquerade`, other subnets see its hosts' connections as coming from its router's address."""

    name: Name
    cidr: IPv4Network
    masquerade: bool = False

    @property
    def router(self) -> IPv4Address:
        return self.cidr[1]


class Mount(Frozen):
    """The folder `source`, as the top layer of `image` made it, shown read-only at `target`."""

    image: str
    source: str
    target: str


class HostSpec(Frozen):
    name: Name
    address: IPv4Address
    image: str = "base"
    limits: Limits = Limits()
    mounts: tuple[Mount, ...] = ()


class Link(Frozen):
    """Whether `source` may open TCP connections to `target`. Each is a host or a subnet; no ports means all.

    The first link that matches decides. What matches none is refused, inside a subnet too.
    """

    source: Name
    target: Name
    ports: tuple[Port, ...] = ()
    allow: bool = True


class Topology(Frozen):
    subnets: tuple[Subnet, ...]
    hosts: tuple[HostSpec, ...] = Field(max_length=MAX_HOSTS)
    links: tuple[Link, ...] = ()

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        names = [host.name for host in self.hosts] + [subnet.name for subnet in self.subnets]
        if len(set(names)) < len(names) or len({host.address for host in self.hosts}) < len(self.hosts):
            raise ValueError("two hosts or subnets share a name or an address")
        for one, other in combinations(self.subnets, 2):
            if one.cidr.overlaps(other.cidr):
                raise ValueError(f"subnets {one.name} and {other.name} overlap")
        for host in self.hosts:
            self.subnet_of(host)
        if strangers := {end for link in self.links for end in (link.source, link.target)} - set(names):
            raise ValueError(f"a link names {min(strangers)}, which is neither a host nor a subnet")
        return self

    def subnet_of(self, host: HostSpec) -> Subnet:
        for subnet in self.subnets:
            if subnet.router < host.address < subnet.cidr.broadcast_address:
                return subnet
        raise ValueError(f"{host.name} has {host.address}, which is not a host address in any subnet")

    def ranges(self) -> dict[str, str]:
        """The addresses that each name in a link stands for."""
        return {h.name: str(h.address) for h in self.hosts} | {s.name: str(s.cidr) for s in self.subnets}
