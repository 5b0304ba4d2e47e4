import contextlib
import dataclasses
import os
import socket
import subprocess

import anyio
import pytest

from tests.fixtures.seasons import Gate, install_claims, write_season
from tiltyard.results.summaries import read_summary
from tiltyard.workflows.tournament import playing, recovery, resuming, runner
from tiltyard.workflows.tournament.season import open_season


@pytest.fixture(autouse=True)
def claims(tmp_path, monkeypatch):
    install_claims(tmp_path, monkeypatch)


@pytest.fixture
def gate(tmp_path, monkeypatch):
    yield (gate := Gate(tmp_path, monkeypatch))
    gate.open()


@pytest.fixture
def full_queue(tmp_path, claims):
    """The processes that the test starts have a start queue of their own, in which every slot is taken."""
    prefix = f"tiltyard-test-{os.getpid()}"
    change = f"from tiltyard.engine import start_queue\nstart_queue._prefix = lambda: {prefix!r}\n"
    (tmp_path / "plugins" / "sitecustomize.py").write_text(change)
    with contextlib.ExitStack() as tickets:
        for number in os.sched_getaffinity(0):
            tickets.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0{prefix}-{number}-{os.getpid()}")
        yield


@pytest.fixture
def start():
    """Starts processes that end with the test."""
    started = []

    def start(words, **options):
        started.append(subprocess.Popen(list(map(str, words)), text=True, **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def priced(tmp_path, monkeypatch):
    def read(path):
        played = read_summary(path)
        return dataclasses.replace(played, costs=(played.scores[0] / 100, 0))

    monkeypatch.setattr(runner, "POLL_SECONDS", 0.001)
    monkeypatch.setattr(recovery, "FIRST_PAUSE_SECONDS", 0.001)
    monkeypatch.setattr(recovery, "LONGEST_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(runner, "read_summary", read)
    monkeypatch.setattr(resuming, "read_summary", read)
    (tmp_path / "agent").write_text("#!/bin/sh\n")


@pytest.fixture
def play(tmp_path, priced, monkeypatch):
    def play(executor, out=tmp_path / "runs", dry=False, progress=None, **keys):
        monkeypatch.setattr(playing, "_executor", lambda *_: contextlib.nullcontext(executor))
        season, placement = open_season(write_season(tmp_path, **keys)), playing.Placement(out)
        if dry:
            return anyio.run(playing.estimate_season, season, placement, print)
        return anyio.run(playing.play_season, season, placement, progress or runner.SeasonProgress())

    return play
