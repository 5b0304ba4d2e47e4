"""A Gymnasium environment on a cached one-seat task, with bundles off. Each round is a reset, which abandons the
episode before it, and three steps that run `true`. Memory, threads, open files, processes, control groups and disk are
counted with an episode in play, after ten rounds of warming up and again after the last.
"""

import argparse
import gc
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import chdir
from functools import partial
from pathlib import Path
from unittest.mock import patch

import psutil

import tiltyard
from tiltyard.sandbox.keeper.runc import cgroups
from tiltyard.sandbox.runc import machine

WARM_UP, STEPS = 10, 3


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def _footprint(folder: str) -> dict[str, float]:
    gc.collect()
    ours, parents = psutil.Process(), set(cgroups.find_parents().values())
    return {
        "memory, MB": round(ours.memory_info().rss / 1e6, 1),
        "Python objects": len(gc.get_objects()),
        "threads": ours.num_threads(),
        "open files": ours.num_fds(),
        "processes": len(ours.children(recursive=True)),
        "control groups, of any episode": sum(len(list(Path(each).glob(f"{cgroups.PREFIX}*"))) for each in parents),
        "entries in the image cache": len(os.listdir(machine.store())),
        "files in the working and temporary folders": len(list(Path(folder).rglob("*"))),
    }


def _spread(name: str, seconds: Sequence[float], target: int) -> str:
    median, slow = 1000 * statistics.median(seconds), 1000 * statistics.quantiles(seconds, n=20)[-1]
    return f"{name}: median {median:.0f} ms, 95th percentile {slow:.0f} ms, of {len(seconds):,} (target {target} ms)"


def main(task: str = "parcel", resets: int = 1000) -> None:
    resetting, stepping = list[float](), list[float]()
    with tempfile.TemporaryDirectory() as folder, chdir(folder), patch.object(tempfile, "tempdir", folder):
        with tiltyard.rl.make(task, out=None) as env:
            for number in range(WARM_UP + resets):
                if number == WARM_UP:
                    before = _footprint(folder)
                resetting.append(_seconds(partial(env.reset, seed=number)))
                stepping += [_seconds(partial(env.step, "true")) for _ in range(STEPS)]
            after = _footprint(folder)
        left = len(psutil.Process().children(recursive=True))
    print(task)
    print(_spread("reset", resetting[WARM_UP:], 1000))
    print(_spread("step", stepping[WARM_UP * STEPS :], 50))
    for name in before:
        print(f"{name}: {before[name]:,} before, {after[name]:,} after {resets:,} resets")
    print(f"processes after closing: {left}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", default="parcel")
    parser.add_argument("--resets", type=int, default=1000)
    main(**vars(parser.parse_args()))
