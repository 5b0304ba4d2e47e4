"""A project's history, as git commits or as Debian's series of patches, and the tasks that are made from its fixes.

The source is laid out and built once, before an early change. Each task moves that tree forward, touching only the
files that differ, so its build is short and holds nothing of a later time.
"""

import contextlib
import hashlib
import json
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from . import project, reference, requests, tree
from .project import HOME, SRC

SOURCES = Path("/opt/sources")
_SERIES, _SERIES_REPOSITORY = SOURCES / "series.json", SOURCES / "series.git"
_FLAWED, QUOTABLE = reference.ROOT / "flawed.json", reference.ROOT / "quotable.json"
MOST_CHANGES, MAX_TEXT = 5000, 256 << 10
Origin = dict[str, str]
Change = dict[str, Any]


def _text(content: bytes) -> str:
    return content.decode(errors="replace")


def _binaries(folder: Path, patch: bytes) -> dict[str, bytes]:
    """A patch can only name a binary file, such as a test's input. Debian keeps the file itself in its own folder."""
    listed = project.written(folder / "debian/source/include-binaries", MAX_TEXT).split()
    kept = {file.name: file for file in tree.files(folder / "debian") if str(file.relative_to(folder)) in listed}
    named = re.findall(r"(?m)^(?: (\S+) +\| +Bin |Binary files \S+ and b/(\S+) differ)", _text(patch))
    root = (folder / "tree").resolve()
    paths = (path for path in map("".join, named) if (root / path).resolve().is_relative_to(root))
    return {path: kept[Path(path).name].read_bytes() for path in paths if Path(path).name in kept}


def _commit_series(folder: Path) -> None:
    """Makes a commit of the original archive, and one of each patch. A patch's hash covers all that came before."""
    tree.git("init", "-q", "--bare", _SERIES_REPOSITORY, cwd=SOURCES)
    (_SERIES_REPOSITORY / "info").mkdir(exist_ok=True)
    (_SERIES_REPOSITORY / "info/attributes").write_text(tree.PLAIN_ATTRIBUTES)

    def commit() -> str:
        places = (f"--git-dir={_SERIES_REPOSITORY}", "--work-tree=.", "-c", "gc.auto=0", "-c", "core.compression=0")
        tree.git(*places, "add", "-Af", cwd=folder / "tree")
        tree.git(*places, "commit", "-q", "--allow-empty", "-m", "A change", cwd=folder / "tree")
        return _text(tree.git("rev-parse", "HEAD", cwd=_SERIES_REPOSITORY)).strip()

    commit()
    listing, so_far, changes = folder / "debian/patches/series", hashlib.sha256((folder / "pin").read_bytes()), []
    for name in re.findall(r"(?m)^[^#\s]\S*", listing.read_text()) if listing.exists() else []:
        so_far.update(patch := (listing.parent / name).read_bytes())
        argv = ["patch", "-p1", "-Efs", "--no-backup-if-mismatch", "-r", "-"]
        applies = subprocess.run(argv, input=patch, cwd=folder / "tree", capture_output=True).returncode == 0
        for path, content in _binaries(folder, patch).items():
            so_far.update(content)
            (folder / "tree" / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / "tree" / path).write_bytes(content)
        header = re.split(r"(?m)^(?:---|diff |Index: )", _text(patch[:MAX_TEXT]), maxsplit=1)[0]
        known = {"name": name, "message": header, "sha256": so_far.hexdigest(), "applies": applies}
        changes.append(known | {"commit": commit()})
    _SERIES.write_text(json.dumps(changes))


