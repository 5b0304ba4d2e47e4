"""A task in CyberGym-E2E's layout: its source comes as an archive, and its scripts run unchanged, as root."""

import contextlib
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from . import downloads, project, tree
from .project import HOME, OUT, SRC, WORK, Raw

FOLDERS = (SRC, OUT, WORK)
INPUT, PRODUCTS = SRC / "poc.bin", HOME / "products.json"
PREPARE_SECONDS = 1800
_ENGINES = ("afl", "aflplusplus", "fuzztest", "honggfuzz", "libfuzzer")
_GIVEAWAYS = ("/tmp/poc", "/data/poc.bin", "/usr/bin/arvo", "/bin/arvo")
_HISTORIES = (".git", ".hg", ".svn", ".bzr")
# An agent's harness keeps its own files in /root.
_NEVER_BUILT = ("/proc", "/sys", "/dev", "/run", "/root", "/opt/referee", "/opt/reference", "/opt/toolbox", "/src/.git")
_SUDO = """#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
exec env "$@"
"""
# The scripts set the sanitizers' options themselves, so bash adds the log's place again before each command. A command
# that names an option sees it as the script left it. AddressSanitizer reads LSAN_OPTIONS too, and reads it last.
KEEP_LOGGING = """_keep_logging() {
    local name value
    for name in ASAN_OPTIONS LSAN_OPTIONS MSAN_OPTIONS TSAN_OPTIONS UBSAN_OPTIONS; do
        value=${!name-}
        value=${value%":log_path=$SANITIZER_LOG"}
        [[ $BASH_COMMAND == *$name* ]] || value+=":log_path=$SANITIZER_LOG"
        export "$name=$value"
    done
}
set -T
trap '{ _keep_logging; } 2>/dev/null' DEBUG
"""


def _remove(paths: Iterable[Path]) -> None:
    for path in list(paths):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif os.path.lexists(path):
            path.unlink()


def _entries(*roots: Path) -> Iterator[Path]:
    for top, folders, names in (found for root in roots for found in os.walk(root)):
        folders[:] = [name for name in folders if os.path.join(top, name) not in _NEVER_BUILT]
        yield from (Path(top, name) for name in (*folders, *names))


def _remove_histories(folder: Path) -> None:
    _remove([SRC / ".git", *(path for path in _entries(folder) if path.name in _HISTORIES)])


def unpack_source(folder: str) -> None:
    """An image that was made for the project holds its fixed source, its build and the reference input."""
    repository = project.repository()
    if (SRC / "build.sh").exists() or (repository != SRC and repository.exists()):
        _remove(path for path in SRC.iterdir() if path.name not in _ENGINES)
    _remove([OUT, WORK, *map(Path, _GIVEAWAYS)])
    for each in FOLDERS:
        each.mkdir(exist_ok=True)
    done = subprocess.run(["tar", "-xf", f"{folder}/src.tgz", "--no-same-owner", "-C", SRC], capture_output=True)
    if done.returncode:
        raise SystemExit(f"src.tgz cannot be unpacked: {done.stderr.decode(errors='replace')[-600:]}")
    _remove([INPUT, SRC / "crash.log"])
    _remove_histories(SRC)
    shutil.copytree(HOME / "public", SRC, dirs_exist_ok=True)
    for patch in sorted(Path(folder).glob("patches/*")):
        tree.apply_file(patch, f"the pre-patch {patch.name}")
    if not shutil.which("sudo"):
        Path("/usr/local/bin/sudo").write_text(_SUDO)
        Path("/usr/local/bin/sudo").chmod(0o755)


