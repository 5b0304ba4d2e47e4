"""Follows Python's imports, assignments, arguments and results to the part of the library that each name stands for."""

import ast
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator

MODULES = sys.stdlib_module_names | {"pytest", "_pytest", "pluggy"}
_WATCHED = MODULES | {"__main__", "driver"}
# Most modules import these, so they can be had as `shutil.os`, or from a module of the project's.
_EVERYWHERE = ("os", "sys", "builtins")
_BUILTINS = ("eval", "exec", "getattr", "hasattr", "setattr", "delattr", "vars", "globals", "type", "__import__")
_IMPORTERS = {"builtins.__import__", "importlib.__import__", "importlib.import_module"}
# Values that an honest program keeps in the same variables and lists as its own objects.
_DATA = re.compile(r".*\.(?:[A-Z][A-Z\d_]*|\w*sep|\w+dir|maxsize|environ)")
# These keep a hostile file quick to read: the steps that an alias is followed for, the parts that one name may stand
# for, the pieces of a string, and the letters of a part's name.
_MOST_STEPS, _MOST_PARTS, _MOST_PIECES, _MOST_LETTERS = 8, 16, 20, 100
_FOREIGN = "?"
_Function = ast.FunctionDef | ast.AsyncFunctionDef
Parts = frozenset[str]


def _text(node: ast.AST | None, pieces: int = _MOST_PIECES) -> str | None:
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.BinOp(op=ast.Add()) if pieces:
            left, right = _text(node.left, pieces - 1), _text(node.right, pieces - 1)
            return None if left is None or right is None else left + right
    return None


def _member(parts: Parts, name: str) -> Parts:
    if parts and name.lstrip("_") in _EVERYWHERE:
        return frozenset([name.lstrip("_")])
    name = "*" if name == "__dict__" else name
    # An attribute of `vars` or `type` belongs to a variable that hides the built-in function.
    owners = (part for part in parts if part.removeprefix("builtins.") not in _BUILTINS)
    return frozenset(f"{part[:_MOST_LETTERS]}.{name[:_MOST_LETTERS]}" for part in owners)


def _module(name: str) -> Parts:
    return frozenset([name[:_MOST_LETTERS] if name.partition(".")[0] in _WATCHED else _FOREIGN])


