"""Proves shipped tasks: for each, runs the tests that `tests.fixtures.proofs` marks with its name."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from scripts.task_selection import GitError, select
from tiltyard.compose.tasks import shipped_tasks
from tiltyard.core.errors import unknown
from tiltyard.core.task import Task
from tiltyard.store.tasks import shipped

ROOT = Path(__file__).resolve().parents[1]
WORKERS = 2
# A proof beyond the sample that is still running this long after the allowance is stopped, so that CI ends in time.
GRACE_MINUTES = 8
TIMED_OUT = 124
HEAVY_LINES = 50_000


def prove(name: str, tests: Path, seconds: float | None = None) -> bool | None:
    """None if it was stopped after `seconds`. A task that has no proof fails, since pytest then selects no test."""
    command = [sys.executable, "-m", "pytest", "-q", "-m", f"proof(task='{name}')", str(tests)]
    limit = [] if seconds is None else ["timeout", "--kill-after=60", f"{max(seconds, 0.01):.2f}"]
    done = subprocess.run([*limit, *command], cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode == TIMED_OUT:
        return None
    report = f"FAILED\n{done.stdout}" if done.returncode else done.stdout.splitlines()[-1]
    print(f"{name}: {report}\n", end="", flush=True)
    return not done.returncode


def prove_all(
    required: Sequence[str],
    due: Sequence[str],
    allowance: float,
    proof: Callable[[str], bool | None],
    clock: Callable[[], float] = time.monotonic,
) -> bool:
    """No `due` task starts after `allowance` seconds."""
    deadline = clock() + allowance

    def attempt(name: str) -> bool | None:
        return proof(name) if name in required or clock() < deadline else None

    names = [*required, *due]
    with ThreadPoolExecutor(WORKERS) as pool:
        outcomes = dict(zip(names, pool.map(attempt, names), strict=True))
    proved, failed, left = ([name for name in names if outcomes[name] is wanted] for wanted in (True, False, None))
    _show("Proved", proved)
    if left:
        print(f'Not proved, for lack of time ({len(left)}). Run: make test-tasks TASKS="{" ".join(left)}"')
    if failed:
        _show("FAILED", failed)
    return not failed


def is_heavy(task: Task[Any]) -> bool:
    """A large project takes minutes to build. A task from a fix installs all that its project's tests can use.

    A duel with a pool restarts its application for each flaw. A case on a shared application starts it in each episode.
    """
    return task.lines >= HEAVY_LINES or any(getattr(task.spec, key, None) for key in ("history", "has_pool", "extends"))


def _show(heading: str, names: Sequence[str]) -> None:
    print(f"{heading} ({len(names)}): {' '.join(names) or 'none'}", flush=True)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m scripts.prove_tasks", description=__doc__)
    parser.add_argument("names", nargs="*", help="the tasks to prove (default: all)")
    parser.add_argument("--changed", action="store_true", help="prove what has changed, and a sample of the rest")
    parser.add_argument("--base", default="", help="the commit that --changed compares with")
    parser.add_argument("--minutes", type=float, default=8, help="how long --changed starts tasks beyond the sample")
    options, tasks = parser.parse_args(arguments), shipped()
    for name in options.names:
        if name not in tasks:
            parser.error(unknown("task", name, tasks))
    required, due = options.names or list(tasks), []
    if options.changed:
        heavy = {task.spec.name for task in shipped_tasks() if is_heavy(task)}
        try:
            chosen = select(ROOT, {name: folder.resolve() for name, folder in tasks.items()}, options.base, heavy)
        except GitError as error:
            parser.error(str(error))
        print(chosen.basis)
        _show("Sample", chosen.sample)
        _show(f"Changed tasks, until {options.minutes:g} minutes are used", chosen.changed)
        _show("Then the other tasks of changed games", chosen.due)
        required = [*options.names, *chosen.sample]
        due = [name for name in (*chosen.changed, *chosen.due) if name not in required]

    last_moment = time.monotonic() + (options.minutes + GRACE_MINUTES) * 60

    def proof(name: str) -> bool | None:
        seconds = None if name in required else last_moment - time.monotonic()
        return prove(name, ROOT / "tests/games" / tasks[name].parent.name, seconds)

    return 0 if prove_all(list(dict.fromkeys(required)), due, options.minutes * 60, proof) else 1


if __name__ == "__main__":
    sys.exit(main())
