"""A Dockerfile that installs the latest release of a tool stops building when a later one breaks with its lock file."""

import json
import posixpath
import re
from dataclasses import replace

from tiltyard.formats.importing.services.recipes import ContainerBuild
from tiltyard.formats.importing.services.repository import MAX_TEXT, Repository

# TypeScript 5.7 changed its typed arrays, and refuses the `Buffer` that @types/node declared until about 22.8.
TYPESCRIPT, NEW_TYPES = b"typescript@5.6", (22, 8)
_LATEST_TYPESCRIPT = re.compile(rb"(\bnpm +(?:i|install|add) (?:[^\n;&|]* )?)typescript(?=[\s;&]|$)")


def held_back(repository: Repository, built: ContainerBuild) -> ContainerBuild:
    if not _LATEST_TYPESCRIPT.search(built.content):
        return built
    locks = (path for path in repository.files(built.context) if posixpath.basename(path) == "package-lock.json")
    if not any(_node_types(repository, path) < NEW_TYPES for path in locks):
        return built
    sentence = "Held at an earlier release, since the latest does not work with the packages that the service locks"
    repository.notes.add(sentence, TYPESCRIPT.decode())
    path = built.path if built.written else f"{built.path}.imported"
    return replace(built, path=path, content=_LATEST_TYPESCRIPT.sub(rb"\1" + TYPESCRIPT, built.content), written=True)


def _node_types(repository: Repository, lock: str) -> tuple[int, ...]:
    try:
        text = repository.text(lock) if (repository.root / lock).stat().st_size <= MAX_TEXT else ""
        version = json.loads(text)["packages"]["node_modules/@types/node"]["version"]
        return tuple(map(int, version.split(".")[:2]))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return NEW_TYPES
