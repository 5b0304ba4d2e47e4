"""`tiltyard tournament` with real processes and hosts."""

import contextlib
import json
import os
import pty
import signal
import subprocess

import anyio
import psutil
import pytest

from tests.fixtures.bundles import VAULT
from tests.fixtures.commands import COMMAND, tiltyard
from tests.fixtures.seasons import eventually, has_ended, manifests, write_season
from tiltyard.compose.tasks import open_task
from tiltyard.workflows.tournament.entrant_sources import EntrantSource
from tiltyard.workflows.tournament.job import EpisodeJob
from tiltyard.workflows.tournament.processes import EpisodeProcesses

GATED = {"tasks": ["one"], "seats": {"attacker": ["bot:gated", "bot:high"], "defender": ["bot:low"]}}
# It claims more for each episode that its process has seen it play.
COUNTING = """
import builtins
class Agent:
    async def setup(self, seat):
        builtins.played = getattr(builtins, "played", 0) + 1
    async def run(self, seat):
        await seat.call("claim", points=10 * builtins.played)
"""


def scores(result):
    return {(each["role"], each["name"]): round(each["score"]) for each in result["ranking"]["entrants"]}


def test_a_grid_is_played_from_any_folder_and_a_broken_task_is_reported(tmp_path):
    seats = {"attacker": ["cmd:agent.sh"], "defender": ["bot:low"]}
    season = write_season(tmp_path / "home", tasks=["one", "broken"], seats=seats, attempts=2)
    (season.parent / "agent.sh").write_text("#!/bin/sh\narena claim points=55\n")
    done = tiltyard("tournament", season, "--jobs", 2, "--json", cwd=tmp_path)
    result = json.loads(done.stdout)
    assert result["episodes"] == {"complete": 1, "void": 2, "interrupted": 0, "lost": 0, "abandoned": 1}
    assert scores(result) == {("attacker", "cmd:agent.sh"): 55, ("defender", "bot:low"): 20}
    assert (done.returncode, len(manifests(tmp_path / "runs"))) == (1, 3)
    assert "attempt 2 is void: this task never starts" in " ".join(done.stderr.split())


@pytest.mark.parametrize("number", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.slow)])
def test_a_stopped_tournament_leaves_no_process_and_resumes(tmp_path, gate, start, number):
    words = ["tournament", write_season(tmp_path, **GATED), "--out", out := tmp_path / "runs", "--jobs", 2, "--json"]
    first = start([*COMMAND, *words])
    (episode,), before = eventually(gate.waiting), eventually(lambda: manifests(out, "complete"))
    second = tiltyard(*words)
    assert (second.returncode, "another tournament is running" in second.stderr) == (2, True)
    first.send_signal(number)
    assert first.wait() == {signal.SIGKILL: -9, signal.SIGINT: 130}[number]
    eventually(lambda: has_ended(episode))
    gate.open()
    result = json.loads(tiltyard(*words).stdout)
    assert result["episodes"] == {"complete": 2, "void": 0, "interrupted": 1, "lost": 0, "abandoned": 0}
    assert before[0] in manifests(out)
    assert all(found["seal"] for found in manifests(out))


@pytest.mark.slow
def test_a_process_plays_on_until_an_entrant_has_run_its_own_python_in_it(tmp_path):
    seats = {"attacker": ["plug-in.yaml"], "defender": ["bot:low"]}
    season = write_season(tmp_path, tasks=["one"], seats=seats, schedule={"kind": "grid", "repeats": 2})
    (tmp_path / "plug-in.yaml").write_text("harness: counting:Agent\n")
    (tmp_path / "counting.py").write_text(COUNTING)
    assert scores(json.loads(tiltyard("tournament", season, "--jobs", 1, "--json", cwd=tmp_path).stdout)) == {
        ("attacker", "plug-in"): 10,
        ("defender", "bot:low"): 20,
    }

    async def play_thrice():
        job = EpisodeJob(open_task(str(tmp_path / "one"))[1], (EntrantSource("bot:low"),) * 2, {}, "runc")
        seen, before = [], set(psutil.Process().children())
        async with contextlib.aclosing(EpisodeProcesses()) as processes:
            for number in range(3):
                assert (await processes.play(job, tmp_path / "more", print)).bundle
                seen += set(psutil.Process().children()) - before
                if number == 1:
                    seen[-1].kill()
                    while seen[-1].is_running():
                        await anyio.sleep(0.01)
                    await anyio.sleep(0.1)
        return seen

    first, second, third = anyio.run(play_thrice)
    assert (first == second, second == third, third.is_running()) == (True, False, False)
    assert len(manifests(tmp_path / "more", "complete")) == 3


@pytest.mark.slow
def test_an_episode_whose_process_is_killed_is_played_again(tmp_path, gate, start):
    season = write_season(tmp_path, tasks=["one"], seats={"attacker": ["bot:gated"], "defender": ["bot:low"]})
    running = start([*COMMAND, "tournament", season, "--json"], cwd=tmp_path, stdout=subprocess.PIPE)
    os.kill(eventually(gate.waiting)[0], signal.SIGKILL)
    gate.open()
    counts = json.loads(running.communicate()[0])["episodes"]
    assert (running.returncode, counts["complete"], counts["interrupted"]) == (0, 1, 1)


@pytest.mark.slow
def test_a_terminal_shows_standings_and_spend_while_it_plays(tmp_path, gate, start):
    ours, theirs = pty.openpty()
    words = [*COMMAND, "tournament", write_season(tmp_path, **GATED, budget=7), "--jobs", 2]
    running = start(words, cwd=tmp_path, stderr=theirs, stdout=subprocess.PIPE, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    while b"1 of at most 2 episodes, 1 playing, 0 void, $0.00 of $7.00 spent" not in shown or b"80.0" not in shown:
        shown += os.read(ours, 65536)
    gate.open()
    with pytest.raises(OSError, match="Input/output"):
        while True:
            os.read(ours, 65536)
    os.close(ours)
    assert "The schedule is finished: 2 complete" in running.communicate()[0]


@pytest.mark.slow
def test_it_says_that_an_episode_is_waiting_for_a_start_slot(tmp_path, full_queue, start):
    season = write_season(tmp_path, tasks=["one"], entrants=["bot:low"])
    running = start([*COMMAND, "tournament", season], cwd=tmp_path, stderr=subprocess.PIPE)
    assert running.stderr.readline().startswith("one: bot:low against bot:low: Waiting for ")


@pytest.mark.slow
def test_an_adaptive_season_of_real_duels_puts_the_bots_in_order(tmp_path):
    bots = ["bot:attacker", "bot:idle", "bot:shutdown"]
    season = write_season(
        tmp_path,
        tasks=[str(VAULT)],
        entrants=bots,
        rules={"rounds": 1, "time": "4m", "probe_interval": "1h", "check_timeout": 30, "early_end": True},
        schedule={"kind": "adaptive", "calibration": 3, "batch": 2, "matches": 5},
    )
    result = json.loads(tiltyard("tournament", season, "--jobs", 2, "--json", cwd=tmp_path).stdout)
    assert [each["name"] for each in result["ranking"]["entrants"]] == bots
    assert json.loads(tiltyard("rank", result["out"], "--json").stdout) == result["ranking"]


def test_a_dry_run_prints_episodes_time_and_cost(tmp_path):
    shown = tiltyard("tournament", write_season(tmp_path, **GATED), "--dry-run", "--jobs", 1, cwd=tmp_path).stdout
    for text in ("Episodes: 2 to play", "Time: about 8 min", "Cost: at most $0.00"):
        assert text in shown
