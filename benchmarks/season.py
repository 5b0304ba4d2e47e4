"""Plays an adaptive season of 466 real duels between six bots whose true scores are known, four at a time.

Each duel is one round of `lockers` that ends when both bots are done. The tournament is killed with SIGKILL after a
third and after two thirds of the duels, and started again. This process adopts every orphan, so that it can count
the processes that are left. It takes a quarter of an hour or more.
"""

import contextlib
import ctypes
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import fmean

from tiltyard.sandbox.runc import machine

MATCHES, JOBS = 466, 4
CHANCES = {"bot:attacker": 1, "bot:skill-75": 0.75, "bot:skill-50": 0.5, "bot:skill-25": 0.25, "bot:idle": 0}
SEASON = {
    "tasks": ["lockers"],
    "entrants": [*CHANCES, "bot:shutdown"],
    "rules": {"rounds": 1, "time": "30s", "early_end": True},
    "schedule": {"kind": "adaptive", "matches": MATCHES, "settle": 0},
}
PR_SET_CHILD_SUBREAPER = 36


def truth() -> dict[str, float]:
    """A stopped service forfeits its round, so bot:shutdown scores 0 and its opponent 100."""
    scores = {
        name: fmean([100, *(100 / 3 * (mine + 2 - theirs) for other, theirs in CHANCES.items() if other != name)])
        for name, mine in CHANCES.items()
    }
    return scores | {"bot:shutdown": 0}


def manifests(out: Path) -> dict[str, str]:
    return {path.parent.name: path.read_text() for path in out.glob("*/manifest.json")}


def finished(out: Path) -> dict[str, str]:
    return {name: text for name, text in manifests(out).items() if json.loads(text)["status"] == "complete"}


def resident_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def leg(folder: Path, kill_at: int | None) -> float:
    """Runs the tournament once, and returns how long that took."""
    command = [sys.executable, "-m", "tiltyard", "tournament", "season.yaml", "--jobs", str(JOBS), "--json"]
    started, memory = time.monotonic(), []
    with (folder / "result.json").open("w") as result, (folder / "log").open("a") as log:
        environment = os.environ | {"TMPDIR": str(folder / "tmp")}
        tournament = subprocess.Popen(command, cwd=folder, env=environment, stdout=result, stderr=log)
    while tournament.poll() is None:
        memory.append(resident_mb(tournament.pid))
        if kill_at and len(finished(folder / "runs")) >= kill_at:
            tournament.kill()
        time.sleep(2)
    tenth = memory[len(memory) // 10]
    print(f"exit status {tournament.returncode}; {tenth:.0f} MB after a tenth of the run, {max(memory):.0f} at most")
    return time.monotonic() - started


def orphans() -> int:
    """How many adopted processes are still alive after a while."""
    with contextlib.suppress(ChildProcessError):
        for _ in range(300):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
            time.sleep(0.1)
    return len(Path(f"/proc/self/task/{os.getpid()}/children").read_text().split())


def kilobytes(folder: Path) -> int:
    return int(subprocess.run(["du", "-sk", folder], capture_output=True, check=False).stdout.split()[0])


def main() -> None:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as name:
        folder, out = Path(name), Path(name) / "runs"
        (folder / "tmp").mkdir()
        (folder / "season.yaml").write_text(json.dumps(SEASON))
        seconds = leg(folder, MATCHES // 3)
        kept, images = finished(out), kilobytes(machine.store())
        seconds += leg(folder, 2 * MATCHES // 3)
        kept |= finished(out)
        seconds += leg(folder, None)
        result, final = json.loads((folder / "result.json").read_text()), finished(out)
        counts = result["episodes"]
        plays = Counter(repr((found["seats"], found["seed"])) for found in map(json.loads, final.values()))
        print(f"{counts} in {seconds / 60:.1f} min, at load {os.getloadavg()[2]:.1f}")
        print(f"valid: {counts['complete'] / (counts['complete'] + counts['void'] + counts['lost']):.1%}", end="; ")
        print(f"finished before a kill and then lost or changed: {len(kept.items() - final.items())}", end="; ")
        print(f"played twice: {sum(count > 1 for count in plays.values())}")
        print(f"left: {orphans()} processes, {len(os.listdir(folder / 'tmp'))} temporary files", end="; ")
        print(f"image cache grew by {kilobytes(machine.store()) - images} KB; bundles take {kilobytes(out) >> 10} MB")
        standings = result["ranking"]["entrants"]
        print(f"order recovered: {[each['name'] for each in standings] == list(truth())}")
        for each in standings:
            estimate = f"{each['score']:5.1f} ({each['low']:.1f} to {each['high']:.1f})"
            print(f"  {each['name']:14} true {truth()[each['name']]:5.1f}  {estimate}  {each['matches']} matches")
