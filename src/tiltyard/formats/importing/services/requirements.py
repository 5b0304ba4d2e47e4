"""A checker's Python packages, from whichever file lists them. None is run, not even a setup.py."""

import posixpath
import re
import tomllib
from collections.abc import Iterable, Iterator
from typing import Any

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tiltyard.core.topology import HOST_MARKERS
from tiltyard.formats.importing.services.repository import Repository, join

LISTS = ("requirements.txt", "pyproject.toml", "Pipfile")
MAX_PACKAGES = 500
_ADDRESS = re.compile(r"(?:-e\s+)?[a-z+]+://\S*?/([\w.-]+?)(?:\.git)?/?(?:@[^\s#]*)?(?:#egg=([\w.-]+)\S*)?")


def listed(repository: Repository, folders: Iterable[str]) -> list[str]:
    if not (path := repository.first(join(folder, name) for folder in folders for name in LISTS)):
        return []
    if path.endswith(".txt"):
        return in_file(repository, path)
    try:
        return _from_table(repository, path)
    except (tomllib.TOMLDecodeError, RecursionError, AttributeError, TypeError, KeyError) as error:
        raise repository.bad(path, f"its dependencies cannot be read ({error}). Correct it.") from None


def in_file(repository: Repository, path: str) -> list[str]:
    return list(_lines(repository, path, {path}))


def _lines(repository: Repository, path: str, seen: set[str]) -> Iterator[str]:
    for line in repository.text(path).replace("\\\n", " ").split("\n"):
        line = " ".join(line[:2000].split()).split(" #")[0].split(" --hash")[0]
        if included := re.fullmatch(r"(?:-r|--requirement)[ =]?(\S+)", line):
            other = join(posixpath.dirname(path), included[1])
            if other in seen or len(seen) > 20 or not repository.first([other]):
                repository.notes.add("These lines of the checker's requirements are not carried over", line)
            else:
                seen.add(other)
                yield from _lines(repository, other, seen)
        elif line and not line.startswith("#"):
            yield line


def _from_table(repository: Repository, path: str) -> list[str]:
    """A lock file gives the versions of the packages that are named. Those that they need are chosen afresh."""
    table = tomllib.loads(repository.text(path))
    named: dict[str, Any] = table.get("tool", {}).get("poetry", {}).get("dependencies") or table.get("packages", {})
    lines = [str(line) for line in table.get("project", {}).get("dependencies", ())]
    for name, wanted in named.items():
        version = str(wanted.get("version", "") if isinstance(wanted, dict) else wanted)
        version = re.sub(r"^[~^](?=\d)", ">=", re.sub(r"^(?=\d)", "==", version)).strip("*")
        lines += [] if name == "python" else [name + version]
    lock = repository.first(join(posixpath.dirname(path), name) for name in ("uv.lock", "poetry.lock"))
    locked = tomllib.loads(repository.text(lock)).get("package", ()) if lock else ()
    versions = {
        each["name"]: each["version"] for each in locked if "version" in each and "git" not in each.get("source", {})
    }
    for number, line in enumerate(lines):
        found = re.match(r"([\w.-]+)(\[[^]]*\])?[^;@]*(;.*)?$", line)
        if found and (version := versions.get(canonicalize_name(found[1]), "")):
            lines[number] = f"{found[1]}{found[2] or ''}=={version}{found[3] or ''}"
    return lines


def packages(repository: Repository, lines: Iterable[str], supplied: Iterable[str] = ()) -> list[str]:
    """The requirements in a task's own form, without those in `supplied`, which the referee provides."""
    found: dict[str, str] = {}
    for line in list(lines)[:MAX_PACKAGES]:
        address = _ADDRESS.fullmatch(line[:300])
        try:
            wanted = Requirement((address[2] or address[1]) if address else line[:300])
            applies = not wanted.marker or wanted.marker.evaluate(HOST_MARKERS)
        except (InvalidRequirement, UndefinedComparison, UndefinedEnvironmentName):
            repository.notes.add("These lines of the checker's requirements are not carried over", line)
            continue
        if applies and (name := canonicalize_name(wanted.name)) not in supplied:
            extras = f"[{','.join(sorted(wanted.extras))}]" if wanted.extras else ""
            found.setdefault(name, f"{wanted.name}{extras}{wanted.specifier}")
            if address or wanted.url:
                repository.notes.add("These came from an address, and now come from PyPI under that name", wanted.name)
    return list(found.values())
