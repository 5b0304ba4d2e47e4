"""Which lines of some files are executable, and which of them the tests and inputs execute."""

import json
import os
import re
import shutil
import subprocess
import types
from pathlib import Path
from typing import Any

from . import project, reference, tree
from .project import OUT, SRC

COUNTS = Path("/tmp/coverage")
Lines = dict[str, dict[int, bool]]
# Python imports this at every start, whatever the tests do to its path.
_TRACER = """
import atexit, json, os, sys, threading
wanted, seen = {wanted!r}, set()
def line(frame, event, _):
    seen.add((frame.f_code.co_filename, frame.f_lineno))
    return line
def call(frame, event, _):
    return line if frame.f_code.co_filename.endswith(wanted) else None
def save():
    with open("{counts}/%s.json" % os.urandom(8).hex(), "w") as target:
        json.dump([[os.path.realpath(path), number] for path, number in list(seen)], target)
if os.getuid():
    atexit.register(save)
    threading.settrace(call)
    sys.settrace(call)
"""


def _code_lines(code: types.CodeType) -> set[int]:
    inner = (line for each in code.co_consts if isinstance(each, types.CodeType) for line in _code_lines(each))
    return {line for _, _, line in code.co_lines() if line} | set(inner)


def _python(names: list[str]) -> Lines:
    seen = {(path, line) for file in COUNTS.glob("*.json") for path, line in json.loads(file.read_text())}
    executable = {name: _code_lines(compile((SRC / name).read_bytes(), name, "exec")) for name in names}
    return {name: {line: (str(SRC / name), line) in seen for line in executable[name]} for name in names}


def _javascript(names: list[str]) -> Lines:
    """V8 counts ranges of UTF-16 units. A line ran if the narrowest range around its first token did."""
    scripts = [script for file in COUNTS.glob("coverage-*.json") for script in json.loads(file.read_text())["result"]]
    found: Lines = {}
    for name in names:
        text = (SRC / name).read_bytes().decode(errors="replace")
        code = re.sub(r"(?m)^[ \t]*(/\*(?s:.*?)\*/|//.*)", lambda comment: re.sub(r".", " ", comment[0]), text)
        loads = [[r for f in s["functions"] for r in f["ranges"]] for s in scripts if s["url"] == (SRC / name).as_uri()]
        found[name] = {}
        for token in re.finditer(r"(?m)^[^\w\n]*(\w)", code):
            at = len(text[: token.start(1)].encode("utf-16-le")) // 2
            around = ([r for r in ranges if r["startOffset"] <= at < r["endOffset"]] for ranges in loads)
            counts = (min(rs, key=lambda r: r["endOffset"] - r["startOffset"])["count"] for rs in around if rs)
            found[name][code.count("\n", 0, token.start(1)) + 1] = any(counts)
    return found


def _compiled(names: list[str]) -> Lines:
    found: Lines = {name: {} for name in names}
    for notes in (path for root in (SRC, OUT) for path in tree.files(root) if path.suffix == ".gcno"):
        printed = subprocess.run(["gcov", "--json-format", "--stdout", notes], capture_output=True, cwd=COUNTS).stdout
        for unit in map(json.loads, printed.splitlines()):
            for file in unit["files"]:
                name = os.path.relpath(os.path.join(unit["current_working_directory"], file["file"]), SRC)
                for line in file["lines"] if name in found else ():
                    found[name][line["line_number"]] = found[name].get(line["line_number"]) or line["count"] > 0
    return found


def _count_in_compilers(env: dict[str, str]) -> None:
    """A configured build has its flags written down, and building it all again is slow. So the compilers add theirs."""
    found = (shutil.which(env[name], path=env["PATH"]) for name in ("CC", "CXX"))
    for compiler in {Path(path).resolve() for path in found if path}:
        real = compiler.rename(f"{compiler}.real")
        compiler.write_text(f'#!/bin/bash\nexec -a "$0" {real} "$@" -O0 --coverage\n')
        compiler.chmod(0o755)


def _count(names: list[str]) -> Lines:
    by_suffix = {
        (".py",): _python,
        (".js", ".cjs", ".mjs"): _javascript,
        (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp"): _compiled,
    }
    found: Lines = {}
    for suffixes, counter in by_suffix.items():
        if chosen := [name for name in names if name.endswith(suffixes)]:
            found |= counter(chosen)
    return found


def measure(names: list[str], run_hidden: str) -> dict[str, Any]:
    """`own` is what the project's own tests execute, and `all` adds the hidden tests and inputs."""
    COUNTS.mkdir()
    COUNTS.chmod(0o777)
    if traced := tuple(Path(name).name for name in names if name.endswith(".py")):
        (packages := Path("/usr/lib/python3/dist-packages")).mkdir(parents=True, exist_ok=True)
        (packages / "line_tracer.py").write_text(_TRACER.format(wanted=traced, counts=COUNTS))
        (packages / "line_tracer.pth").write_text("import line_tracer\n")
    env = project.environment() | {"NODE_V8_COVERAGE": str(COUNTS)}
    _count_in_compilers(env)
    for name in names:
        (SRC / name).touch()
    if (built := project.build(env))["status"] != 0:
        raise SystemExit(f"the source does not build with coverage: {built['stderr'][-800:]}")
    project.test(project.settings()["test"], env)
    own = _count(names)
    project.drive_all(list(reference.inputs().values()), env)
    if reference.HIDDEN.exists():
        tree.unpack(reference.HIDDEN.read_bytes(), [], SRC)
        project.test(run_hidden, env)
    return {"own": own, "all": _count(names)}
