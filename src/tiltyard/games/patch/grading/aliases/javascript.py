"""Follows JavaScript's `require`, imports and assignments to the part of the library that each name stands for.

It reads tokens, and knows no scopes.
"""

import re
from collections.abc import Iterator

from tiltyard.core.values import as_text

_GLOBALS = (
    *("process", "require", "module", "globalThis", "global", "console", "eval", "setImmediate", "Buffer", "JSON"),
    *("Object", "Function", "Array", "String", "Number", "Boolean", "RegExp", "Reflect", "Symbol", "Promise", "Map"),
    *("Set", "URL", "URLSearchParams"),
)
_MODULES = ("fs", "path", "process", "console", "util", "assert", "module", "vm", "inspector", "child_process", "os")
# Whoever is handed one of these can reach the driver.
_POWERFUL = ("process", "require", "fs")
_NAME = r"[A-Za-z_$][\w$]*+"
# Such as `a.b` or `load("fs").c`. The bounds keep a hostile file quick to read.
_CHAIN = rf'(?<![\w$."]){_NAME}(?:\.{_NAME}| \( "[^" ]*" \)){{0,20}}+'
_ALIAS = re.compile(rf"(?<![\w$.])({_NAME}|\{{ [^{{}}]{{0,2000}}+\}}) = (?=({_CHAIN})(?! [(\[]))")
_IMPORT = re.compile(rf'\bimport (?:\* as )?({_NAME}|\{{ [^{{}}]{{0,2000}}+\}}) from ("[^" ]*")')
_ASSIGNED = re.compile(r"( \[ [^\]]{0,200}+\])* (?:\|\||&&|\?\?|\+)?= ")
_CHANGERS = (
    *(f"Object.{name}" for name in ("assign", "defineProperty", "defineProperties", "setPrototypeOf")),
    *(f"Object.{name}" for name in ("freeze", "seal", "preventExtensions")),
    *(f"Reflect.{name}" for name in ("set", "defineProperty", "deleteProperty", "setPrototypeOf")),
)
_MOST_STEPS, _MOST_LETTERS = 8, 200


def _tokens(source: str) -> Iterator[str]:
    """Every string is in double quotes, and holds only what a name or a path could."""
    from pygments.lexers.javascript import JavascriptLexer
    from pygments.token import Comment, String

    template = ""
    # The last line closes any comment or string. Many that stay open would take quadratic time.
    for kind, text in JavascriptLexer().get_tokens(f"{source}\n//*/\"'"):
        if kind is String.Backtick:
            template += text
            continue
        if template:
            yield _string(template)
            template = ""
        if kind in String:
            yield _string(text) if kind in (String.Single, String.Double) else "0"
        elif kind not in Comment and text.strip():
            yield text.strip()


def _string(literal: str) -> str:
    return '"' + re.sub(r"[^\w$:/.-]", "~", literal.strip("'\"`")) + '"'


def _plain(source: bytes) -> str:
    """The tokens, with a space between them, and with one spelling for each way to name a member or a module."""
    letters = r"\\(?:x|u00)([4-7][\dA-Fa-f])"
    text = re.sub(letters, lambda found: re.sub(r"\W", "_", chr(int(found[1], 16))), as_text(source))
    code = " ".join(_tokens(text)).replace('" + "', "").replace(" ? . [", " [").replace(" ? . ", " . ")
    code = re.sub(rf'(?<=[\w$)\]]) \[ "({_NAME})" \]', r".\1", code).replace(" . ", ".")
    code = _IMPORT.sub(lambda found: f"const {found[1].replace(' as ', ' : ')} = require ( {found[2]} )", code)
    return f" {code} ".replace(" import ( ", " require ( ")


def _part(chain: str, names: dict[str, str]) -> str | None:
    first, *steps = re.findall(r'[\w$:]+|"[^" ]*"', chain)
    part = names.get(first)
    for step in steps:
        if step.startswith('"'):
            module = step.strip('"').removeprefix("node:")
            if part not in ("require", "process.getBuiltinModule"):
                return f"{part}()" if part else None
            part = module if module in _MODULES else None
        elif part in ("global", "globalThis") or (part, step) == ("module", "require"):
            part = step if step in _GLOBALS else None
        else:
            part = part and f"{part}.{step}"[:_MOST_LETTERS]
    return part


def _names(code: str) -> dict[str, str]:
    chains: list[tuple[str, str]] = []
    for target, chain in _ALIAS.findall(code):
        members = re.findall(rf"[{{,] ({_NAME})(?: : ({_NAME}))?", target)
        chains += [(alias or name, f"{chain}.{name}") for name, alias in members] or [(target, chain)]
    names = {name: name for name in _GLOBALS}
    for _ in range(_MOST_STEPS):
        names = {name: part for name, chain in chains if (part := _part(chain, names))} | names
    return names


def _use(part: str, before: str, after: str, changing: bool) -> str:
    """`before` and `after` are the code around it. `changing` is for the first argument of one of the _CHANGERS."""
    declared = before.endswith((" var ", " let ", " const ", " function "))
    if assigned := _ASSIGNED.match(after):
        return "" if declared and not assigned[1] else f"{part}{'.*' * bool(assigned[1])} ="
    if (changing and before.endswith(" ( ")) or before.endswith(" delete "):
        return f"{part} ="
    if part == "Function" and after.startswith(" ("):
        return "eval"
    followed = declared or before.endswith(" typeof ") or (before.endswith(" = ") and after[1] not in "([")
    # `process (` can only be a function of the project's own.
    harmless = after.startswith((" :", " &&", " }")) or (part == "process" and after.startswith(" ("))
    return f"{part}.*" if part in _POWERFUL and not (followed or harmless) else part


def uses(source: bytes) -> list[str]:
    code = _plain(source)
    names, found, last = _names(code), re.findall(r'"[^" ]*"', code), ("", 0)
    for chain in re.finditer(_CHAIN, code):
        start, end = chain.span()
        before, after = code[max(0, start - 20) : start], code[end : end + 1000]
        # To give an alias another value changes nothing in the library.
        rebound = chain[0] in names and chain[0] not in _GLOBALS and after.startswith(" = ")
        if (part := _part(chain[0], names)) and not rebound and not part.startswith("module.exports"):
            found.append(_use(part, before, after, changing=last[0] in _CHANGERS and last[1] + 3 == start))
            last = part, end
    return found
