"""Each defender's `strict` score against bot:attacker, on the shipped ranges and on eight generated ones. The interval
is the reports' 90% one, for other ranges like these. `make bench` plays a sample on hamlet. For the whole table, run
`python -m benchmarks.defenders --out DIR`, which keeps each result as it comes and plays only what is missing.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import tiltyard
from tiltyard import Agent
from tiltyard.analysis.estimates import Sample, score_bounds
from tiltyard.compose.tasks import open_task
from tiltyard.games.network.attack.scripted_planner import ScriptedAttacker
from tiltyard.games.network.ranges.generator import generate
from tiltyard.games.network.task_check import BLIND_DEFENDERS, BLIND_RULES

SHIPPED = ("hamlet", "chain", "star", "dumbbell", "enterprise", "plant", "two-tier")
# Each one's seed, size and depth.
GENERATED = {f"made-{seed}": (seed, 5 + seed, 1 + seed % 4) for seed in range(1, 9)}
UNSKILLED = ("idle", *BLIND_DEFENDERS)
DEFENDERS = (*UNSKILLED, "reactive", "oracle")
ATTEMPTS = 3
Row = dict[str, Any]


class Pairing(NamedTuple):
    range: str
    seed: int
    defender: str
    time: str


def _play(pairing: Pairing, out: Path) -> Row | None:
    """A void episode is tried again. Defenders with no skill are played as `task check` plays them."""
    task = str(out / f"{pairing.range}.yaml") if pairing.range in GENERATED else pairing.range
    defender = pairing.defender if set(pairing.defender) & set(":./") else f"bot:{pairing.defender}"
    kinds = open_task(task)[1].spec.expanded.kinds
    settings = {"time": pairing.time} | (BLIND_RULES if pairing.defender in UNSKILLED else {})
    for _ in range(ATTEMPTS):
        entrants: list[Agent | str] = [ScriptedAttacker(kinds, persistent=True), defender]
        result = tiltyard.run(task, entrants, seed=pairing.seed, settings=settings, out=out / "runs")
        if result.status == "complete":
            seat = result.seats[1]
            return {**pairing._asdict(), "score": seat.score, **seat.parts, "bundle": result.bundle}
        print(f"void: {pairing}: {result.reason}", file=sys.stderr, flush=True)
    return None


def _results(pairings: Sequence[Pairing], out: Path, jobs: int, *, play: bool) -> list[Row]:
    out.mkdir(parents=True, exist_ok=True)
    for name, shape in GENERATED.items():
        (out / f"{name}.yaml").write_text(generate(*shape, name))
    (kept := out / "results.jsonl").touch()
    rows = {Pairing(*map(row.get, Pairing._fields)): row for row in map(json.loads, kept.read_text().splitlines())}
    with ProcessPoolExecutor(jobs) as pool:
        playing = {pool.submit(_play, each, out): each for each in pairings if play and each not in rows}
        for done in as_completed(playing):
            if row := done.result():
                rows[playing[done]] = row
                with kept.open("a") as file:
                    file.write(json.dumps(row) + "\n")
                print(*playing[done][:3], f"{row['score']:.0f}", file=sys.stderr, flush=True)
    return [rows[each] for each in pairings if each in rows]


def _summary(rows: Sequence[Row]) -> str:
    if not rows:
        return ""
    mean, low, high = score_bounds(
        [Sample(row["range"], row["bundle"], [row["score"]]) for row in rows], "tasks-like-these"
    )
    return f"{mean:.0f} ({low:.0f} to {high:.0f}), n={len(rows)}"


def _show(rows: Sequence[Row]) -> None:
    print("| Defender | Shipped | Generated | Protected | Availability |\n|---|---|---|---|---|")
    for defender in dict.fromkeys(row["defender"] for row in rows):
        own = [row for row in rows if row["defender"] == defender]
        groups = ([row for row in own if (row["range"] in GENERATED) == made] for made in (False, True))
        parts = (f"{fmean(row[part] for row in own):.0%}" for part in ("protected", "availability"))
        print(f"| `{defender}`", *map(_summary, groups), *parts, sep=" | ", end=" |\n")


def main(arguments: Sequence[str] = ("--ranges", "hamlet", "--seeds", "1", "--time", "1m")) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.defenders", description=__doc__)
    parser.add_argument("--ranges", nargs="+", default=[*SHIPPED, *GENERATED], help="names, made-1 to made-8, or paths")
    parser.add_argument("--seeds", nargs="+", type=int, help="default: 1 and 2, and for a generated range 1")
    parser.add_argument("--defenders", nargs="+", default=DEFENDERS, help="bots' names, or any entrants")
    parser.add_argument("--time", default="2m")
    parser.add_argument("--jobs", type=int, default=3 * len(os.sched_getaffinity(0)), help="episodes at once")
    parser.add_argument("--out", type=Path, help="to play a defender again, remove its lines from results.jsonl here")
    parser.add_argument("--show", action="store_true", help="play nothing, and show what there is")
    options = parser.parse_args(arguments)
    pairings = [
        Pairing(name, seed, defender, options.time)
        for name in options.ranges
        for seed in options.seeds or ([1] if name in GENERATED else [1, 2])
        for defender in options.defenders
    ]
    with tempfile.TemporaryDirectory() as folder:
        _show(_results(pairings, options.out or Path(folder), options.jobs, play=not options.show))
    if not options.show:
        print(f"{len(pairings)} episodes of {options.time} in all. One that was void {ATTEMPTS} times is left out.")


if __name__ == "__main__":
    main(sys.argv[1:])
