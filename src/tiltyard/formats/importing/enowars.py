"""An ENOWARS service repository: `service/` with a compose file, and `checker/` built on enochecker3."""

import ast
import contextlib
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tiltyard.core import dockerfile
from tiltyard.formats.importing import Converted, Failed
from tiltyard.formats.importing.services import compose_file, installs, requirements
from tiltyard.formats.importing.services.checker_packages import checker_packages
from tiltyard.formats.importing.services.compose import Composition
from tiltyard.formats.importing.services.imports import parsed
from tiltyard.formats.importing.services.public_files import duel_task
from tiltyard.formats.importing.services.repository import MAX_TEXT, Repository, is_under, join
from tiltyard.formats.importing.writing import valid_name

MAX_STORES, MAX_PREPARATION = 16, 2000
_IDLE = {"set", "env", "echo", "export"}
_MADE = r"(?m)^(\w+)(?:\s*:\s*\w+)?\s*=\s*(?:\w+\.)?(?:%s)\(([^()]{0,300})"
_DERIVED = re.compile(r"(?m)^class +(?P<name>\w+)\(\s*(?:\w+\.)?(?P<base>\w+)")
_RENAMED = re.compile(r"\bEnochecker +as +(\w+)")
_PASSED_ON = re.compile(r"super\(\)\.__init__\(\s*((?:name *= *)?[\"'][^()]{0,300})")
_OLDER = re.compile(r"(?m)^[ \t]*(from|import) +enochecker(_async)?\b")
_SERVERS = ("gunicorn", "uvicorn")


@dataclass(frozen=True)
class EnowarsChecker:
    """`made` is the `Enochecker(...)` call in the file `entry`. `sources` are the Python files that may be its own."""

    folder: str
    entry: str
    made: re.Match[str]
    sources: dict[str, str]


def _checker_folders(path: Path) -> list[str]:
    found = [each.name for each in path.iterdir() if each.name.lower().startswith("checker") and each.is_dir()]
    return sorted(found, key=lambda name: (name not in ("checker", "checker3"), name))


def recognises(path: Path) -> bool:
    if not path.is_dir():
        return False
    repository, checkers = Repository(path), _checker_folders(path)
    if repository.has_folder("service"):
        return bool(checkers or compose_file.find(repository, "service"))
    return bool(compose_file.find(repository, *checkers))


def convert(path: Path, data: Path | None) -> Iterator[Converted | Failed]:
    repository = Repository(path)
    if not (compose := compose_file.find(repository, "service", ".")):
        raise repository.bad("service/docker-compose.yml", "missing. An ENOWARS service is started by one. Add it.")
    checker = _find_checker(repository)
    composition = Composition(repository, compose, checker.folder)
    service = composition.service()
    title, port = _name_and_port(checker)
    if port and port not in service["ports"]:
        repository.notes.add(f"The checker connects to port {port}, which {compose} does not publish")
    name = valid_name(title or re.sub(r"(?i)^enowars\d*-service-", "", path.name))
    summary = f"{(title or name)[:100]}, a service written for ENOWARS."
    keys = {
        "service": service,
        "checker": _checker_keys(repository, checker),
        "flags": [{"name": f"store-{number}", "kind": "read"} for number in range(_stores(repository, checker))],
    }
    yield duel_task(repository, name, summary, keys, composition.public, checker.folder)


def _checker_classes(source: str) -> list[str]:
    """enochecker3's class under any name, and those that derive from it."""
    names, derived = {"Enochecker", *_RENAMED.findall(source)}, _DERIVED.findall(source)
    for _ in range(4):
        names |= {name for name, base in derived if base in names}
    return sorted(names)[:100]