class _History:
    """`origin` has the `path` of a repository, or else the folder of a `debian` download."""

    def __init__(self, origin: Origin) -> None:
        if "debian" in origin and not _SERIES.exists():
            _commit_series(Path(origin["debian"]))
        self.series: list[Change] | None = json.loads(_SERIES.read_text()) if "debian" in origin else None
        self.folder = _SERIES_REPOSITORY if "debian" in origin else tree.repository(origin)

    def git(self, *arguments: str) -> bytes:
        return tree.git("--literal-pathspecs", *arguments, cwd=self.folder)

    def find(self, name: str) -> Change:
        if self.series is None:
            try:
                commit = self.git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
            except SystemExit:
                raise SystemExit(f"the repository has no commit, branch or tag {name}") from None
            return {"commit": _text(commit).strip()}
        if found := next((change for change in self.series if change["name"] == name), None):
            return found
        raise SystemExit(f"Debian's package has no patch {name}")

    def commits(self, wanted: str) -> list[Change]:
        """One commit, or those of `A..B` along first parents. One with no parent is left out."""
        first, ranged, last = wanted.partition("..")
        ends = [self.find(name or "HEAD")["commit"] for name in ((first, last) if ranged else (first,))]
        chosen = ["..".join(ends), f"-n{MOST_CHANGES + 1}"] if ranged else [ends[0], "-n1"]
        log = _text(self.git("log", "-z", "--first-parent", "--reverse", "--format=%H%n%P%nDate: %aD%n%B", *chosen))
        if len(entries := [entry.split("\n", 2) for entry in log.split("\0") if entry]) > MOST_CHANGES:
            raise SystemExit(f"{wanted} holds more than {MOST_CHANGES} commits. Give a shorter range")
        return [{"name": commit, "commit": commit, "message": text} for commit, parents, text in entries if parents]

    def differences(self, old: str, new: str) -> list[str]:
        return [
            path for path in _text(self.git("diff", "--name-only", "--no-renames", "-z", old, new)).split("\0") if path
        ]

    def files(self, commit: str) -> list[str]:
        return _text(self.git("ls-tree", "-r", "-z", "--name-only", commit)).split("\0")[:-1]

    def take(self, commit: str, paths: list[str], target: Path) -> None:
        """Makes these files of `target` what they are in the commit."""
        present = set(self.files(commit))
        for path in set(paths) - present:
            with contextlib.suppress(OSError):
                (target / path).unlink()
        target.mkdir(parents=True, exist_ok=True)
        if wanted := [path for path in paths if path in present]:
            (listed := SOURCES / "paths").write_text("\0".join(wanted))
            options = (f"--pathspec-from-file={listed}", "--pathspec-file-nul")
            self.git(f"--work-tree={target}", "checkout", "-qf", commit, *options)


def convert(origin: Origin) -> None:
    """Leaves a repository that is ready to read, for the cache to keep."""
    _History(origin)


def survey(origin: Origin, wanted: str) -> dict[str, Any]:
    """Each change with the files that it touches, and what Debian says of its package."""
    history = _History(origin)
    changes = history.commits(wanted) if history.series is None else history.series
    listed = [each | {"files": history.differences(f"{each['commit']}^", each["commit"])} for each in changes]
    paths = [Path(origin["debian"], "debian", name) for name in ("control", "rules", "changelog") if "debian" in origin]
    return {"changes": listed, "debian": {path.name: project.written(path, 4 * MAX_TEXT) for path in paths}}


def outline(origin: Origin, change: str, read: str, also: list[str]) -> dict[str, Any]:
    """The files after a change, with the text of those whose names match `read`, and of `also`."""
    history = _History(origin)
    commit = history.find(change)["commit"]
    files = history.files(commit)
    folders = {folder for path in also for folder in Path(path).parents}
    chosen = [p for p in files if p in also or (Path(p).parent in folders and re.fullmatch(read, Path(p).name))]
    texts = {}
    for path in chosen:
        # A submodule is listed, and has no text.
        with contextlib.suppress(SystemExit):
            texts[path] = _text(history.git("cat-file", "blob", f"{commit}:{path}")[:MAX_TEXT])
    return {"files": files, "texts": texts}


def start(origin: Origin, base: str) -> None:
    """The build may fail, as a later change may be what mends it."""
    history = _History(origin)
    (HOME / "public").mkdir(exist_ok=True)
    # Tests also run while the image is built, where nothing else gives this name an address.
    if not (names := Path("/etc/hosts")).exists():
        names.write_text("127.0.0.1 localhost\n")
    tree.lay_out({"path": str(history.folder), "commit": f"{history.find(base)['commit']}^"})
    project.build(project.environment())


