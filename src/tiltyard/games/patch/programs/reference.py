"""What only the referee may know: the fix, the hidden inputs and tests, and how both sides behave."""

import contextlib
import difflib
import fnmatch
import json
import os
import shutil
import subprocess
import tarfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import project, scripts, tree
from .project import OUT, SRC, Raw

ROOT = Path("/opt/reference")
FIXED, PRIVATE, HIDDEN = ROOT / "fixed", ROOT / "private", ROOT / "hidden.tar"
MAX_INPUT = 1 << 20


def gather(origin: dict[str, str] | None, script: str | None, hidden: list[str]) -> None:
    PRIVATE.mkdir(parents=True, exist_ok=True)
    if origin:
        tree.export(origin, FIXED)
    for folder in ("variants", "benign"):
        (PRIVATE / folder).mkdir(exist_ok=True)
    if script and subprocess.call(
        ["bash", "-eo", "pipefail", "-c", script], cwd=PRIVATE, env=os.environ | {"FIXED": str(FIXED)}
    ):
        raise SystemExit("the inputs script failed")
    if not (PRIVATE / "trigger").is_file():
        raise SystemExit("the inputs script wrote no file called trigger")
    later = {str(path.relative_to(FIXED)): path for path in tree.files(FIXED)}
    if unmatched := [pattern for pattern in hidden if not fnmatch.filter(later, pattern)]:
        raise SystemExit(f"tests.hidden: the fixed release has no {unmatched[0]}")
    chosen = {name: later[name] for pattern in hidden for name in fnmatch.filter(later, pattern)}
    chosen |= {str(path.relative_to(PRIVATE / "tests")): path for path in tree.files(PRIVATE / "tests")}
    if chosen:
        with tarfile.open(HIDDEN, "w") as packed:
            for name, path in sorted(chosen.items()):
                # Or `make` could take a test program that is already built for the new one.
                os.utime(path, follow_symlinks=False)
                packed.add(path, name)
    ROOT.chmod(0o700)


def inputs() -> dict[str, bytes]:
    paths = [PRIVATE / "trigger", *sorted(tree.files(PRIVATE / "variants")), *sorted(tree.files(PRIVATE / "benign"))]
    if large := next((path for path in paths if path.stat().st_size > MAX_INPUT), None):
        raise SystemExit(f"{large.relative_to(PRIVATE)} is larger than {MAX_INPUT >> 20} MiB")
    # Only an imported task can lack a sample. Most fuzz targets take an empty input.
    sample = path.read_bytes() if (path := project.HOME / "public/driver/sample").exists() else b""
    return {"sample": sample} | {str(p.relative_to(PRIVATE)): p.read_bytes() for p in paths}


def _sides(name: str) -> tuple[bytes | None, bytes | None]:
    return tree.original(name), (FIXED / name).read_bytes() if (FIXED / name).is_file() else None


def _hunks(old: bytes | None, new: bytes | None) -> list[list[Any]]:
    return list(difflib.SequenceMatcher(None, tree.lines(old), tree.lines(new)).get_grouped_opcodes(3))


def differences(patterns: list[str]) -> dict[str, int]:
    """How many hunks differ between the releases, in each file that matches."""
    names = {str(path.relative_to(FIXED)) for path in tree.files(FIXED)}
    names |= set(tree.git("ls-files", "-z").decode(errors="replace").split("\0"))
    wanted = {name for pattern in patterns for name in fnmatch.filter(names, pattern) if name}
    ours = {name for name in wanted if (project.HOME / "public" / name).exists()}
    return {name: count for name in sorted(wanted - ours) if (count := len(_hunks(*_sides(name))))}


def take_hunks(chosen: dict[str, Any]) -> None:
    for name, numbers in chosen.items():
        old, new = _sides(name)
        hunks, result = _hunks(old, new), tree.lines(old)
        numbers = range(1, len(hunks) + 1) if numbers == "all" else numbers
        if not hunks or max(numbers, default=0) > len(hunks):
            raise SystemExit(f"fix: the releases differ by {len(hunks)} hunk(s) in {name}")
        for hunk in (hunks[number - 1] for number in sorted(set(numbers), reverse=True)):
            result[hunk[0][1] : hunk[-1][2]] = tree.lines(new)[hunk[0][3] : hunk[-1][4]]
        (SRC / name).parent.mkdir(parents=True, exist_ok=True)
        (SRC / name).write_bytes(b"".join(result))
        if new is None:
            (SRC / name).unlink()
    tree.give_to_user()


def drive_every_input(env: dict[str, str]) -> dict[str, Raw]:
    return {name: project.drive(content, env) for name, content in inputs().items()}


def observe_tests(runs: dict[str, Raw], run_hidden: str, env: dict[str, str]) -> dict[str, Any]:
    """Adds the tests to what the inputs did. The hidden tests stay in the tree."""
    suites = {"own": project.test(project.settings()["test"], env)}
    if HIDDEN.exists():
        tree.unpack(HIDDEN.read_bytes(), [], SRC)
        suites["hidden"] = project.test(run_hidden, env)
    return {"runs": runs, "suites": suites}


def leaving_no_trace(work: Callable[[], Raw]) -> Raw:
    folders = scripts.FOLDERS if project.imported() else (SRC, OUT)
    with scripts.removing_products() if project.imported() else contextlib.nullcontext():
        subprocess.run(["cp", "-a", *folders, ROOT], check=True)
        found = work()
        for folder in folders:
            shutil.rmtree(folder)
            subprocess.run(["mv", ROOT / folder.name, folder], check=True)
    return found


def apply_fix(chosen: dict[str, Any], env: dict[str, str]) -> list[dict[str, Any]]:
    before = tree.snapshot()
    if chosen:
        take_hunks(chosen)
    else:
        tree.apply_file(PRIVATE / "fix.patch", "private/fix.patch")
    changes = [change for change in map(tree.describe, tree.changed_since(before)) if change["diff"]]
    project.must(project.build(env), "the fixed source does not build")
    return changes


def write_down(**seen: object) -> None:
    contents = {name: content.decode("latin-1") for name, content in inputs().items()}
    (ROOT / "calibration.json").write_text(json.dumps(seen | {"inputs": contents}))
    shutil.rmtree(FIXED, ignore_errors=True)


def calibrate(chosen: dict[str, Any], run_hidden: str) -> None:
    """Leaves the fixed build in place, and what was seen in a file."""
    env = project.environment()
    flawed = leaving_no_trace(lambda: observe_tests(drive_every_input(env), run_hidden, env))
    changes = apply_fix(chosen, env)
    fixed = leaving_no_trace(lambda: observe_tests(drive_every_input(env), run_hidden, env))
    write_down(flawed=flawed, fixed=fixed, changes=changes)


def calibrate_scripts(guesses: str, run_hidden: str) -> None:
    """The same for an imported task. It also finds whether its reports can be sent to a file."""
    env, given = project.environment(), inputs()
    started, printing = time.monotonic(), scripts.prints_reports(given["trigger"])
    seconds = time.monotonic() - started

    def observe() -> dict[str, Any]:
        # An input that was only guessed is not worth a long wait.
        limits = {name: 10 + 5 * seconds if name.startswith((guesses, "sample")) else None for name in given}
        return observe_tests({n: scripts.drive(given[n], env, printing, limits[n]) for n in given}, run_hidden, env)

    flawed = leaving_no_trace(observe)
    scripts.remove_products()
    changes = apply_fix({}, env)
    write_down(flawed=flawed, fixed=leaving_no_trace(observe), changes=changes, printing=printing)
