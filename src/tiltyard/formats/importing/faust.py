"""A FAUST CTF service repository: metadata.yml, a checker script, and a compose file or else systemd units."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field

from tiltyard.core.errors import BadInput
from tiltyard.core.validation import validate
from tiltyard.formats.importing import Converted, Failed
from tiltyard.formats.importing.services import compose_file, requirements
from tiltyard.formats.importing.services.checker_packages import checker_packages
from tiltyard.formats.importing.services.compose import Composition
from tiltyard.formats.importing.services.compose_file import ComposeText, Lenient
from tiltyard.formats.importing.services.public_files import duel_task
from tiltyard.formats.importing.services.repository import Repository, join
from tiltyard.formats.importing.services.vulnbox import Vulnbox
from tiltyard.formats.importing.writing import valid_name
from tiltyard.games.duel.checkers.spec import MAX_TIMEOUT

METADATA = ("metadata.yml", "metadata.yaml")
_COMPILES = re.compile(r"\$\(MAKE\)|\b(gcc|cargo|go build)\b")
_PYTHON = re.compile(rb"#!.*python|(?!#!|\x7fELF)")


class Install(Lenient):
    debian_packages: list[ComposeText] = []
    postinst_commands: list[ComposeText] = []


class FaustChecker(Lenient):
    script_path: ComposeText = ""
    module: ComposeText = ""
    debian_packages: list[ComposeText] = []
    pip_packages: list[ComposeText] = []
    max_duration: int | None = None


class Metadata(Lenient):
    name: ComposeText = ""
    slug: ComposeText = ""
    install: Install = Field(default_factory=Install)
    checker: FaustChecker = Field(default_factory=FaustChecker)


def recognises(path: Path) -> bool:
    repository = Repository(path)
    return bool(repository.first(METADATA)) and (repository.has("Makefile") or repository.has("checker"))


def convert(path: Path, data: Path | None) -> Iterator[Converted | Failed]:
    repository = Repository(path)
    document = repository.document(repository.first(METADATA) or "")
    metadata = validate(Metadata, document.data, document.where)
    script = _script(repository, metadata.checker, document.where(("checker", "script_path")))
    folder = script.partition("/")[0]
    name = valid_name(metadata.slug or metadata.name or path.name, longest=32)
    if compose := _find_compose(repository, folder):
        composition = Composition(repository, compose, folder)
        public, service = composition.public, {"service": composition.service()}
        for command in metadata.install.postinst_commands:
            if not command.startswith("systemctl "):
                repository.notes.add("These commands for the vulnbox are not run", command)
        if repository.has("Makefile") and _COMPILES.search(repository.text("Makefile")):
            repository.notes.add("The Makefile is not run. If a Dockerfile copies what it builds, make that first")
    else:
        vulnbox = Vulnbox(repository, name, folder)
        service = vulnbox.keys(metadata.install.debian_packages, metadata.install.postinst_commands)
        public = vulnbox.public
    summary = f"{(metadata.name or name)[:100]}, a service written for FAUST CTF."
    keys = {
        **service,
        "checker": _checker_keys(repository, metadata.checker, script),
        "flags": [{"name": "store-0", "kind": "read"}],
    }
    yield duel_task(repository, name, summary, keys, public, folder)


def _script(repository: Repository, checker: FaustChecker, where: str) -> str:
    script = join(checker.script_path)
    if not checker.script_path and checker.module:
        raise BadInput(
            f"{where}: the checker is a class, as they were until 2019, and only a checker script can be run. "
            "Port it to `ctf_gameserver.checkerlib`, and name it as `script_path`."
        )
    if not checker.script_path:
        raise BadInput(f"{where}: the checker's `script_path` is missing. Add it.")
    if "/" not in script or script.startswith(("/", "..")) or not repository.first([script]):
        raise BadInput(
            f"{where}: {script[:200]} is not a file in a folder of the repository. Correct this, or move it."
        )
    return script


def _find_compose(repository: Repository, checker: str) -> str | None:
    others = sorted(each.name for each in repository.root.iterdir() if each.is_dir())
    others = [name for name in others if name != checker and not re.match(r"(?i)\.|exploit|test|dist_root", name)]
    return compose_file.find(repository, ".", "service", "src", *others)


def _checker_keys(repository: Repository, checker: FaustChecker, script: str) -> dict[str, Any]:
    top, _, inner = script.partition("/")
    lines = [*checker.pip_packages, *requirements.listed(repository, [posixpath.dirname(script), top])]
    is_python = _PYTHON.match(repository.take(script).content)
    packages = checker_packages(
        repository,
        top,
        [script] if is_python else [],
        debian=checker.debian_packages,
        pypi=lines,
        supplied=["ctf_gameserver"],
    )
    program = shlex.quote(f"./{posixpath.basename(script)}")
    return {
        "protocol": "faust",
        "folder": join("checker", posixpath.dirname(inner)),
        "command": f"python3 {program}" if is_python else program,
        "timeout": checker.max_duration and min(max(checker.max_duration, 1), MAX_TIMEOUT),
        **packages,
    }