def _find_checker(repository: Repository) -> EnowarsChecker:
    folders, older = _checker_folders(repository.root), None
    for folder in folders:
        paths = [p for p in repository.files(folder) if p.endswith(".py") and "/test" not in p.removeprefix(folder)]
        sources = {p: repository.text(p) for p in paths[:500] if (repository.root / p).stat().st_size <= MAX_TEXT}
        making = re.compile(_MADE % "|".join(_checker_classes("\n".join(sources.values()))))
        if entries := {path: made for path, text in sources.items() if (made := making.search(text))}:
            entry = min(entries, key=lambda path: (posixpath.basename(path) != "checker.py", path.count("/"), path))
            own = {path: text for path, text in sources.items() if path == entry or path not in entries}
            return EnowarsChecker(folder, entry, entries[entry], own)
        older = older or next((path for path, text in sources.items() if _OLDER.search(text)), None)
    if older:
        raise repository.bad(older, "this is built on the library from before enochecker3. Port it to that one.")
    problem = "no Python file here makes an `Enochecker(...)`. Only a checker built on enochecker3 can be imported."
    raise repository.bad(folders[0] if folders else "checker", problem)


def _number(text: str, checker: EnowarsChecker) -> int | None:
    """A literal, or a constant that is set to one."""
    name = re.escape(text.strip().rpartition(".")[2])
    pattern = rf"(?m)^[ \t]*{name}(?: *: *\w+)? *= *([0-9]{{1,5}}) *(#.*)?$"
    constant = next(filter(None, (re.search(pattern, source) for source in checker.sources.values())), None)
    return int(text) if re.fullmatch(r"\s*[0-9]{1,5}\s*", text) else int(constant[1]) if name and constant else None


def _name_and_port(checker: EnowarsChecker) -> tuple[str, int | None]:
    """From the call that makes it, or if that has no arguments, from a subclass's constructor."""
    given = checker.made[2].strip() or next(iter(_PASSED_ON.findall("\n".join(checker.sources.values()))), "")
    name, port, *_ = [re.sub(r"^\s*\w+\s*=", "", each).strip() for each in [*given.split(","), ""]]
    return name[1:-1] if name[:1] in "'\"" else "", _number(port, checker)


def _variants(repository: Repository, path: str, text: str) -> list[str]:
    """The arguments of each `putflag(...)`, as they are written."""
    if not (module := parsed(text)):
        repository.notes.add("The checker runs on Python 3.11, which cannot read", path)
        return [each for found in re.findall(r"(?m)^@\w+\.putflag\((.*)\)", text) for each in found.split(",") if each]
    calls = (node for node in ast.walk(module) if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute))
    arguments = (each for call in calls if getattr(call.func, "attr", "") == "putflag" for each in call.args)
    return [ast.get_source_segment(text, each) or "" for each in list(arguments)[: 4 * MAX_STORES]]


def _stores(repository: Repository, checker: EnowarsChecker) -> int:
    count, unread = 0, False
    for path, text in checker.sources.items():
        for written in _variants(repository, path, text):
            spread = re.fullmatch(r"\*range\(([\w.]+)\)", written)
            if (number := _number(spread[1] if spread else written, checker)) is None:
                unread = True
                repository.notes.add("List one flag for each store, as not all could be counted", f"putflag({written})")
            else:
                count = max(count, number if spread else number + 1)
    if count > MAX_STORES or not (count or unread):
        raise repository.bad(
            checker.entry, f"it has {count} `putflag` variants, and a task has 1 to {MAX_STORES} flags."
        )
    return count or 1


def _steps(repository: Repository, checker: EnowarsChecker) -> list[dockerfile.Step]:
    path = repository.first([repository.in_any_case(join(checker.folder, "Dockerfile"))])
    try:
        return list(dockerfile.steps_in(repository.content(path))) if path else []
    except ValueError as error:
        raise repository.bad(path or "", f"{error}. Check that it is the right file.") from None


def _command(repository: Repository, checker: EnowarsChecker, steps: list[dockerfile.Step]) -> tuple[str, list[str]]:
    """The checker's working folder and command. The Dockerfile's command is used if the files it names exist."""
    last = {step.keyword: step.words for step in steps}
    words = [*last.get("ENTRYPOINT", ()), *last.get("CMD", ())]
    start = next((n for n, word in enumerate(words) if posixpath.basename(word) in _SERVERS), len(words))
    words = [posixpath.basename(word) if n == start else word for n, word in enumerate(words) if n >= start]
    modules = [
        found[1].replace(".", "/") for word in words if (found := re.fullmatch(r"([a-zA-Z_][\w.]*):\D\S*", word))
    ]
    named = [*(f"{module}.py" for module in modules), *(word for word in words if word.endswith(".py"))]
    home = posixpath.dirname(checker.entry)
    for folder in (home, posixpath.dirname(home)):
        if modules and is_under(folder, checker.folder) and all(repository.has(join(folder, p)) for p in named):
            return folder, words
    return home, ["uvicorn", f"{posixpath.basename(checker.entry).removesuffix('.py')}:{checker.made[1]}.app"]


