"""Reads values out of a challenge's Python files, without running them."""

import ast
import warnings
from collections.abc import Iterator
from functools import cache

from tiltyard.formats.importing.services.repository import Repository

MAX_STEPS, MAX_TEXT = 2000, 100_000


def parsed(source: bytes) -> ast.Module:
    """Raises ValueError if it is not Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(str(error)) from None


def assigned(body: list[ast.stmt], name: str) -> ast.expr | None:
    """The last value that these statements give the name."""
    for statement in reversed(body):
        match statement:
            case ast.Assign(targets) if name in map(ast.unparse, targets):
                return statement.value
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if name in map(ast.unparse, targets):
                return dict(zip(map(ast.unparse, targets), values, strict=False)).get(name)
            case ast.AnnAssign(ast.Name(found)) if found == name:
                return statement.value
    return None


class Literals:
    """Follows constants through the package's modules. What is worked out in any other way is None."""

    def __init__(self, package: Repository) -> None:
        self._package, self._steps = package, 0
        self.module = cache(self._module)

    def _module(self, path: str) -> ast.Module:
        try:
            return parsed(self._package.content(path) if self._package.first([path]) else b"")
        except ValueError as error:
            raise self._package.bad(path, f"it cannot be read as Python ({error}). Correct it.") from None

    def nodes(self, path: str) -> Iterator[ast.AST]:
        return ast.walk(self.module(path))

    def value(self, path: str, node: ast.expr | None) -> object:
        self._steps = 0
        try:
            return self._value(path, node)
        except (RecursionError, TypeError, ValueError):
            return None

    def _value(self, path: str, node: ast.expr | None) -> object:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise ValueError
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name) | ast.Attribute(ast.Name("self" | "cls"), name):
                return self._named(path, name)
            case ast.Dict(keys, values):
                return {self._value(path, key): self._value(path, each) for key, each in zip(keys, values, strict=True)}
            case ast.Call(ast.Name("dict"), [], keywords):
                return {each.arg: self._value(path, each.value) for each in keywords}
            case ast.JoinedStr(parts):
                return self._joined(
                    path, [each.value if isinstance(each, ast.FormattedValue) else each for each in parts]
                )
            case ast.BinOp(left, ast.Add(), right) if isinstance(self._value(path, left), str):
                return self._joined(path, [left, right])
        raise ValueError

    def _joined(self, path: str, parts: list[ast.expr]) -> str:
        text = ""
        for part in parts:
            if len(text := text + str(self._value(path, part))) > MAX_TEXT:
                raise ValueError
        return text

    def _named(self, path: str, name: str) -> object:
        top = self.module(path).body
        for body in (top, *(each.body for each in top if isinstance(each, ast.ClassDef))):
            if node := assigned(body, name):
                return self._value(path, node)
        for statement in top:
            if isinstance(statement, ast.ImportFrom) and statement.level == 1 and statement.module:
                for alias in statement.names:
                    if name == (alias.asname or alias.name):
                        return self._named(f"{statement.module.replace('.', '/')}.py", alias.name)
        raise ValueError
