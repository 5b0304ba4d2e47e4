"""What is installed for another platform's checker: the task's packages, and what the protocol adds to them."""

import re

from tiltyard.core.topology import Build, Image, Source
from tiltyard.games.duel.checker_spec import CheckerSpec

MONGODB = "mongodb=7"
CHECKLIB_VERSION, CHECKLIB_NEEDS = "0.7.0", ("requests", "portalocker")


def _named(packages: tuple[str, ...], pattern: str) -> list[str]:
    return [each for each in packages if re.match(rf"(?i)({pattern})(?![\w.-])", each)]


def needs(checker: CheckerSpec) -> Image:
    """What the task names itself, in any version, is not added again."""
    pypi, conda = checker.packages.pypi, checker.packages.conda
    builds: tuple[Build, ...] = ()
    if checker.protocol == "enochecker3":
        pypi += () if _named(pypi, "enochecker3?") else ("enochecker3",)
        conda += () if _named(conda, "mongodb") else (MONGODB,)
    if asked := _named(pypi, "checklib"):
        # ForcAD's library has no wheel, and nothing is built while there is a network. It is plain Python.
        pinned = re.search(r"==([\w.]+)$", asked[0])
        source = Source(registry="pypi", name="checklib", version=pinned[1] if pinned else CHECKLIB_VERSION)
        site = "$(python3 -c 'import site; print(site.getsitepackages()[0])')"
        builds = (Build(sources=(source,), script=f"cp -r {source.folder}/tree/checklib {site}"),)
        pypi = (*(each for each in pypi if each not in asked), *CHECKLIB_NEEDS)
    return Image(checker.packages.model_copy(update={"pypi": pypi, "conda": conda}), builds)
