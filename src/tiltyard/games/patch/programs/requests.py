"""Answers one request of the referee's, from a JSON file to a JSON file. Bytes travel as Latin-1 text."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from . import coverage, project, reference, scripts, tree
from .project import HOME, SRC, Raw

MAIL = Path("/root")


def prepare(origin: dict[str, str] | None) -> None:
    tree.lay_out(origin)
    project.must(project.build(project.environment()), "the flawed source does not build")
    # So that Python's compiled files are in the image.
    project.drive((SRC / "driver/sample").read_bytes(), project.environment())
    tree.ignore_build_products()


def apply(ways: list[dict[str, Any]]) -> dict[str, Any]:
    before = tree.snapshot()
    (MAIL / "snapshot.json").write_text(json.dumps({str(path): stamp for path, stamp in before.items()}))
    way, said = tree.apply(ways)
    return {"way": way, "said": said, "changes": [tree.describe(path) for path in tree.changed_since(before)]}


def _undo(paths: list[str]) -> None:
    """Undoes what the patch did to these files."""
    for name in paths:
        if tree.original(name) is None:
            (SRC / name).unlink(missing_ok=True)
        else:
            tree.git("--literal-pathspecs", "checkout", "-q", "HEAD", "--", name)
    if paths:
        tree.give_to_user()


def build(poison: list[str], set_aside: list[str]) -> Raw:
    """Packs what the patch and the build changed. A poisoned name is refused however the preprocessor spells it."""
    _undo(set_aside)
    search = ["git", "grep", "-IFohw", *(f"-e{name}" for name in poison), "HEAD", "--", "*.[ch]*", "*.inc"]
    used = subprocess.run(search, cwd=SRC, capture_output=True).stdout.decode().split() if poison else []
    unused = [name for name in poison if name not in used]
    written = (guard := HOME / "guard.h").stat().st_mtime_ns
    guard.write_text("".join(f"#pragma GCC poison {name}\n" for name in unused))
    # Every object includes it, so a build that tracks headers would take a later time as a reason to compile them all.
    os.utime(guard, ns=(written, written))
    built = project.build(project.environment())
    before = {
        Path(path): (one, other) for path, (one, other) in json.loads((MAIL / "snapshot.json").read_text()).items()
    }
    return built | {"gone": tree.pack(tree.changed_since(before), MAIL / "build.tar")}


def build_in_place(set_aside: list[str]) -> Raw:
    _undo(set_aside)
    return project.build(project.environment())


def stage(
    inputs: list[str],
    gone: list[str] | None = None,
    suites: dict[str, str] | None = None,
    printing: bool = False,
    planted: Sequence[int] = (),
    address_mb: Sequence[int | None] = (),
) -> dict[str, Any]:
    """`gone` comes with a build to unpack. The hidden tests come last, so that nothing else can read them."""
    env, tested = project.environment(), {}
    if gone is not None:
        tree.unpack((MAIL / "build.tar").read_bytes(), gone, Path("/"))
    driver = partial(scripts.drive, printing=printing) if project.imported() else project.drive
    runs = project.drive_all([text.encode("latin-1") for text in inputs], env, driver, planted, address_mb)
    for name, script in (suites or {}).items():
        if name == "hidden":
            tree.unpack((MAIL / "hidden.tar").read_bytes(), [], SRC)
        tested[name] = project.test(script, env)
        if tested[name]["status"] is None:
            break
    return {"runs": runs, "suites": tested}


def trial(chosen: dict[str, Any]) -> dict[str, Any] | None:
    """How the inputs behave with some of the release's changes. None if the source does not build."""
    reference.take_hunks(chosen)
    env = project.environment()
    return reference.drive_every_input(env) if project.build(env)["status"] == 0 else None


def commits(origin: dict[str, str], flawed: str | None, fixed: str) -> list[str]:
    """From the flawed commit to the fixed one, along first parents."""
    folder = tree.repository(origin)
    ends = [f"{name}^{{commit}}" for name in (flawed or f"{fixed}^", fixed)]
    first, last = (
        tree.git("rev-parse", "--verify", "--end-of-options", end, cwd=folder).decode().strip() for end in ends
    )
    return [
        first,
        *tree.git("rev-list", "--first-parent", "--reverse", f"{first}..{last}", cwd=folder).decode().split(),
    ]


def try_commit(origin: dict[str, str]) -> list[Raw] | None:
    """The sample and the reference input on one commit. None if it does not build."""
    tree.lay_out(origin)
    env, given = project.environment(), reference.inputs()
    return project.drive_all([given["sample"], given["trigger"]], env) if project.build(env)["status"] == 0 else None


def leaks(secret: dict[str, str], added: dict[str, list[str]]) -> list[str]:
    """Copies of the `secret` texts near the source, and any file that has most of a fixed file's `added` lines."""
    found, sizes = [], set(map(len, secret.values())) - {0}
    in_reach = ("/src", "/out", "/work", "/tmp", "/data")
    for path in (path for top in (*in_reach, "/usr", "/opt") for path in tree.files(Path(top))):
        namesakes = [name for name, lines in added.items() if lines and name.rpartition("/")[2] == path.name]
        if (namesakes or (f"/{path.parts[1]}" in in_reach and path.lstat().st_size in sizes)) and path.is_file():
            text = path.read_bytes().decode("latin-1")
            found += [f"{path} is a copy of {name}" for name in secret if secret[name] == text]
            fixed = (name for name in namesakes if 2 * sum(line in text for line in added[name]) > len(added[name]))
            found += [f'{path} holds the fix to {name}. Remove it in "setup"' for name in fixed if path != SRC / name]
    return found


_HANDLERS: tuple[Callable[..., object], ...] = (
    *(prepare, apply, build, build_in_place, stage, trial, commits, try_commit, leaks),
    *(reference.gather, reference.differences, reference.calibrate, reference.calibrate_scripts, coverage.measure),
    *(scripts.unpack_source, scripts.run_prepare, scripts.first_build),
)


def answer(handlers: Sequence[Callable[..., object]]) -> None:
    project.prefer_toolbox()
    request = json.loads(sys.argv[1] if sys.argv[1:] else sys.stdin.read())
    handler = next(each for each in handlers if each.__name__ == request["do"])
    reply = handler(**request["with"])
    if reply is not None or not sys.argv[1:]:
        (MAIL / "reply.json").write_text(json.dumps(reply))


def main() -> None:
    answer(_HANDLERS)
