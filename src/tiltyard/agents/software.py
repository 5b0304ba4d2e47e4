"""The packages that an entrant brings. They are built in an image of their own, and mounted in its seat's host.

SOFTWARE/npm, SOFTWARE/conda   as they were installed
OWN                            Debian's and PyPI's packages, with a Python that sees only these
COMMANDS                       made in the host: a command for each of the packages' programs
"""

import json
import shlex
from collections.abc import Mapping, Sequence
from importlib import resources

from tiltyard.core.agent import SOFTWARE
from tiltyard.core.deployer import Host
from tiltyard.core.errors import HostError
from tiltyard.core.task import File
from tiltyard.core.topology import TOOLBOX_COMMANDS, Build, Packages, Source

OWN, COMMANDS, ENTRANT_FOLDER = f"{SOFTWARE}/own", f"{SOFTWARE}/bin", "/opt/entrant"
CONTENTS, PYTHON = f"{OWN}/contents.json", f"{OWN}/usr/bin/python3"
NODE_RELEASE, PYTHON_RELEASE = "nodejs=22.22.3", "python=3.11"


def program(name: str) -> str:
    return (resources.files(__package__) / "programs" / name).read_text("utf-8")


def merged(*several: Packages) -> Packages:
    """In a fixed order, so that the same packages make the same layer however they were listed."""
    return Packages(**{kind: sorted({n for each in several for n in dict(each)[kind]}) for kind in dict(Packages())})


def listed(packages: Packages) -> tuple[str, ...]:
    return tuple(sorted(f"{kind}:{name}" for kind, names in packages for name in names))


def with_runtimes(packages: Packages) -> Packages:
    """npm's packages need a Node. conda's must be for the same Python as PyPI's."""
    named = {each.partition("=")[0] for each in packages.conda}
    node = [NODE_RELEASE] * bool(packages.npm and "nodejs" not in named)
    python = [PYTHON_RELEASE] * bool(packages.pypi and named - {"nodejs"} and "python" not in named)
    return merged(packages, Packages(conda=(*node, *python)))


def gathering(packages: Packages, modules: Mapping[Source, str]) -> Build:
    """The layer that makes OWN. `modules` are Python packages to take from releases' sources, by their paths there."""
    order = {
        **packages.model_dump(),
        "software": SOFTWARE,
        "own": OWN,
        "modules": {f"{source.folder}/tree/{path}": path.rpartition("/")[2] for source, path in modules.items()},
        "importable": [ENTRANT_FOLDER, f"{ENTRANT_FOLDER}/src"],
    }
    script = shlex.join(["python3", "-I", "/opt/gather.py", json.dumps(order)])
    return Build({"/opt/gather.py": File(program("gather.py").encode())}, script, tuple(modules))


async def host_program(host: Host, name: str) -> Sequence[str]:
    """The command that runs one of `programs/` in a seat's host, whatever image that has."""
    python = f"{TOOLBOX_COMMANDS}/python3" if await host.stat(TOOLBOX_COMMANDS) else "/usr/bin/python3"
    await host.write(path := f"{SOFTWARE}/{name}", program(name).encode())
    return [python, "-IS", path]


async def link(host: Host) -> None:
    system = "foreign" if await host.stat(TOOLBOX_COMMANDS) else "debian"
    done = await host.exec([*await host_program(host, "link.py"), SOFTWARE, OWN, COMMANDS, system], timeout=300)
    if not done.ok:
        raise HostError(f"its packages cannot be linked into its host, {done.summary}")