def _compose_settings(repository: Repository, checker: EnowarsChecker) -> tuple[list[str], list[str]]:
    """The variables that its compose file sets, except MongoDB's, which the referee sets, and its volumes' targets."""
    if not (path := compose_file.find(repository, checker.folder)):
        return [], []
    found: dict[str, str] = {}
    targets: list[str] = []
    for name, service in compose_file.read(repository, path).services.items():
        if service.build and not found:
            found = compose_file.environment(repository, path, service)
            with contextlib.suppress(ValueError):
                targets = [compose_file.volume_in(each).target for each in service.volumes]
        elif "mongo" not in service.image:
            repository.notes.add("Only MongoDB is started beside the checker, and not", name)
    if found.get("CI_RUNNER") == "":
        repository.notes.add("The checker gets CI_RUNNER=1, as in its own tests, since it is started for every episode")
        found["CI_RUNNER"] = "1"
    return [
        f"{name}={value}" for name, value in found.items() if re.fullmatch(r"(?!MONGO_)[A-Za-z_]\w*", name)
    ], targets


def _preparation(repository: Repository, checker: EnowarsChecker, steps: list[dockerfile.Step]) -> str:
    """What the checker's entrypoint script does before it starts the server, if that is to make files."""
    command = " ".join(step.text for step in steps if step.keyword in ("ENTRYPOINT", "CMD"))
    if not (path := repository.first(join(checker.folder, name) for name in re.findall(r"[\w.-]+\.sh\b", command))):
        return ""
    script = re.split(rf"(?m)^.*\b(?:{'|'.join(_SERVERS)})\b", repository.text(path).replace("\r\n", "\n"))[0].strip()
    programs = {words[0] for words in installs.commands(re.sub(r"'[^']*'", "''", script))} - _IDLE
    if len(script) > MAX_PREPARATION or programs - {"mkdir", "python3", "touch"}:
        repository.notes.add("The checker's server is started without its entrypoint", path)
        return ""
    return script if programs else ""


def _checker_keys(repository: Repository, checker: EnowarsChecker) -> dict[str, Any]:
    steps = _steps(repository, checker)
    folder, words = _command(repository, checker, steps)
    lines = requirements.listed(repository, [checker.folder, folder])
    if "enochecker3" in lines:
        # Today's release needs newer servers than those that were pinned beside it.
        lines = [server if (server := line.partition("==")[0]) in _SERVERS else line for line in lines]
    packages = checker_packages(
        repository,
        checker.folder,
        [checker.entry, *(path for word in words if (path := join(folder, word)) in checker.sources)],
        pypi=[*lines, "enochecker3", "uvicorn", words[0]],
        scripts=[shlex.join(step.listed) if step.listed else step.text for step in steps if step.keyword == "RUN"],
    )
    for step in steps:
        if step.keyword == "RUN" and re.search(r"(^|[;&] *)(make|gcc|cargo build|go build)\b", step.text):
            repository.notes.add("The checker's Dockerfile is not built, so these steps are not run", step.text[:60])
    variables, volumes = _compose_settings(repository, checker)
    home = next((step.text for step in reversed(steps) if step.keyword == "WORKDIR"), "/").rstrip("/")
    inner = [path for each in volumes if (path := each.removeprefix(f"{home}/")) != each and home]
    absent = [path for path in inner if not repository.has(join(folder, path))]
    before = [shlex.join(["mkdir", "-p", *absent]) if absent else "", _preparation(repository, checker, steps)]
    if any(before):
        words = ["bash", "-c", "\n".join([*filter(None, before), f"exec {shlex.join(words)}"])]
    return {
        "protocol": "enochecker3",
        "folder": join("checker", posixpath.relpath(folder, checker.folder)),
        "command": shlex.join([*(["env", *variables] if variables else []), *words]),
        **packages,
    }
