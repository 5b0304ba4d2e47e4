"""Which lines of some files are executable, and which of them the tests and inputs execute."""

import base64
import json
import os
import re
import shutil
import subprocess
import types
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from . import project, reference, tree
from .project import OUT, SRC

COUNTS = Path("/tmp/coverage")
_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp")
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
# PHP runs this before every script. It needs Debian's php-pcov.
_RECORDER = """<?php
\\pcov\\start();
register_shutdown_function(function () {{
    $lines = \\pcov\\collect(\\pcov\\inclusive, json_decode(base64_decode("{wanted}")));
    file_put_contents("{counts}/" . bin2hex(random_bytes(8)) . ".pcov", json_encode((object) $lines));
}});
"""
_JARS = Path("/usr/share/java")
# Prints `PATH LINE RAN` for the classes under a folder. It needs Debian's libjacoco-java.
_JACOCO_READER = """
import java.io.File;
import org.jacoco.core.analysis.*;
public class Read {
    public static void main(String[] given) throws Exception {
        var loader = new org.jacoco.core.tools.ExecFileLoader();
        loader.load(new File(given[0]));
        var found = new CoverageBuilder();
        var analyzer = new Analyzer(loader.getExecutionDataStore(), found);
        for (int at = 1; at < given.length; at++) analyzer.analyzeAll(new File(given[at]));
        for (var file : found.getSourceFiles())
            for (int line = file.getFirstLine(); line <= file.getLastLine(); line++) {
                int status = file.getLine(line).getStatus();
                if (status != ICounter.EMPTY)
                    System.out.println(file.getPackageName() + "/" + file.getName() + " " + line + " "
                        + (status != ICounter.NOT_COVERED));
            }
    }
}
"""


def _code_lines(code: types.CodeType) -> set[int]:
    inner = (line for each in code.co_consts if isinstance(each, types.CodeType) for line in _code_lines(each))
    return {line for _, _, line in code.co_lines() if line} | set(inner)


def _python(names: list[str]) -> Lines:
    seen = {(path, line) for file in COUNTS.glob("*.json") for path, line in json.loads(file.read_text())}
    executable = {name: _code_lines(compile((SRC / name).read_bytes(), name, "exec")) for name in names}
    return {name: {line: (str(SRC / name), line) in seen for line in executable[name]} for name in names}


def _lcov(names: list[str], report: str) -> Lines:
    """Jest and Vitest rewrite a file before they run it, so only their own counts fit its lines."""
    files = re.findall(r"(?ms)^SF:([^\n]+)(.*?)^end_of_record", report)
    counts = ((path, row) for path, record in files for row in re.findall(r"(?m)^DA:(\d+),(\d+)", record))
    return _by_ending(names, ((path, int(line), count != "0") for path, (line, count) in counts))


def _javascript(names: list[str]) -> Lines:
    """V8 counts ranges of UTF-16 units. A line ran if the narrowest range around its first token did."""
    if reports := list(COUNTS.glob("*/lcov.info")):
        return _lcov(names, "".join(report.read_text(errors="replace") for report in reports))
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


def _by_ending(names: list[str], seen: Iterable[tuple[str, int, bool]]) -> Lines:
    """Go puts the module's name before a file's path, and Java leaves out the folder of its sources."""
    found: Lines = {name: {} for name in names}
    for path, line, ran in seen:
        for name in names:
            if f"/{path}".endswith(f"/{name}") or f"/{name}".endswith(f"/{path.lstrip('/')}"):
                found[name][line] = found[name].get(line) or ran
    return found


def _go(names: list[str]) -> Lines:
    """A block begins at its brace, so the line that opens it belongs to the block before as well."""
    profiles = "".join(file.read_text() for file in COUNTS.glob("*.profile"))
    blocks = re.findall(r"(?m)^(.+):(\d+)\.\d+,(\d+)\.\d+ \d+ (\d+)$", profiles)
    lines = (
        (path, line, count != "0") for path, first, last, count in blocks for line in range(int(first), int(last) + 1)
    )
    found = _by_ending(names, lines)
    for name, ran in found.items():
        text = (SRC / name).read_text(errors="replace").split("\n")
        found[name] = {line: hit for line, hit in ran.items() if re.match(r"[^\w/]*\w", text[line - 1])}
    return found


def _php(names: list[str]) -> Lines:
    """PCOV knows nothing of a file that was never loaded, so there each line that ends a statement counts as missed."""
    files = (each for file in COUNTS.glob("*.pcov") for each in json.loads(file.read_text()).items())
    found = _by_ending(names, ((path, int(n), hits > 0) for path, lines in files for n, hits in dict(lines).items()))
    for name in (name for name in names if not found[name]):
        text = enumerate((SRC / name).read_text(errors="replace").split("\n"), 1)
        found[name] = {number: False for number, line in text if line.rstrip().endswith((";", "{"))}
    return found


