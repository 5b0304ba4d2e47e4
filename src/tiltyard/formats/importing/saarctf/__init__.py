"""A saarCTF service, or a year's repository with a folder for each: `service/`, its scripts, and `checkers/`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tiltyard.core.errors import BadInput
from tiltyard.core.task import File
from tiltyard.formats.importing import Converted, Failed
from tiltyard.formats.importing.saarctf.checker import CHECKERS, SaarctfConfig, read_config, task_keys
from tiltyard.formats.importing.saarctf.source import COMPILERS, sorted_source
from tiltyard.formats.importing.services import compose_file, installs
from tiltyard.formats.importing.services.machine import ContestMachine
from tiltyard.formats.importing.services.public_files import duel_task
from tiltyard.formats.importing.services.repository import Repository
from tiltyard.formats.importing.writing import valid_name

SCRIPTS = ("build.sh", "install.sh")
MAX_PORTS = 16
_ACCOUNT = re.compile(r"\w[\w-]{0,31}", re.ASCII)
_NOT_SUPPLIED = {
    "cronjob-add": "Cron jobs are not run. Each round removes the service's data instead",
    "cronjob-add-root": "Cron jobs are not run. Each round removes the service's data instead",
    "make-append-only": "No folder is append-only, so an intruder can remove flags",
}


def _is_service(path: Path) -> bool:
    repository = Repository(path)
    return repository.has_folder(CHECKERS) and any(map(repository.has, (*SCRIPTS, "servicename", "gamelib")))


def _services(path: Path) -> list[Path]:
    if not path.is_dir() or _is_service(path):
        return [path] if path.is_dir() else []
    return [each for each in sorted(path.iterdir()) if each.is_dir() and not each.is_symlink() and _is_service(each)]


def recognises(path: Path) -> bool:
    return bool(_services(path))


def convert(path: Path, data: Path | None) -> Iterator[Converted | Failed]:
    for folder in _services(path):
        try:
            yield _task(Repository(folder))
        except BadInput as error:
            if folder == path:
                raise
            yield Failed(folder, str(error))


def _task(repository: Repository) -> Converted:
    if not repository.first(["install.sh"]):
        raise repository.bad("install.sh", "missing. A saarCTF service is installed by it. Add it.")
    config, account = read_config(repository), _account(repository)
    scripts = [script for script in SCRIPTS if repository.first([script])]
    machine = _machine(repository, account, scripts)
    keys = {"service": machine.service(_ports(repository, config)), **task_keys(repository, config)}
    public, private = sorted_source(repository, scripts)
    public["servicename"] = File(f"{account}\n".encode())
    public |= machine.files(repository, public, scripts)
    library = [path for path in repository.files("gamelib") if path.endswith(".py") and "/ci/" not in path]
    private |= {path: repository.take(path) for path in (*library, *repository.files("exploits"))}
    if not library:
        repository.notes.add("gamelib/ is empty, so the checker gets Tiltyard's own, which has its usual names")
    name = valid_name(account if repository.has("servicename") else repository.root.name)
    summary = f"{(config.name or account)[:100]}, a service written for saarCTF."
    task = duel_task(repository, name, summary, keys, public, CHECKERS)
    return replace(task, files={**task.files, **{f"private/{path}": file for path, file in private.items()}})


def _account(repository: Repository) -> str:
    if repository.first(["servicename"]):
        if not _ACCOUNT.fullmatch(name := repository.text("servicename").strip()):
            raise repository.bad("servicename", "it must hold a user's name, of letters, digits, - and _. Correct it.")
        return name
    recipe = repository.text("Dockerfile") if repository.first(["Dockerfile"]) else ""
    found = re.search(rf"(?m)^ENV +SERVICENAME[= ]\"?({_ACCOUNT.pattern})\"?\s*$", recipe, re.ASCII)
    return found[1] if found else valid_name(repository.root.name, longest=32)


def _ports(repository: Repository, config: SaarctfConfig) -> list[int]:
    named = [port.strip().lower().rpartition(":")[::2] for port in config.ports]
    where = f"{CHECKERS}/config.toml"
    if not named and (path := compose_file.find(repository, ".")):
        where, services = path, compose_file.read(repository, path).services.values()
        entries = [entry for each in services for entry in each.ports]
        try:
            named = [(port.protocol, str(port.inner)) for entry in entries for port in compose_file.ports_in(entry)]
        except ValueError as error:
            raise repository.bad(path, f"{error}.") from None
    tcp = list(dict.fromkeys(port for protocol, port in named if protocol in ("tcp", "")))
    for protocol, port in named:
        if port not in tcp[:MAX_PORTS] or protocol not in ("tcp", ""):
            repository.notes.add(f"Only TCP is published, on up to {MAX_PORTS} ports, and not", f"{protocol}:{port}")
    if not tcp:
        problem = "no TCP port of the service is named here or in a compose file."
        raise repository.bad(f"{CHECKERS}/config.toml", f'{problem} Add one, as in `ports = ["tcp:8080"]`.')
    if odd := next((port for port in tcp if not re.fullmatch(r"[1-9][0-9]{0,4}", port) or int(port) >> 16), None):
        raise repository.bad(where, f'"{odd[:100]}" is not a port. Correct it.')
    return [int(port) for port in tcp[:MAX_PORTS]]


def _machine(repository: Repository, account: str, scripts: list[str]) -> ContestMachine:
    text = "\n".join(map(repository.text, scripts))
    commands = list(installs.commands(text))
    for program, *words in commands:
        if program in _NOT_SUPPLIED:
            repository.notes.add(_NOT_SUPPLIED[program])
        if program == "cd" and words[:1] == [CHECKERS]:
            repository.notes.add("Its installation uses checkers/, which stays private, so it cannot be built as it is")
    if repository.first(["Dockerfile"]) and re.search(r"(?m)ci-base(:bullseye)?(\s|$)", repository.text("Dockerfile")):
        repository.notes.add("It was written for an older Debian, and gets the packages of Debian 12")
    return ContestMachine(
        account,
        f"useradd --badname -m {account} && chmod 750 /home/{account}",
        _tools([words[0] for words in commands], text),
        {"SERVICENAME": account, "INSTALL_DIR": f"/home/{account}"},
    )


def _tools(programs: list[str], text: str) -> list[str]:
    """What the contest's machines had installed, as far as the scripts may use it."""
    pip = bool(re.search(r"\b(pip3?|venv|virtualenv)\b", text))
    compiles = pip or any(COMPILERS.fullmatch(each) and not each.startswith("python") for each in programs)
    return [
        *("sudo", "wget"),
        *["build-essential"] * compiles,
        *["python3-dev", "python3-pip", "python3-venv", "python3-virtualenv"] * pip,
        *["npm"] * ("npm" in programs and "nodejs" not in text),
    ]
