"""CPU time and peak memory of a command that is given a huge file of the wrong kind, and refuses it.

Each file has `SIZE` megabytes (60), and again a tenth as many. A file over 64 MiB is refused unread, as is a YAML file
over 512 KiB, so for 60 MB the list of values has 500 KB, and the short lists 100 KB. Those break no limit, and so are
parsed in full. Each figure is one run, with Python's start.
"""

import random
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.costs import cost_of, two_sizes

BUNDLE = Path(__file__).parents[1] / "tests" / "golden" / "bundle-2"
_RANK, _SEASON = ("table.csv", "rank {file}", 2), ("season.yaml", "tournament --dry-run {file}", 2)
_HEADER = b"a,b,winner,note\n"
# What the file is, its content at a size in bytes, and its name, the command and the exit status.
_CASES: dict[str, tuple[Callable[[int], bytes], tuple[str, str, int]]] = {
    "a CSV on one line": (lambda size: b"x," * (size // 2), _RANK),
    "a CSV with no header": (lambda size: (b"x," * 1000 + b"\n") * (size // 2001), _RANK),
    "a CSV with a quote left open": (lambda size: _HEADER + b'"' + (b"x" * 99 + b"\n") * (size // 100), _RANK),
    "a CSV of 600,000 rows": (
        lambda size: _HEADER + (b"p,q,a,".ljust(size // 600_000 - 1, b"x") + b"\n") * 600_000,
        _RANK,
    ),
    "a CSV of empty lines": (lambda size: b"\n" * size, _RANK),
    "random bytes as a CSV": (lambda size: random.Random(0).randbytes(10**6) * (size // 10**6), _RANK),
    "a season on one line": (lambda size: b"x," * (size // 2), _SEASON),
    "a season with a list of values": (lambda size: b"tasks: [" + b"1," * (size // 240) + b"]", _SEASON),
    "a season with many short lists": (
        lambda size: b"tasks: [" + (b"[" + b"1," * 99 + b"],") * (size // 120_000) + b"]",
        _SEASON,
    ),
    "a bundle's log on one line": (lambda size: b"[" * size, ("events.jsonl", "score {folder}", 1)),
    "a bundle's manifest as a list": (lambda size: b"[" + b"1," * (size // 2), ("manifest.json", "score {folder}", 1)),
}


def main() -> None:
    for label, (content, (name, command, status)) in _CASES.items():
        figures = []
        for megabytes in two_sizes(60):
            with tempfile.TemporaryDirectory() as folder:
                shutil.copytree(BUNDLE, folder, dirs_exist_ok=True)
                (file := Path(folder, name)).write_bytes(content(megabytes * 10**6))
                words = (word.format(file=file, folder=folder) for word in command.split())
                cost = cost_of("-m", "tiltyard", *words, status=status)
                if "Traceback" in cost.errors:
                    raise RuntimeError(cost.errors)
                figures.append(f"{megabytes:3} MB: {cost}")
        print(
            f"{label:31} {'   '.join(figures)}   {' '.join(cost.errors.rpartition(name)[2].split())[:60]}", flush=True
        )