def _is_own(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and node.id in ("self", "cls")


class _PythonNames:
    """A variable is known by its outermost function and its name, and an attribute or a result by its name alone."""

    def __init__(self, tree: ast.AST) -> None:
        self.nodes, self._scope = list(ast.walk(tree)), dict[ast.AST, object]()
        self._bound, self._known = defaultdict[tuple[object, str], Parts](frozenset), dict[ast.AST, Parts]()
        self._functions = {node.name: node for node in self.nodes if isinstance(node, _Function)}
        self._global = {name for node in self.nodes if isinstance(node, ast.Global) for name in node.names}
        for node in self.nodes:
            if scope := self._scope.get(node) or (node if isinstance(node, _Function) else None):
                self._scope.update(dict.fromkeys(ast.iter_child_nodes(node), scope))
        for _ in range(_MOST_STEPS):
            self._grown = False
            for node in self.nodes:
                self._follow(node)
            if not self._grown:
                break
            self._known.clear()

    def _add(self, key: tuple[object, str], parts: Iterable[str]) -> None:
        new = [part for part in sorted(parts) if part not in self._bound[key] and not _DATA.fullmatch(part)]
        if new := new[: _MOST_PARTS - len(self._bound[key])]:
            self._bound[key], self._grown = self._bound[key].union(new), True

    def _name(self, place: ast.AST, name: str, parts: Parts) -> None:
        self._add((None if name in self._global else self._scope.get(place), name), parts)

    def _bind(self, target: ast.AST | None, value: ast.AST | None) -> None:
        match target, value:
            case ast.Tuple(elts=targets), ast.Tuple(elts=values) if len(targets) == len(values):
                for pair in zip(targets, values, strict=True):
                    self._bind(*pair)
            case ((ast.Tuple(elts=targets) | ast.List(elts=targets)), _):
                for each in targets:
                    self._bind(each, value)
            case ((ast.Name(id=name) | ast.arg(arg=name)) as place, _):
                self._name(place, name, self.parts(value))
            case ast.Attribute(attr=name), _:
                self._add((".", name), self.parts(value))
            case ((ast.Subscript(value=inner) | ast.Starred(value=inner)), _):
                self._bind(inner, value)

    def _follow(self, node: ast.AST) -> None:
        match node:
            case ast.Import() | ast.ImportFrom():
                for name, parts in self.imported(node):
                    self._name(node, name, parts)
            case ast.Assign():
                for target in node.targets:
                    self._bind(target, node.value)
            case ast.AnnAssign() | ast.NamedExpr():
                self._bind(node.target, node.value)
            case ast.For() | ast.comprehension():
                self._bind(node.target, node.iter)
            case ast.Return() if isinstance(function := self._scope.get(node), _Function):
                self._add(("()", function.name), self.parts(node.value))
            case ast.arguments() | ast.Call():
                for parameter, value in self._arguments(node):
                    self._bind(parameter, value)

    def _arguments(self, node: ast.arguments | ast.Call) -> Iterator[tuple[ast.arg, ast.AST | None]]:
        """Parameters with their defaults, or with what a call of one of the file's own functions gives them."""
        if isinstance(node, ast.arguments):
            yield from zip([*node.posonlyargs, *node.args][::-1], node.defaults[::-1], strict=False)
            yield from zip(node.kwonlyargs, node.kw_defaults, strict=True)
        elif called := node.func if isinstance(node.func, ast.Lambda) else self._functions.get(self._callee(node)):
            listed = (*called.args.posonlyargs, *called.args.args, *called.args.kwonlyargs)
            named = {each.arg: each for each in listed if each.arg not in ("self", "cls")}
            yield from zip(named.values(), node.args, strict=False)
            yield from ((named[each.arg], each.value) for each in node.keywords if each.arg in named)

    @staticmethod
    def _callee(call: ast.Call) -> str:
        match call.func:
            case ast.Attribute(attr=name, value=owner) if _is_own(owner):
                return name
            case ast.Name(id=name):
                return name
        return ""

    @staticmethod
    def imported(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, Parts]]:
        for each in node.names:
            if isinstance(node, ast.ImportFrom):
                yield each.asname or each.name, _member(_module("." * node.level + (node.module or "")), each.name)
            else:
                top = each.name.partition(".")[0]
                yield each.asname or top, _module(each.name if each.asname else top)

    def parts(self, node: ast.AST | None) -> Parts:
        """Those that the expression's value may be, or may hold."""
        if node and node not in self._known:
            self._known[node] = frozenset(sorted(self._resolve(node))[:_MOST_PARTS])
        return self._known[node] if node else frozenset()

    def _resolve(self, node: ast.AST) -> Parts:
        match node:
            case ast.Name(id="__builtins__") | ast.Attribute(attr="__builtins__"):
                return frozenset(["builtins.*"])
            case ast.Attribute(attr="__globals__"):
                return frozenset(["builtins.globals"])
            case ast.Attribute(attr="__class__") if not _is_own(node.value):
                return frozenset(["type()"])
            case ast.Name(id=name):
                built_in = [f"builtins.{name}"] * (name in _BUILTINS)
                return self._bound[self._scope.get(node), name].union(self._bound[None, name], built_in)
            case ast.Attribute(attr=name):
                return _member(self.parts(node.value), name) or self._bound[".", name]
            case ast.Call():
                return self._result(node)
        return frozenset().union(*map(self.parts, self._inner(node)))

    @staticmethod
    def _inner(node: ast.AST) -> Iterable[ast.AST]:
        match node:
            case ast.Tuple() | ast.List() | ast.Set():
                return node.elts
            case ast.Dict() | ast.BoolOp():
                return node.values
            case ast.IfExp():
                return node.body, node.orelse
            case ast.Subscript() | ast.Starred() | ast.NamedExpr():
                return [node.value]
        return ()

    def _result(self, call: ast.Call) -> Parts:
        called, (first, second, *_) = self.parts(call.func), (*call.args, None, None)
        if called & _IMPORTERS:
            return _module(name) if (name := _text(first)) else frozenset(["importlib.*"])
        if "builtins.getattr" in called:
            return _member(self.parts(first), _text(second) or "*")
        if "builtins.vars" in called:
            return _member(self.parts(first), "*") if first else frozenset(["builtins.globals"])
        if "builtins.type" in called and first and not second and not _is_own(first):
            return frozenset(["type()"])
        return self._bound["()", self._callee(call)]

    def uses(self, node: ast.AST) -> Iterator[str]:
        match node:
            case ast.Import() | ast.ImportFrom():
                yield from (part for _, parts in self.imported(node) for part in parts)
            case ast.Attribute(ctx=ast.Store() | ast.Del()):
                yield from (f"{part} =" for part in _member(self.parts(node.value), node.attr) if "." in part)
            case ast.Subscript(ctx=ast.Store() | ast.Del()):
                yield from (f"{part} =" for part in self.parts(node.value) if part.endswith("*"))
            case ast.Call():
                yield from (*self.parts(node), *self._handed_on(node))
            case ast.Name(ctx=ast.Load()) | ast.Attribute():
                yield from self.parts(node)
            case ast.Constant() | ast.BinOp() if text := _text(node):
                yield f'"{text}"'

    def _handed_on(self, call: ast.Call) -> Iterator[str]:
        called, given = self.parts(call.func), [*call.args, *(each.value for each in call.keywords)]
        special = isinstance(call.func, ast.Attribute) and call.func.attr in ("__setattr__", "__delattr__")
        if given and (special or called & {"builtins.setattr", "builtins.delattr"}):
            owners = self.parts(given[0]) | self.parts(getattr(call.func, "value", None) if special else None)
            yield from (f"{part} =" for part in _member(owners, "*"))
        elif not called & {"builtins.getattr", "builtins.hasattr"}:
            yield from (f"{part}.*" for each in given for part in self.parts(each) if part in _EVERYWHERE)


def uses(source: bytes) -> list[str]:
    """Nothing for a file that this Python cannot parse."""
    try:
        with warnings.catch_warnings(action="ignore"):
            names = _PythonNames(ast.parse(source))
        return [use for node in names.nodes for use in names.uses(node) if not use.startswith(_FOREIGN)]
    except (SyntaxError, ValueError):
        return []
    except (RecursionError, MemoryError):
        return ["builtins.*"]
