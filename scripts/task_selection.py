"""Chooses the shipped tasks that CI proves, from what git says has changed."""

import hashlib
import subprocess
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path

# CI is given no base, so the commits of this many hours before HEAD stand for the submission.
RECENT_HOURS = 6


class GitError(Exception):
    """Git is missing, or cannot answer."""


@dataclass(frozen=True)
class Selection:
    basis: str
    changed: list[str]
    sample: list[str]
    # Tasks whose game changed. They are proved in this order, for as long as there is time.
    due: list[str]


def select(root: Path, tasks: Mapping[str, Path], base: str = "", heavy: Collection[str] = ()) -> Selection:
    """`tasks` are folders by name, each in a folder named for its game. Raises GitError only for a given `base`.

    The sample is proved however late it is, so it has a `heavy` task only for a game that has no other.
    """
    games = {folder.parent.name for folder in tasks.values()}
    seed = date.today().isoformat()
    try:
        seed = _git(root, "rev-parse", "HEAD")
        commit, why = (base, "BASE") if base else _default_base(root)
        commit = _git(root, "rev-parse", "--verify", "--end-of-options", f"{commit}^{{commit}}")
        changed = _changed_tasks(root, tasks, commit)
        changed_games = {game for game in games if any(_differs(root, commit, path) for path in _common(root, game))}
        basis = f"Changes since {commit[:10]} ({why}). Changed games: {' '.join(sorted(changed_games)) or 'none'}."
    except GitError as error:
        if base:
            raise GitError(f"cannot compare with BASE={base}: {error}") from None
        changed, changed_games = [], games
        basis = f"Every game counts as changed, because there is nothing to compare with: {error}"
    rest = sorted(tasks.keys() - changed, key=lambda name: hashlib.sha256(f"{seed} {name}".encode()).digest())
    light_first = sorted([*rest, *changed], key=heavy.__contains__)
    first_of_game = {tasks[name].parent.name: name for name in reversed(light_first)}
    sample = sorted(first_of_game.values())
    due = [name for name in rest if name not in sample and tasks[name].parent.name in changed_games]
    return Selection(basis, changed, sample, due)


def _common(root: Path, game: str) -> list[str]:
    """What many of a game's tasks rest on: its code, and the folders that they extend."""
    shared = (path.parent.relative_to(root).as_posix() for path in root.glob(f"tasks/{game}/*/shared.yaml"))
    return [f"src/tiltyard/games/{game}", *shared]


def _default_base(root: Path) -> tuple[str, str]:
    head, committed = _git(root, "log", "-1", "--format=%H %ct").split()
    try:
        fork = _git(root, "merge-base", "HEAD", "@{upstream}")
    except GitError:
        fork = head
    if fork != head:
        return fork, "where this branch left its upstream"
    cutoff = int(committed) - RECENT_HOURS * 3600
    if older := _git(root, "rev-list", "-1", "--first-parent", f"--min-age={cutoff}", "HEAD"):
        return older, f"the last commit {RECENT_HOURS} hours or more before HEAD"
    raise GitError(f"this checkout has no commit {RECENT_HOURS} hours older than HEAD")


def _changed_tasks(root: Path, tasks: Mapping[str, Path], base: str) -> list[str]:
    """Folders are compared by their tree ids, so one that has only moved is unchanged."""
    before, now = set(_trees(root, base).values()), _trees(root, "HEAD")
    paths = {name: folder.relative_to(root).as_posix() for name, folder in tasks.items()}
    return sorted(name for name, path in paths.items() if now.get(path) not in before or _differs(root, "HEAD", path))


def _trees(root: Path, commit: str) -> dict[str, str]:
    entries = (entry.partition("\t") for entry in _git(root, "ls-tree", "-r", "-d", "-z", commit, "tasks").split("\0"))
    return {path: about.split()[-1] for about, _, path in entries if path}


def _differs(root: Path, commit: str, path: str) -> bool:
    """Compares with the files on disk, so work that is not yet committed counts."""
    edited = _git(root, "diff", "--name-only", commit, "--", path)
    return bool(edited or _git(root, "ls-files", "--others", "--exclude-standard", "--", path))


def _git(root: Path, *arguments: str) -> str:
    # Without --git-dir, an unpacked archive would be taken for part of any repository around it.
    try:
        done = subprocess.run(["git", "--git-dir=.git", *arguments], cwd=root, capture_output=True, text=True)
    except FileNotFoundError:
        raise GitError("git is not installed") from None
    if done.returncode:
        raise GitError(done.stderr.strip())
    return done.stdout.strip()
