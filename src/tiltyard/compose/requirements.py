"""Reads a `cmd:` folder, and the packages that its requirements.txt, pyproject.toml and package.json ask for."""

import json
import platform
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tiltyard.core.errors import BadInput
from tiltyard.core.task import File, Tree
from tiltyard.core.text import decode
from tiltyard.core.topology import HOST_MARKERS, Packages
from tiltyard.core.validation import validate
from tiltyard.store.folders import is_bundle
from tiltyard.store.journal import JOURNAL
from tiltyard.store.trees import read_file, read_tree

MAX_PACKAGES = 1000
MAX_LINE = 1000
_NAMES_ONLY = "Give a package's name and version, or copy its code into the folder."
_INCLUDE = re.compile(r"(-r|-c|--requirement|--constraint)[ =]*(\S.*)")
# The folder's own code is importable as it is, and packages come from the index that this machine is set to.
_PASSED_OVER = re.compile(
    r"(-e *|--editable[ =]+)?\./?$|-[if]|--((extra-)?index-url|find-links|trusted-host|\w+-binary|require-hashes|pre)\b"
)
# A requirement, or a constraint if the last is true, with the place where it was written.
Listed = tuple[str, str, bool]


def read_program_folder(folder: Path) -> dict[str, File]:
    """Without what was installed for the user's own machine. A `node_modules` that no list accounts for is kept.

    Earlier results are left out too: a bundle can hold its task's answers, and each would change the entrant's digest.
    """

    def installed(path: Path) -> bool:
        if path.name == "node_modules":
            listing = path.with_name("package.json")
            return listing.is_file() and 'ependencies"' in decode(read_file(listing).content)
        return path.is_dir() and any((path / sign).exists() for sign in ("pyvenv.cfg", "conda-meta"))

    return read_tree(folder, lambda path: path.name == JOURNAL or is_bundle(path) or installed(path))


def folder_packages(folder: Path, files: Tree) -> Packages:
    return _Folder(folder, files).packages()


class _Folder:
    def __init__(self, path: Path, files: Tree) -> None:
        self._path, self._files = path, files

    def packages(self) -> Packages:
        found = {"pypi": self._pypi(), "npm": self._read("package.json", json.loads, self._npm)}
        if (count := sum(map(len, found.values()))) > MAX_PACKAGES:
            raise BadInput(f"{self._path}: it lists {count} packages, and the limit is {MAX_PACKAGES}. List fewer.")
        places = {kind: list(names.values()) for kind, names in found.items()}
        wanted = {kind: list(names) for kind, names in found.items()}
        return validate(Packages, wanted, lambda at: places[str(at[0])][int(at[1])])

    def _read(self, name: str, parse: Callable[[str], Any], take: Callable[[Any], Any]) -> Any:
        if not (text := decode(self._files[name].content) if name in self._files else "").strip():
            return {}
        try:
            return take(parse(text))
        except (ValueError, RecursionError) as error:
            raise BadInput(f"{self._path / name}: it cannot be read ({error}). Correct it.") from None
        except (AttributeError, TypeError, LookupError):
            raise BadInput(f"{self._path / name}: its dependencies are not in the usual form. Correct them.") from None

    def _pypi(self) -> dict[str, str]:
        listed = [*self._read("pyproject.toml", tomllib.loads, self._project)]
        listed += self._lines("requirements.txt", False, set()) if "requirements.txt" in self._files else ()
        parsed = [(each, place, limit) for line, place, limit in listed if (each := _requirement(line, place))]
        constraints = {canonicalize_name(each.name): each.specifier for each, _, limit in parsed if limit}
        found = {}
        for each, place, _ in (entry for entry in parsed if not entry[2]):
            extras = f"[{','.join(sorted(map(canonicalize_name, each.extras)))}]" if each.extras else ""
            name = canonicalize_name(each.name)
            found[f"{name}{extras}{each.specifier & constraints.get(name, '')}"] = place
        return found

    def _lines(self, name: str, constraint: bool, seen: set[str]) -> Iterator[Listed]:
        seen.add(name)
        held = ""
        for number, written in enumerate([*decode(self._files[name].content).split("\n"), ""], 1):
            line = held + " ".join(written.split())
            if line.endswith("\\") and not line.startswith("#") and len(line) < MAX_LINE * 100:
                held = line[:-1]
                continue
            place, held = f"{self._path / name}:{number}", ""
            line = re.split(r"(?:^| )(?:#|--hash)", line, maxsplit=1)[0].strip()
            if included := _INCLUDE.fullmatch(line):
                other = posixpath.normpath(posixpath.join(posixpath.dirname(name), included[2].replace("\\", "/")))
                if other not in self._files:
                    raise BadInput(f"{place}: {other[:200]} is not in the agent's folder. Copy it there.")
                if other not in seen:
                    yield from self._lines(other, constraint or included[1] in ("-c", "--constraint"), seen)
            elif line and not _PASSED_OVER.match(line):
                yield line, place, constraint

    def _project(self, table: dict[str, Any]) -> list[Listed]:
        lines = table.get("project", {}).get("dependencies", []) + []
        for name, wanted in table.get("tool", {}).get("poetry", {}).get("dependencies", {}).items():
            lines += [] if name == "python" else _from_poetry(name, wanted)
        listed = [(line.strip(), str(self._path / "pyproject.toml"), False) for line in lines]
        self._refuse_other_sources(lines, table.get("tool", {}).get("uv", {}).get("sources", {}))
        for lock in ("uv.lock", "poetry.lock"):
            locked = self._read(lock, tomllib.loads, _locked_versions)
            listed += [(f"{name}=={version}", str(self._path / lock), True) for name, version in locked.items()]
        return listed

    def _refuse_other_sources(self, lines: list[str], sources: dict[str, Any]) -> None:
        """PyPI's package of the same name would be a stranger's."""
        place = str(self._path / "pyproject.toml")
        needed = {canonicalize_name(each.name) for line in lines if (each := _requirement(line.strip(), place))}
        for name, given in sources.items():
            choices = given if isinstance(given, list) else [given]
            if canonicalize_name(name) in needed and any("index" not in choice for choice in choices):
                raise BadInput(f"{place}: {name[:80]} comes from an address or a path. {_NAMES_ONLY}")

    def _npm(self, table: dict[str, Any]) -> dict[str, str]:
        found, place = {}, str(self._path / "package.json")
        locked = self._read("package-lock.json", json.loads, lambda lock: lock.get("packages", {}))
        for name, wanted in table.get("dependencies", {}).items():
            if re.search(r"[:/]", wanted):
                raise BadInput(f"{place}: {name[:80]} comes from an address or a path. {_NAMES_ONLY}")
            current = locked.get("", {}).get("dependencies", {}).get(name) == wanted
            version = (current and locked.get(f"node_modules/{name}", {}).get("version")) or wanted.strip()
            found[f"{name}@{version}" if version else name] = place
        return found