def _java(names: list[str]) -> Lines:
    stems = {Path(name).stem for name in names}
    products = (path for root in (SRC, OUT) for path in tree.files(root) if path.suffix == ".class")
    classes = [path for path in products if path.stem.partition("$")[0] in stems]
    (reader := COUNTS / "Read.java").write_text(_JACOCO_READER)
    jars = ":".join(
        str(jar) for pattern in ("org.jacoco.core.jar", "asm*[a-z].jar", "asm.jar") for jar in _JARS.glob(pattern)
    )
    done = subprocess.run(
        ["java", "-cp", jars, reader, COUNTS / "jacoco.exec", *classes], capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(f"JaCoCo's counts cannot be read: {done.stderr[-600:]}")
    rows = (row.split() for row in done.stdout.splitlines())
    return _by_ending(names, ((path, int(line), ran == "true") for path, line, ran in rows))


def _trace_python(names: list[str]) -> None:
    (packages := Path("/usr/lib/python3/dist-packages")).mkdir(parents=True, exist_ok=True)
    wanted = tuple(Path(name).name for name in names)
    (packages / "line_tracer.py").write_text(_TRACER.format(wanted=wanted, counts=COUNTS))
    (packages / "line_tracer.pth").write_text("import line_tracer\n")


def _record_php(names: list[str]) -> None:
    if not (folders := [path.parent for path in Path("/etc/php").glob("*/cli/conf.d/*pcov.ini")]):
        raise SystemExit('PHP\'s lines cannot be counted. Add php-pcov to "packages"')
    wanted = base64.b64encode(json.dumps([str(SRC / name) for name in names]).encode()).decode()
    (recorder := COUNTS / "recorder.php").write_text(_RECORDER.format(wanted=wanted, counts=COUNTS))
    for folder in folders:
        (folder / "99-lines.ini").write_text(f"pcov.enabled=1\npcov.directory={SRC}\nauto_prepend_file={recorder}\n")


def _java_agent(names: list[str]) -> str:
    if not (packed := _JARS / "org.jacoco.agent.jar").exists():
        raise SystemExit('Java\'s lines cannot be counted. Add libjacoco-java to "packages"')
    with zipfile.ZipFile(packed) as archive:
        agent = archive.extract("jacocoagent.jar", COUNTS)
    classes = ":".join(f"*{Path(name).stem}*" for name in names)
    return f"-javaagent:{agent}=destfile={COUNTS}/jacoco.exec,includes={classes}"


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
        (".js", ".cjs", ".mjs", ".ts"): _javascript,
        _COMPILED: _compiled,
        (".go",): _go,
        (".php", ".inc"): _php,
        (".java",): _java,
    }
    found: Lines = {}
    for suffixes, counter in by_suffix.items():
        if chosen := [name for name in names if name.endswith(suffixes)]:
            found |= counter(chosen)
    return found


def _switch_on(names: list[str]) -> dict[str, str]:
    """Gives the files counters, and returns the environment in which they count."""
    COUNTS.mkdir()
    COUNTS.chmod(0o777)
    python, php, java = ([name for name in names if name.endswith(suffix)] for suffix in (".py", ".php", ".java"))
    env = project.environment() | {"NODE_V8_COVERAGE": str(COUNTS)}
    if python:
        _trace_python(python)
    if php:
        _record_php(php)
    if compiled := [name for name in names if name.endswith(_COMPILED)]:
        _count_in_compilers(env)
        for name in compiled:
            (SRC / name).touch()
        project.must(project.build(env), "the source does not build with coverage")
    return env | ({"JAVA_TOOL_OPTIONS": _java_agent(java)} if java else {})


def measure(names: list[str], run_hidden: str) -> dict[str, Any]:
    """`own` is what the project's own tests execute, and `all` adds the hidden tests and inputs."""
    counting = _switch_on(names)

    def env(run: str) -> dict[str, str]:
        return counting | {"GOFLAGS": f"-coverprofile={COUNTS}/{run}.profile"}

    project.test(project.settings()["test"], env("own"))
    own = _count(names)
    if project.settings()["regression"]:
        return {"own": own, "all": own}
    project.drive_all(list(reference.inputs().values()), env("inputs"))
    if reference.HIDDEN.exists():
        tree.unpack(reference.HIDDEN.read_bytes(), [], SRC)
        project.test(run_hidden, env("hidden"))
    return {"own": own, "all": _count(names)}