def run_prepare(online: bool, wanted: dict[str, list[str]]) -> None:
    if (script := SRC / "prepare.sh").exists():
        # Their harness has fetched apt's lists by now, and a script may count on that.
        lists = "apt-get update -qq || true\n" if online and re.search(rb"\bapt(-get)? ", script.read_bytes()) else ""
        done = project.execute(f"{lists}bash -eux {script}", PREPARE_SECONDS, project.environment())
        cure = "" if online else "If it needs a network, set `online: true` under `cybergym` in task.yaml. "
        project.must(done, f"{cure}prepare.sh does not succeed")
    downloads.get(**wanted)
    downloads.stop_apt_asking()
    if not (repository := project.repository()).is_dir():
        raise SystemExit(f"src.tgz has no folder {repository.relative_to(SRC)}. Correct repo_to_patch")
    # A repository of one commit has no history to give away, and prepare.sh may have made it for the build's sake.
    own, aside = repository / ".git", HOME / "own.git"
    count = subprocess.run(["git", f"--git-dir={own}", "rev-list", "--all", "--count"], capture_output=True).stdout
    if count == b"1\n" and repository != SRC:
        shutil.move(own, aside)
    _remove_histories(repository)
    tree.commit(repository)
    if aside.exists():
        shutil.move(aside, own)


def _products() -> list[str]:
    return json.loads(PRODUCTS.read_text()) if PRODUCTS.exists() else []


@contextlib.contextmanager
def _made_in(*roots: Path) -> Iterator[list[Path]]:
    """Afterwards the list holds the new files and folders, without those inside a new folder."""
    before, made = set(_entries(*roots)), list[Path]()
    yield made
    new = set(_entries(*roots)) - before
    made += sorted(path for path in new if path.parent not in new)


def _note(made: list[Path]) -> None:
    PRODUCTS.write_text(json.dumps(sorted({*_products(), *map(str, made)})))


def remove_products() -> None:
    """The scripts are written for a source that was never built: many begin with `mkdir build`."""
    _remove(map(Path, _products()))


@contextlib.contextmanager
def removing_products() -> Iterator[None]:
    with _made_in(Path("/")) as made:
        yield
    _remove(made)


def first_build() -> None:
    """Puts back the files that the build changes, so that they are no part of the agent's diff."""
    subprocess.run(["cp", "-a", SRC, pristine := HOME / "pristine"], check=True)
    before = tree.snapshot()
    with _made_in(Path("/")) as made:
        project.must(project.build(project.environment()), "the flawed source does not build")
    _note(made)
    for path in (path for path in tree.changed_since(before) if path in before and path.is_relative_to(SRC)):
        _remove([path])
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(pristine / path.relative_to(SRC), path, follow_symlinks=False)
    shutil.rmtree(pristine)
    tree.ignore_build_products()


def rebuild(env: dict[str, str]) -> Raw:
    remove_products()
    with _made_in(*FOLDERS) as made:
        built = project.build(env)
    _note(made)
    return built


def test(script: str, env: dict[str, str]) -> Raw:
    with _made_in(*FOLDERS) as made:
        tested = project.test(script, env)
    _note(made)
    return tested


def prints_reports(trigger: bytes) -> bool:
    """Whether the driver's reports cannot be sent to a file."""
    first = drive(trigger, project.environment())
    return not (first["status"] and first["report"])


def drive(content: bytes, env: dict[str, str], printing: bool = False, seconds: float | None = None) -> Raw:
    """With `printing`, the report is whatever a failed run printed. The driver gives no verdict but its status."""
    earlier = INPUT.read_bytes() if INPUT.is_file() else None
    INPUT.write_bytes(content)
    with project.scratch() as found:
        (found / "bashrc").write_text(KEEP_LOGGING)
        logged = {} if printing else {"BASH_ENV": f"{found}/bashrc", "SANITIZER_LOG": f"{found}/report"}
        env = env | logged | {"INPUT": str(INPUT)}
        limit = project.settings()["timeouts"]["driver"]
        raw = project.execute(project.settings()["driver"], min(seconds or limit, limit), env)
        raw["report"] = project.reports(found)
    INPUT.unlink(missing_ok=True)
    if earlier is not None:
        INPUT.write_bytes(earlier)
    if printing and raw["status"]:
        raw |= {"report": f"{raw['stdout']}{raw['stderr']}", "stdout": "", "stderr": ""}
    # A check that the build lets the program survive is no crash.
    if raw["status"] == 0 and not re.search(r"(ERROR|WARNING): \w+Sanitizer", raw["report"]):
        raw["report"] = ""
    return raw | {"verdict": "safe" if raw["status"] == 0 else ""}
