"""A service that a contest installed on a whole Debian machine, as one container with a stand-in for systemd.

The programs in `programs/` go into the task as `public/vulnbox/`, so the task does not change with Tiltyard.
"""

import json
import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import resources
from typing import Any

from tiltyard.core.task import File
from tiltyard.core.topology import OWN_IMAGE
from tiltyard.formats.importing.services import installs, known_packages, programs
from tiltyard.formats.importing.services.repository import Repository
from tiltyard.games.duel.task import TEAM_FILE

DOCKERFILE = "vulnbox/Dockerfile"
_PACKAGE = re.compile(r"[a-z0-9][a-z0-9+.-]+")
_NO_DAEMONS = r"printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d && chmod +x /usr/sbin/policy-rc.d"
_REGISTRIES = {("go", "build"): "Go's module proxy", ("cargo", "build"): "crates.io", ("dotnet", "build"): "NuGet"}


@dataclass(frozen=True)
class ContestMachine:
    """`account` is the command that makes the service's user, and `debian` is what the contest had installed."""

    name: str
    account: str
    debian: Sequence[str]
    variables: Mapping[str, str] = field(default_factory=dict)

    def files(self, repository: Repository, public: Mapping[str, File], scripts: Sequence[str]) -> dict[str, File]:
        """What joins the service's own files in public/. `scripts`, among those, install it."""
        if taken := next((path for path in public if path.partition("/")[0] == "vulnbox"), None):
            raise repository.bad(taken, "the import needs this name for a folder of its own. Rename it.")
        if odd := next((name for name in self.debian if not _PACKAGE.fullmatch(name)), None):
            raise repository.bad(".", f'"{odd[:100]}" is not the name of a Debian package. Correct it.')
        text = "\n".join(public[script].content.decode(errors="replace") for script in scripts)
        _note_what_is_missing(repository, public, text)
        renamed = {old: new for old in installs.read(text).debian if (new := known_packages.in_debian_12(old)) != old}
        variables = {**self.variables, "RENAMED": " ".join(f"{old}={new}" for old, new in renamed.items())}
        lines = [
            "# Written by the import, in place of the machine that the contest gave each team.",
            f"FROM {OWN_IMAGE}",
            f"RUN {_NO_DAEMONS}",
            "RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "
            + " ".join(self.debian),
            f"RUN {self.account}",
            *(f"ENV {name}={json.dumps(value)}" for name, value in variables.items() if value),
            "WORKDIR /opt",
            "COPY vulnbox/ /opt/vulnbox/",
            "COPY . /opt/source/",
            f"RUN python3 -Bm vulnbox.install /opt/source {shlex.join(scripts)}",
            'CMD ["python3", "-Bm", "vulnbox.boot"]',
        ]
        own = (each for each in resources.files(programs).iterdir() if each.name.endswith(".py"))
        files = {f"vulnbox/{each.name}": File(each.read_bytes()) for each in own}
        return dict(sorted(files.items())) | {DOCKERFILE: File("\n".join([*lines, ""]).encode())}

    def service(self, ports: Sequence[int], *, team_file: bool = False) -> dict[str, Any]:
        container = {"build": ".", "dockerfile": DOCKERFILE, "team_file": TEAM_FILE if team_file else None}
        return {"ports": list(ports), "containers": {"vulnbox": container}}


def _note_what_is_missing(repository: Repository, public: Mapping[str, File], text: str) -> None:
    if any(words[0] == "make" for words in installs.commands(text)):
        makefiles = (file for path, file in public.items() if posixpath.basename(path) == "Makefile")
        text += "".join(f"\n{file.content.decode(errors='replace')}" for file in makefiles)
    if re.search(r"-m32\b|\blibc6-i386\b|:i386\b", text):
        repository.notes.add("It has 32-bit programs, and a host's system call filter ends those")
    for site in installs.read(text).outside:
        sentence = "Its installation downloads from these sites, so it cannot be built where only package registries "
        repository.notes.add(f"{sentence}can be reached", site)
    for words in installs.commands(text):
        if registry := _REGISTRIES.get((words[0], "".join(words[1:2]))):
            repository.notes.add("Building it needs these package registries too", registry)
        if words[0] in ("insmod", "modprobe") or any(word.endswith(".ko") for word in words):
            repository.notes.add("It has a kernel module, which no host can load")
