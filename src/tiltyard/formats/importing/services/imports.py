"""The modules and programs that a Python program needs from outside its own folder, found without running it."""

import ast
import posixpath
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from tiltyard.formats.importing.services.repository import MAX_TEXT, Repository

MAX_MODULES = 2000
# A host's Python is 3.11, and later ones have dropped these.
_STANDARD = sys.stdlib_module_names | {
    *("aifc", "asynchat", "asyncore", "audioop", "cgi", "cgitb", "chunk", "crypt", "distutils", "imghdr", "imp"),
    *("nntplib", "pipes", "smtpd", "sndhdr", "sunau", "telnetlib", "uu", "xdrlib", "__main__"),
}
_RUNNERS = {"run", "Popen", "call", "check_call", "check_output", "system", "process", "create_subprocess_exec"}


@dataclass
class Imports:
    """`modules` have their whole dotted names."""

    modules: set[str] = field(default_factory=set)
    programs: set[str] = field(default_factory=set)


def parsed(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text, feature_version=(3, 11))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def imports_of(repository: Repository, folder: str, entries: Iterable[str]) -> Imports:
    """Follows imports from `entries`. A program may change its search path, so any module in `folder` is its own."""
    own = _own_modules(repository, folder)
    found, pending = Imports(), list(dict.fromkeys(entries))
    seen = set(pending)
    while pending:
        text = repository.text(path := pending.pop())
        # A file in newer Python is still read for its imports.
        tree = parsed(text) or parsed("\n".join(re.findall(r"(?m)^(?:from [\w.]+ )?import [\w., *]+$", text)))
        for node, optional in _walk(tree or ast.Module([], [])):
            found.programs.update(_program(node))
            for name in _imported(node, path):
                parts = name.split(".")
                files = {each for n in range(len(parts)) for each in own.get(".".join(parts[: n + 1]), ())}
                pending += sorted(files - seen)
                seen |= files
                relative = isinstance(node, ast.ImportFrom) and node.level
                if not (optional or relative or parts[0] in own or parts[0] in _STANDARD):
                    found.modules.add(name)
    return found


def _own_modules(repository: Repository, folder: str) -> dict[str, list[str]]:
    """Each name under which a module or package in the folder could be imported, with its files."""
    own: dict[str, list[str]] = {}
    paths = [path for path in repository.files(folder) if path.endswith(".py")]
    for path in paths[:MAX_MODULES]:
        parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
        readable = (repository.root / path).stat().st_size <= MAX_TEXT
        for start in range(len(parts)):
            own.setdefault(parts[start], [])
            own.setdefault(".".join(parts[start:]), []).extend([path] * readable)
    return own


def _walk(tree: ast.AST) -> Iterator[tuple[ast.AST, bool]]:
    """Each node, and whether the program can do without what it imports."""
    pending = [(tree, False)]
    while pending:
        node, optional = pending.pop()
        yield node, optional
        ids = set(map(id, _spared(node)))
        pending += [(child, optional or id(child) in ids) for child in ast.iter_child_nodes(node)]


def _spared(node: ast.AST) -> list[ast.stmt]:
    if isinstance(node, ast.Try) and any(map(_catches_import, node.handlers)):
        return node.body
    if isinstance(node, ast.If) and _last_name(node.test) == "TYPE_CHECKING":
        return node.body
    return []


def _last_name(node: ast.AST | None) -> str:
    return str(getattr(node, "attr", getattr(node, "id", "")))


def _catches_import(handler: ast.ExceptHandler) -> bool:
    kinds = getattr(handler.type, "elts", [handler.type])
    return any(_last_name(kind) in ("ImportError", "ModuleNotFoundError") for kind in kinds)


def _imported(node: ast.AST, path: str) -> list[str]:
    if isinstance(node, ast.Import):
        return [each.name for each in node.names]
    if not isinstance(node, ast.ImportFrom):
        return []
    above = posixpath.dirname(path).split("/")[: 1 - node.level or None] if node.level else []
    return [".".join(filter(None, [*above, node.module, each.name])) for each in node.names]


def _program(node: ast.AST) -> list[str]:
    """The first word of a command that a call starts, if it is written out."""
    if not isinstance(node, ast.Call) or _last_name(node.func) not in _RUNNERS:
        return []
    first: ast.AST | None = next(iter(node.args), None)
    first = next(iter(getattr(first, "elts", None) or getattr(first, "values", None) or [first]))
    words = first.value.split() if isinstance(first, ast.Constant) and isinstance(first.value, str) else []
    return [posixpath.basename(word) for word in words[:1]]
