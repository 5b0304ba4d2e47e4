"""Optional libraries: checks that an extra is installed, and gives the command that installs it."""

import shlex
import sys
from importlib import metadata
from importlib.util import find_spec

from packaging.requirements import Requirement

from tiltyard.core.errors import NotReady


def require(extra: str, purpose: str, *modules: str) -> None:
    """Raises NotReady unless each of these top-level modules can be imported."""
    if missing := [module for module in modules if not find_spec(module)]:
        raise NotReady(f"{purpose} needs {' and '.join(missing)}, from the `{extra}` extra. Run: {command(extra)}")


def command(extra: str) -> str:
    """It names the libraries, because someone who installed a wheel has no folder to install the extra from."""
    libraries = []
    for requirement in map(Requirement, metadata.requires("tiltyard") or ()):
        if requirement.marker and requirement.marker.evaluate({"extra": extra}):
            requirement.marker = None
            libraries.append(str(requirement))
    return shlex.join([sys.executable, "-m", "pip", "install", *libraries])