def _requirement(line: str, place: str) -> Requirement | None:
    """None if its marker rules out a seat's host."""
    try:
        wanted = Requirement(line if len(line) <= MAX_LINE else "")
        if wanted.marker and not wanted.marker.evaluate(HOST_MARKERS | {"platform_machine": platform.machine()}):
            return None
        if not wanted.url and not wanted.name.endswith((".whl", ".zip", ".tar.gz")):
            return wanted
    except (InvalidRequirement, UndefinedComparison, UndefinedEnvironmentName, RecursionError):
        pass
    raise BadInput(f'{place}: "{line[:80]}" is not a package on PyPI, such as openai==1.2.3. {_NAMES_ONLY}')


def _locked_versions(lock: dict[str, Any]) -> dict[str, str]:
    """Without the packages that are locked to several versions, each for another Python."""
    packages = [each for each in lock.get("package", ()) if "version" in each]
    names = [each["name"] for each in packages]
    return {each["name"]: each["version"] for each in packages if names.count(each["name"]) == 1}


def _from_poetry(name: str, wanted: Any) -> list[str]:
    settings = {"version": wanted} if isinstance(wanted, str) else wanted
    if settings.get("optional") or settings.get("platform", "linux") != "linux":
        return []
    if address := next((settings[key] for key in ("git", "path", "url") if key in settings), None):
        return [f"{name} @ {address}"]
    extras = f"[{','.join(settings['extras'])}]" if settings.get("extras") else ""
    terms = (_poetry_term(term.strip()) for term in settings.get("version", "*").split(",") if term.strip() != "*")
    return [f"{name}{extras}{','.join(terms)}" + (f"; {settings['markers']}" if "markers" in settings else "")]


def _poetry_term(term: str) -> str:
    """A caret keeps the numbers up to the first that is not zero, and a tilde keeps two."""
    if not (found := re.fullmatch(r"([\^~]) *((\d+(?:\.\d+)*).*)", term)):
        return f"=={term}" if term[:1].isdigit() else term
    numbers = found[3].split(".")
    kept = 2 if found[1] == "~" else next((i for i, n in enumerate(numbers, 1) if int(n)), len(numbers))
    return f">={found[2]},=={'.'.join(numbers[:kept])}.*"
