"""Reads a project's history in a host, and writes a recipe for each change that may give a task."""

import datetime
import fnmatch
import io
import re
import shlex
from collections.abc import Sequence
from pathlib import PurePosixPath

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import walk_tree

from tiltyard.core.deployer import Deployer, Progress
from tiltyard.core.errors import BadInput
from tiltyard.core.task_maker import FixSource, FoundFix
from tiltyard.games.patch import layout
from tiltyard.games.patch.from_fix import systems
from tiltyard.games.patch.from_fix.changes import PastChange
from tiltyard.games.patch.from_fix.debian import DebianPackaging
from tiltyard.games.patch.from_fix.systems import Commands, Outline
from tiltyard.games.patch.grading.host_requests import ask
from tiltyard.games.patch.maker_host import maker_host

_UNKNOWN = Commands("", (), "true", "false", "false")
_NO_SYSTEM = 'no usual build system or test runner was found. Fill in "packages", "build" and both "run" commands.'
# A tool may bring a later copy of the project's own source with it. A compiled library gives nothing away.
_PURGE = """dpkg-query -W -f '${source:Package} ${Architecture} ${Package}\\n' | awk '$1 == "NAME" && $2 == "all" { print $3 }' |
  xargs -r dpkg --purge --force-depends >/dev/null 2>&1"""  # noqa: E501


async def find(source: FixSource, deployer: Deployer, progress: Progress) -> list[FoundFix]:
    # A branch or Debian's latest revision can have moved, so neither is taken from an old download.
    version = source.version or (f"latest-{datetime.date.today()}" if source.debian else "HEAD")
    layer, origin = layout.history_layer(source.debian, source.git, version, source.files, fresh=True)
    async with maker_host(layout.surveying(layer, origin), deployer, progress) as host:
        progress(f"Reading the history of {source.name}")
        seen = await ask(host, "survey", layout.HISTORY, origin=origin, wanted=(*source.fixes, "HEAD")[0])
        changes, packaging = [PastChange(**each) for each in seen["changes"]], DebianPackaging(**seen["debian"])
        chosen = _chosen(changes, source.fixes) if source.debian else changes
        if not chosen:
            raise BadInput(f"{source.name} has no {'patches' if source.debian else 'change there'}.")
        base = next((change.name for change in changes if not change.unsuitable), "")
        history = {"version": packaging.version or changes[-1].name, "base": base}
        names, found = _names(source, changes), []
        for change in chosen:
            if change.unsuitable:
                found.append(FoundFix(change.name, names[change.name], None, change.unsuitable))
                continue
            asked = {"origin": origin, "change": change.name, "read": systems.MARKERS, "also": change.tests}
            outline = Outline(**await ask(host, "outline", layout.HISTORY, **asked))
            commands = systems.commands(change, outline, from_debian=bool(source.debian))
            text = recipe(source, names[change.name], history, change, commands or _UNKNOWN, packaging)
            found.append(FoundFix(change.name, names[change.name], text, "" if commands else _NO_SYSTEM))
    return found


def _chosen(changes: list[PastChange], patterns: Sequence[str]) -> list[PastChange]:
    """A pattern is for a patch's name, with or without its folder and ending, or for its advisory."""

    def matches(change: PastChange, pattern: str) -> bool:
        path = PurePosixPath(change.name)
        return any(fnmatch.fnmatchcase(name, pattern) for name in (change.name, path.name, path.stem, change.advisory))

    if unused := next((each for each in patterns if not any(matches(change, each) for change in changes)), None):
        listed = ", ".join(change.name for change in changes) or "none"
        raise BadInput(f'no patch matches "{unused[:100]}". The package has: {listed}')
    return [change for change in changes if not patterns or any(matches(change, each) for each in patterns)]


def _slug(text: str, length: int) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:length].strip("-")


def _names(source: FixSource, changes: list[PastChange]) -> dict[str, str]:
    """Each change has the same name, whichever others are chosen with it."""
    project = _slug(
        re.sub(r"^(python|php|node|golang-github|golang|rust)-|^lib(?=.*-java$)|-java$", "", source.name), 22
    )
    names: dict[str, str] = {}
    for change in sorted(changes, key=lambda change: bool(change.unsuitable)):
        own = re.sub(r"^\d+-", "", PurePosixPath(change.name).stem) if source.debian else change.name[:10]
        first = name = f"{project or 'project'}-{_slug(change.advisory or own, 20) or 'fix'}"
        for number in range(2, len(changes) + 2):
            if name not in names.values():
                break
            name = f"{first}-{number}"
        names[change.name] = name
    return names


def recipe(
    source: FixSource,
    name: str,
    history: dict[str, str],
    change: PastChange,
    commands: Commands,
    packaging: DebianPackaging,
) -> bytes:
    assert change.language
    debian = [*commands.debian, *packaging.packages(change.language), *source.packages.debian]
    declared = {} if source.debian else {"pypi": commands.pypi, "npm": commands.npm}
    others = {kind: [*declared.get(kind, ()), *getattr(source.packages, kind)] for kind in ("pypi", "npm", "conda")}
    exports = "".join(f"export {key}={shlex.quote(value)}\n" for key, value in packaging.test_environment.items())
    place = {"debian": source.debian} if source.debian else {"git": source.git}
    dates = [change.date, packaging.first_mention(change.advisory) if change.advisory else None]
    document = {
        "game": "patch",
        "name": name,
        "origin": "upstream",
        "summary": f"A bug in {source.name}, shown by the project's regression test.",
        "language": change.language,
        "oracle": "tests",
        "description": change.subject or "The regression tests fail.",
        "advisory": change.advisory,
        "disclosed": min(filter(None, dates), default=None),
        "history": place | history | {"fix": change.name} | ({"sha256": change.sha256} if source.debian else {}),
        "packages": {kind: sorted(set(names)) for kind, names in ({"debian": debian} | others).items() if names},
        "setup": _PURGE.replace("NAME", source.debian) if source.debian else commands.setup,
        "editable": change.editable,
        "fix": dict.fromkeys(change.fix, "all"),
        "build": commands.build,
        "regression": {"files": change.given, "run": exports + commands.changed},
        "tests": {"run": exports + commands.nearby},
        "timeouts": {"build": "25m"},
    }
    document = {key: value for key, value in document.items() if value}
    walk_tree(document)
    yaml = YAML()
    yaml.width = 1000
    yaml.dump(document, written := io.BytesIO())
    return written.getvalue()
