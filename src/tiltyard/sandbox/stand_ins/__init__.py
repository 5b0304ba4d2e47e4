"""Stand-ins for the common official images: the base image, packages of Debian and conda-forge, and context/Dockerfile.

Each follows what its image documents, in paths, variables, users and entrypoint, with another build of the software.
"""

import functools
import re
from dataclasses import dataclass
from importlib import resources

from tiltyard.core.task import File, Tree
from tiltyard.core.topology import Container
from tiltyard.sandbox import references

# What the images that are not slim have for building.
_COMPILERS = (
    *("build-essential", "libffi-dev", "libpq-dev", "libsqlite3-dev", "libssl-dev", "pkg-config", "unzip", "wget"),
    *("xz-utils", "zlib1g-dev"),
)
_PYTHON = ("pip", "setuptools", "wheel")
# For what pip installs on these releases, whose own Python is older than the base image's.
_OLDER_PYTHON = {r"22\.04|jammy": "3.10", r"20\.04|focal|bullseye|11\b": "3.9"}
_NODE_NAMES = {"gallium": "16", "hydrogen": "18", "iron": "20", "jod": "22"}


@dataclass(frozen=True)
class Family:
    """`stage` is in context/Dockerfile. The first of `conda` follows the tag's first `digits` numbers, or `default`."""

    stage: str = ""
    debian: tuple[str, ...] = ()
    conda: tuple[str, ...] = ()
    digits: int = 0
    default: str = ""
    compilers: bool = False


_JAVA = Family("java", conda=("openjdk",), digits=1, default="21")
_MARIADB = Family("mariadb", debian=("mariadb-server",))
_PHP = ("php-cli", "php-curl", "php-mbstring", "php-sqlite3", "php-xml")
FAMILIES = {
    "alpine": Family(),
    "buildpack-deps": Family(compilers=True),
    "debian": Family(),
    "eclipse-temurin": _JAVA,
    "golang": Family("golang", conda=("go-nocgo",), digits=2, default="1.24", compilers=True),
    "mariadb": _MARIADB,
    "mongo": Family("mongo", conda=("mongodb=7", "pymongo")),
    "mysql": _MARIADB,
    "nginx": Family("nginx", debian=("gettext-base", "nginx")),
    "node": Family("node", conda=("nodejs", "yarn=1"), digits=1, default="22", compilers=True),
    "openjdk": _JAVA,
    "php": Family("php", debian=_PHP),
    "postgres": Family("postgres", conda=("postgresql",), digits=1, default="17"),
    "python": Family("python", conda=("python", *_PYTHON), digits=2, default="3.12", compilers=True),
    "redis": Family("redis", debian=("redis-server",)),
    "rust": Family("rust", debian=("gcc", "libc6-dev"), conda=("rust",), digits=2, compilers=True),
    "ubuntu": Family(),
}
_PHP_SERVERS = {
    "apache": Family("php-apache", debian=(*_PHP, "apache2", "libapache2-mod-php")),
    "fpm": Family("php-fpm", debian=(*_PHP, "php-fpm")),
}


@dataclass(frozen=True)
class StandIn:
    """`system` is the stage that makes Debian 12 pass for the image's own system."""

    system: str
    stage: str
    debian: tuple[str, ...]
    conda: tuple[str, ...]

    @property
    def recipe(self) -> Container:
        return Container(context=_context(), arguments={"SYSTEM": self.system}, target=self.stage or self.system)

    def __str__(self) -> str:
        """As the manifest has it."""
        debian = [name for name in self.debian if name not in _COMPILERS[1:]]
        system = "Debian 12" + (f" with its {', '.join(debian)}" if debian else "")
        return f"stand-in: {system}" + (f", and conda-forge's {self.conda[0]}" if self.conda else "")


@functools.cache
def _context() -> Tree:
    files = (resources.files(__package__) / "context").iterdir()
    return {each.name: File(each.read_bytes(), executable=True) for each in files if each.is_file()}


def stand_in_for(reference: str) -> StandIn | None:
    """Registries that mirror the official images keep them under `library/` too."""
    found = references.parse(reference)
    folder, _, name = found.path.rpartition("/")
    if folder.rpartition("/")[2] != "library" or name not in FAMILIES:
        return None
    tag, words = found.tag, found.tag.split("-")
    servers = [_PHP_SERVERS[word] for word in words if name == "php" and word in _PHP_SERVERS]
    family, alpine = (*servers, FAMILIES[name])[0], "alpine" in f"{name} {tag}"
    debian = {*family.debian, *(["busybox"] if alpine else [])}
    full = _COMPILERS if family.compilers and not alpine and "slim" not in words else ()
    conda, system = _conda(family, tag), "alpine" if alpine else "debian"
    if name == "ubuntu" or (name == "debian" and not re.match(r"bookworm|12\b", tag)):
        system = "other-release"
        conda = next(((f"python={v}", *_PYTHON) for tags, v in _OLDER_PYTHON.items() if re.match(tags, tag)), ())
    if conda and re.fullmatch(r"python=3\.(9|10|11)", conda[0]):
        # These images' setuptools still has pkg_resources, which the newest lacks.
        conda = tuple("setuptools=75" if name == "setuptools" else name for name in conda)
    return StandIn(system, family.stage, (*full, *sorted(debian - set(full))), conda)


def _conda(family: Family, tag: str) -> tuple[str, ...]:
    if not family.digits:
        return family.conda
    tag = _NODE_NAMES.get(tag.partition("-")[0], tag)
    named = re.match(r"\.".join([r"[0-9]{1,3}"] * family.digits), tag)
    version = named[0] if named else "2.7" if re.match(r"2(-|$)", tag) else family.default
    return (f"{family.conda[0]}={version}".removesuffix("="), *family.conda[1:])