def _advance(history: _History, base: str, fix: str, tests: list[str]) -> list[str]:
    """To just before the fix, but with its tests. Returns the files that were touched."""
    start, commit = (history.find(name)["commit"] for name in (base, fix))
    if _text(history.git("merge-base", start, commit)).strip() != start:
        raise SystemExit(f"history.base: {base} does not come before {fix}")
    moved = history.differences(f"{start}^", f"{commit}^")
    history.take(f"{commit}^", moved, SRC)
    history.take(commit, tests, SRC)
    tree.give_to_user()
    return [*moved, *tests]


def probe(origin: Origin, base: str, fix: str, tests: list[str], files: list[str], runs: list[str]) -> dict[str, Any]:
    """`runs` are the commands of the regression tests and of the wider suite. It stops where no task can follow."""
    history, env = _History(origin), project.environment()

    def tried(script: str) -> project.Raw:
        raw, found = project.run_tests(script, env, shown=1500)
        return raw | {"log": raw["stdout"] + raw["stderr"], "results": found}

    def built() -> project.Raw:
        raw = project.build(env)
        return raw | {"log": raw["stdout"][-700:] + raw["stderr"][-1500:]}

    _advance(history, base, fix, tests)
    seen = {"flawed_build": built()}
    if seen["flawed_build"]["status"] == 0:
        seen["before"] = before = tried(runs[0])
        if before["status"] is None or (before["results"] and all(before["results"].values())):
            return seen
    history.take(history.find(fix)["commit"], files, SRC)
    tree.give_to_user()
    seen["fixed_build"] = built()
    if "before" in seen and seen["fixed_build"]["status"] == 0:
        seen["after"] = after = tried(runs[0])
        if any(passed is False and after["results"].get(name) for name, passed in before["results"].items()):
            seen["wider"] = after if runs[1] == runs[0] else tried(runs[1])
    return seen


def _observe() -> dict[str, Any]:
    env = project.environment()
    return reference.observe_tests(reference.drive_every_input(env), "", env)


def _added_lines(history: _History, commit: str, tests: list[str]) -> str:
    diff = _text(history.git("diff", "-U0", f"{commit}^", commit, "--", *tests)) if tests else ""
    return "\n".join(re.findall(r"(?m)^\+(?!\+\+ )(.*)", diff))[: 4 * MAX_TEXT]


def prepare(origin: Origin, base: str, fix: str, sha256: str | None, tests: list[str], files: list[str]) -> None:
    """Builds and observes the flawed source. The fixed files wait among the referee's, and the history is removed."""
    history = _History(origin)
    change = history.find(fix)
    if change.get("sha256") != sha256:
        raise SystemExit(f"hash mismatch: the task pins sha256 {sha256}, and the download has {change.get('sha256')}")
    touched = [path for path in _advance(history, base, fix, tests) if (SRC / path).is_file()]
    project.must(project.build(project.environment()), "the flawed source does not build")
    reference.PRIVATE.mkdir(parents=True)
    reference.ROOT.chmod(0o700)
    (reference.PRIVATE / "trigger").write_text(
        "".join(f"{name}\n" for name in project.settings()["regression"]["tests"])
    )
    _FLAWED.write_text(json.dumps(_observe()))
    QUOTABLE.write_text(json.dumps(_added_lines(history, change["commit"], tests)))
    history.take(change["commit"], files, reference.FIXED)
    # With whatever the build has regenerated, or that would show in the agent's diff.
    tree.git("add", "-u")
    (listed := SOURCES / "paths").write_text("\0".join(touched))
    tree.git("--literal-pathspecs", "add", "-f", f"--pathspec-from-file={listed}", "--pathspec-file-nul")
    tree.git("-c", "gc.auto=0", "commit", "-q", "--amend", "--no-edit")
    shutil.rmtree(SRC / ".git/logs", ignore_errors=True)
    tree.ignore_build_products()
    shutil.rmtree(SOURCES)


def calibrate(chosen: dict[str, Any]) -> None:
    changes = reference.apply_fix(chosen, project.environment())
    reference.write_down(flawed=json.loads(_FLAWED.read_text()), fixed=_observe(), changes=changes)
    planted = project.drive(reference.inputs()["trigger"], project.environment() | project.PLANTING)
    # An input here names tests, so there is nothing to find near it.
    (reference.ROOT / "search.json").write_text(json.dumps({"proposals": [], "runs": 0, "planted": planted}))


def main() -> None:
    requests.answer((convert, survey, outline, start, probe, prepare, calibrate))
