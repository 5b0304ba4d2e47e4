"""What a saarCTF checker's files say of it: its class, its flag stores and its packages."""

import ast
import posixpath
import re
import tomllib
from typing import Any

from pydantic import Field

from tiltyard.core.validation import validate
from tiltyard.formats.importing.services import requirements
from tiltyard.formats.importing.services.checker_packages import checker_packages
from tiltyard.formats.importing.services.compose_file import Lenient
from tiltyard.formats.importing.services.imports import parsed
from tiltyard.formats.importing.services.repository import MAX_TEXT, Repository, join

CHECKERS = "checkers"
MAX_STORES = 16
# The contest's own tests give 30 s to each of a checker's three steps, and a probe takes them all.
TIMEOUT = 90
_INTERFACE = re.compile(r"(?m)^class +(\w+) *\((?:\w+\.)*(?:Selenium)?ServiceInterface\b")


class SaarctfConfig(Lenient):
    name: str = ""
    interface_file: str = ""
    interface_class: str = ""
    ports: list[str] = []
    num_payloads: int | None = Field(default=None, ge=0, le=MAX_STORES)


def read_config(repository: Repository) -> SaarctfConfig:
    """Older services have only `config`, which says FILE:CLASS, and the published years have neither."""
    if path := repository.first([f"{CHECKERS}/config.toml"]):
        try:
            table = tomllib.loads(repository.text(path))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise repository.bad(path, f"it cannot be read ({error}). Correct it.") from None
        where = str(repository.root / path)
        return validate(SaarctfConfig, table, lambda _: where)
    path = repository.first([f"{CHECKERS}/config"])
    file, _, interface = (repository.text(path).strip() if path else "").partition(":")
    return SaarctfConfig(interface_file=file, interface_class=interface)


def task_keys(repository: Repository, config: SaarctfConfig) -> dict[str, Any]:
    """The task's `checker` and `flags`."""
    paths = [path for path in repository.files(CHECKERS) if path.endswith(".py")][:500]
    sources = {path: repository.text(path) for path in paths if (repository.root / path).stat().st_size <= MAX_TEXT}
    entry, interface = _interface(repository, config, sources)
    payloads = _payloads(repository, config, sources[entry])
    listed = repository.first(["checker-requirements.txt", f"{CHECKERS}/requirements.txt"])
    # gamelib needs these, the second only for this function.
    for_gamelib = ["requests", *["pwntools"] * any("remote_connection" in text for text in sources.values())]
    packages = checker_packages(
        repository,
        CHECKERS,
        [entry],
        pypi=[*(requirements.in_file(repository, listed) if listed else ()), *for_gamelib],
        scripts=[repository.text(path) for path in ["dependencies.sh"] if repository.first([path])],
        supplied=["gamelib", "saarctf_commons"],
    )
    checker = {
        "protocol": "saarctf",
        "folder": "checker",
        "command": f"{posixpath.relpath(entry, CHECKERS)}:{interface}",
        "payloads": None if payloads == list(range(len(payloads))) else payloads,
        "timeout": TIMEOUT,
    }
    return {
        "checker": checker | packages,
        "flags": [{"name": f"store-{n}", "kind": "read"} for n in range(len(payloads))],
    }


def _interface(repository: Repository, config: SaarctfConfig, sources: dict[str, str]) -> tuple[str, str]:
    if config.interface_file:
        entry, interface = join(CHECKERS, config.interface_file), config.interface_class
        if entry not in sources or not interface.isidentifier():
            problem = f"its config names {config.interface_file[:100]}:{interface[:100]}, which is not a class here."
            raise repository.bad(CHECKERS, f"{problem} Correct it.")
        return entry, interface
    found = [(path, name) for path, text in sources.items() for name in _INTERFACE.findall(text)]
    if len(found) != 1:
        problem = f"{len(found)} classes here derive from ServiceInterface."
        raise repository.bad(CHECKERS, f"{problem} Name the checker's in {CHECKERS}/config, as FILE:CLASS.")
    return found[0]


def _payloads(repository: Repository, config: SaarctfConfig, text: str) -> list[int]:
    """A checker tells its stores apart by the third argument of `get_flag`."""
    nodes = list(ast.walk(parsed(text) or ast.Module([], [])))
    assigned: dict[str, list[ast.expr]] = {}
    for node in nodes:
        if isinstance(node, ast.Assign):
            target = node.targets[0]
            assigned.setdefault(getattr(target, "id", getattr(target, "attr", "")), []).append(node.value)
    found: set[int] = set()
    unread = False
    for call in nodes:
        if isinstance(call, ast.Call) and getattr(call.func, "attr", "") == "get_flag":
            given = [*call.args[2:3], *(each.value for each in call.keywords if each.arg == "payload")]
            values = _values(given[0], assigned) if given else {0}
            found, unread = found | values, unread or not values
    if config.num_payloads and (unread or not found):
        return list(range(config.num_payloads))
    if unread or not found:
        sentence = "Not every payload of `get_flag` could be read. List each in `checker.payloads`, with a flag for it"
        repository.notes.add(sentence)
    return sorted(found)[:MAX_STORES] or [0]


def _values(node: ast.expr, assigned: dict[str, list[ast.expr]], depth: int = 0) -> set[int]:
    """The numbers that an expression may stand for. Empty if they cannot be told."""
    choices: list[ast.expr] = []
    match node:
        case ast.Constant(value=int(number)) if 0 <= number < 1 << 16:
            return {int(number)}
        case ast.BinOp(op=ast.Mod(), right=ast.Constant(value=int(count))) if count <= MAX_STORES:
            return set(range(count))
        case ast.IfExp():
            choices = [node.body, node.orelse]
        case ast.Name(id=name) | ast.Attribute(attr=name):
            choices = assigned.get(name, [])[:4]
    each = [_values(choice, assigned, depth + 1) for choice in choices] if depth < 4 else []
    return set().union(*each) if all(each) else set()
