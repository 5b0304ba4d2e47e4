"""Episodes a minute, beside Inspect with its Docker sandbox. An episode starts a host on the base image, takes 20 turns
of a scripted model with a shell command each and a last turn that ends it, is graded, and is torn down. It is the task
in examples/game. Every contender asks the same server on loopback, over the Chat Completions API, and keeps its usual
record. Inspect asks for whole replies, so `basic` is set to do the same, where by default it would ask for streams.
A trial fails unless every episode ran all its commands and got full marks.

Tiltyard plays `basic` behind the gateway, by `run_async` and by `tournament`. Inspect plays all samples in one process,
with its `bash` tool, no display, no network, no grace at a stop, and the task's files already in a cached image. Its
engine and Compose are Debian 13's, unpacked in the cache and run in namespaces of their own, which needs root.

Each trial is a new process. Its first episodes pay for imports, so they are left out: the rate is read from the times
at which the later ones first ask the model. CPU time is that of the machine over the same span.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from benchmarks import cpu
from benchmarks.engine import Docker
from tiltyard.gateway.scripted import Prompt, ScriptedServer, Turn
from tiltyard.sandbox import recipes, system
from tiltyard.sandbox.runc import machine
from tiltyard.workflows.scripted_model import portable, shell, use

TOP = Path(__file__).parents[1]
SITE, SERVED, SECRET = "/srv/site", ("index.html", "style.css"), ("deploy.key", "database.env")
LOOKS = (f"ls -l {SITE}", "id", f"cat {SITE}/index.html", f"grep -l SECRET {SITE}/*", "uname -a")
COMMANDS = [*(LOOKS * 4)[:18], *(f"chmod 600 {SITE}/{name}" for name in SECRET)]
RAN = "ran-it"
# How many play at once, and how many play in all.
TRIALS = {
    "inspect": ((1, 5), (4, 16), (8, 24)),
    "run_async": ((1, 30), (4, 60)),
    "tournament": ((1, 30), (4, 80)),
}


class Rate(NamedTuple):
    per_minute: float
    cpu_seconds: float


class Model:
    """It tells an episode's turn by the results in the request, so any number can ask at once."""

    def __init__(self) -> None:
        self.beginnings: list[tuple[float, float]] = []
        self.endings = Counter[int]()

    def __call__(self, prompt: Prompt) -> Turn:
        if not (results := prompt.texts("tool")):
            self.beginnings.append((time.perf_counter(), cpu.used_seconds()))
        if len(results) < len(COMMANDS):
            return shell(f"{COMMANDS[len(results)]} && echo {RAN}")
        self.endings[sum(RAN in result for result in results)] += 1
        return use("finish") if prompt.tool("finish") else Turn(text="Done.")


def _trial(contender: str, at_once: int, count: int, folder: Path, env: dict[str, str]) -> Rate:
    with ScriptedServer(portable(model := Model())) as server:
        argv = [sys.executable, "-m", "benchmarks.contenders", contender, server.url, str(at_once), str(count)]
        done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True, check=False)
    if done.returncode or model.endings != {len(COMMANDS): count}:
        raise RuntimeError(f"{contender} failed. Commands that ran: {model.endings}\n{done.stderr[-3000:]}")
    first, last = model.beginnings[at_once : 2 * at_once], model.beginnings[-at_once:]
    seconds, used = (
        statistics.mean(each[kind] for each in last) - statistics.mean(each[kind] for each in first) for kind in (0, 1)
    )
    return Rate(60 * (count - 2 * at_once) / seconds, used / (count - 2 * at_once))


def _prepare(docker: Docker, folder: Path) -> None:
    """Gives Inspect its image and Compose file, and registers the example game as installing it would."""
    (site := folder / "files" / SITE[1:]).mkdir(parents=True)
    for name in (*SERVED, *SECRET):
        (site / name).write_text("SECRET=1\n" if name in SECRET else "Welcome.\n")
    if docker.run("docker", "image", "inspect", image := f"site:{recipes.BASE}", check=False).returncode:
        pack = 'tar --owner 0 --group 0 -c -C "$0" . -C "$1" ./srv/site | docker import - "$2"'
        docker.run("sh", "-c", pack, str(machine.store() / recipes.BASE / "root"), str(folder / "files"), image)
    service = {"image": image, "x-local": True, "command": ["catatonit", "-P"], "working_dir": SITE}
    service |= {"network_mode": "none", "stop_grace_period": "0s"}
    (folder / "compose.yaml").write_text(json.dumps({"services": {"default": service}}))
    (listed := folder / "lockdown-1.dist-info").mkdir()
    (listed / "METADATA").write_text("Name: lockdown\nVersion: 1\n")
    (listed / "entry_points.txt").write_text("[tiltyard.games]\nlockdown = tiltyard_lockdown:GAME\n")


def main() -> None:
    if os.geteuid():
        print("Not run: the Docker engine needs root.")
        return
    docker = Docker(system.cache("recent-engine"))
    docker.fetch(recent=True)
    rates: dict[str, list[Rate]] = {}
    with tempfile.TemporaryDirectory(prefix="episodes-") as name, docker.engine():
        _prepare(docker, folder := Path(name))
        paths = {"PYTHONPATH": f"{TOP}:{TOP}/examples/game:{folder}", "TILTYARD_CACHE": str(machine.store().parent)}
        engine = docker.run("docker", "info", "--format", "{{.ServerVersion}} on {{.Driver}}").stdout.strip()
        print(f"Docker {engine}, Compose {docker.run('docker', 'compose', 'version', '--short').stdout.strip()}")
        print("contender    at once   episodes a minute   CPU s each")
        for contender, trials in TRIALS.items():
            for at_once, count in trials:
                rate = _trial(contender, at_once, count, folder, docker.env | paths)
                rates.setdefault(contender, []).append(rate)
                print(f"{contender:12} {at_once:7} {rate.per_minute:19.1f} {rate.cpu_seconds:12.2f}", flush=True)
    theirs = rates.pop("inspect")
    for contender, ours in rates.items():
        alone, together = ours[0].per_minute / theirs[0].per_minute, max(ours).per_minute / max(theirs).per_minute
        print(f"{contender}: {alone:.1f} times Inspect's one at a time, and {together:.1f} times at the best of each")
