import asyncio
import gc
import os
import pickle
import re
import signal
import subprocess
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

import tiltyard
from tests.fixtures.driving import keepers, manifests, printed
from tests.fixtures.seasons import eventually
from tiltyard import rl
from tiltyard.compose import extras
from tiltyard.engine import episode

CHECKOUT = Path(__file__).parents[2]
BRIEF = "Call finish. Ça suffit.\n"


@pytest.fixture(autouse=True)
def nothing_is_left_running(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    assert keepers() == []


def test_an_episode_is_played_by_commands_and_recorded_in_its_bundle(solo_task):
    with rl.make(solo_task, timeout=1) as env:
        with pytest.raises(gymnasium.error.ResetNeeded, match=r"Call reset\(\)"):
            env.step("true")
        assert env.reset(seed=7) == (BRIEF, {"role": "player", "seed": 7, "real_time": False})
        assert env.step("pwd; echo é >&2; exit 3") == (
            "/root\né\n[exit status 3]\n",
            0,
            False,
            False,
            {"exit_status": 3},
        )
        assert env.step("printf so; sleep 99")[::4] == ("so\n[stopped after 1 s]\n", {"timed_out": True})
        assert env.step("pgrep sleep")[0] == "[exit status 1]\n"
        assert env.step("sleep 99 & echo left running")[0] == "left running\n"
        assert env.step("head -c 3000000 /dev/zero | tr '\\0' x")[0] in env.observation_space
        for bad in ("a\0b", "#" * 200_000, "\ud800"):
            assert env.step(bad)[4]["exit_status"] in (1, 126, 127, 255)
        with pytest.raises(tiltyard.BadInput, match="an action is a shell command, not int"):
            env.step(3)
        seen, reward, terminated, truncated, info = env.step("arena finish")
        with pytest.raises(tiltyard.BadInput, match=r"it has ended.*Call reset\(\)"):
            env.step("true")
    assert (reward, terminated, truncated, info["void"], info["score"]) == (100, True, False, False, 100)
    result = tiltyard.score(info["bundle"])
    assert (result.status, result.seats[0].entrant, result.seats[0].score) == ("complete", "rl", 100)
    assert printed(Path(info["bundle"]))[:3] == [
        ("command", "$ pwd; echo é >&2; exit 3\n"),
        ("stdout", "/root\né\n"),
        ("status", "[exit status 3]\n"),
    ]


def test_live_rewards_add_up_to_the_score_and_a_void_episode_is_a_marked_truncation(counting_task, tmp_path):
    with rl.make(counting_task, reward="live", out=None) as env:
        env.reset()
        rewards = [env.step(command)[1] for command in ("arena echo text=a", "true", "arena echo text=b; arena finish")]
        env.reset()
        _, reward, terminated, truncated, info = env.step("arena nudge text=a")
    assert rewards == [10, 0, 10]
    assert (reward, terminated, truncated) == (0, False, True)
    assert (info["void"], info["fault"], info["reason"]) == (True, "platform", "the referee fell over")
    assert "score" not in info
    assert os.listdir(tmp_path) == ["solo"]


def test_a_background_program_can_print_and_end_the_play_between_steps(counting_task, tmp_path):
    with rl.make(counting_task, out=f"~/{os.path.relpath(tmp_path / 'kept', Path.home().resolve())}") as env:
        env.reset()
        env.step("(until [ -e go ]; do sleep 0.05; done; echo late; sleep 0.3; arena finish) &")
        env.step("touch go")
        eventually(lambda: [each["status"] for each in manifests(tmp_path / "kept")] == ["complete"])
        assert pickle.loads(pickle.dumps(env)).spec.kwargs == env.spec.kwargs
        assert env.step("true")[:3] == ("[not run: this seat's play is over]\n", 0, True)


def test_a_keeper_that_dies_between_steps_voids_the_episode(solo_task):
    with rl.make(solo_task) as env:
        env.reset()
        (launcher,) = keepers()
        launcher.children()[0].kill()
        *_, truncated, info = env.step("true")
    assert (truncated, info["void"], tiltyard.score(info["bundle"]).status) == (True, True, "void")


@pytest.mark.anyio
async def test_environments_run_together_without_a_start_slot_and_can_be_cancelled(solo_task, tmp_path, monkeypatch):
    monkeypatch.setattr(episode, "wait_for_slot", None)
    async with rl.make(solo_task) as one, rl.make(solo_task) as two:
        await asyncio.gather(one.reset_async(), two.reset_async())
        waiting = asyncio.create_task(one.step_async("touch began; sleep 99"))
        assert (await two.step_async("arena finish"))[1] == 100
        waiting.cancel()
        assert (await one.step_async("pgrep sleep"))[4] == {"exit_status": 1}
    assert sorted(each["status"] for each in manifests(tmp_path / "runs")) == ["complete", "interrupted"]


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("parcell", {}, 'Did you mean "parcel"'),
        ("parcel", {"max_step": 3}, 'Did you mean "max_steps"'),
        ("parcel", {"max_steps": 0}, "max_steps"),
        ("parcel", {"reward": "dense"}, "Choose from: final, live"),
        ("parcel", {"opponent": "bot:idle"}, "one seat"),
        ("parcel", {"settings": {"hint": 1}}, 'Did you mean "hints"'),
        ("lockers", {"opponent": Path("absent.yaml")}, "no such entrant file"),
        ("lockers", {"seat": "east"}, "Choose from: north, south"),
        ("lockers", {"opponent": "bot:atacker"}, 'Did you mean "attacker"'),
    ],
)
def test_bad_input_is_refused_before_anything_starts(task, options, message):
    with pytest.raises(tiltyard.BadInput, match=message):
        rl.make(task, **options)


@pytest.mark.parametrize(
    ("make", "library"),
    [(rl.make, "gymnasium"), (rl.make_parallel, "pettingzoo"), (tiltyard.inspect_task, "inspect-ai")],
)
def test_a_missing_extra_gets_the_command_that_installs_it(make, library, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda _: None)
    with pytest.raises(tiltyard.NotReady, match=f"pip install .*{library}"):
        make("parcel")


@pytest.mark.slow
def test_it_passes_gymnasiums_checks_and_a_forgotten_one_closes_itself(solo_task):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        check_env(rl.make(solo_task, out=None))
    gc.collect()


@pytest.mark.slow
@pytest.mark.parametrize("vector", [gymnasium.vector.SyncVectorEnv, gymnasium.vector.AsyncVectorEnv])
def test_gymnasiums_vector_environments_carry_any_text(vector, solo_task):
    with rl.make(solo_task, out=None) as inherited:
        if vector is gymnasium.vector.AsyncVectorEnv:
            inherited.reset()
        envs = vector([partial(rl.make, solo_task, out=None)] * 2)
    try:
        assert envs.reset(seed=1)[0] == (BRIEF, BRIEF)
        seen, rewards, terminated, _, _ = envs.step(("echo 中", "arena finish"))
        assert (seen[0], list(rewards), list(terminated)) == ("中\n", [0, 100], [False, True])
        assert envs.step(("true", "true"))[0] == ("", BRIEF)
    finally:
        envs.close()


_PAUSED = """
import os, signal, time, tiltyard
from tiltyard.engine import stalls

stalls.LONG_PAUSE = 1
env = tiltyard.rl.make("parcel", settings={"time": 3, "attempts": 2}, max_steps=3)
env.reset()
os.kill(os.getpid(), signal.SIGSTOP)
time.sleep(1.5)
print(repr(env.step("true")[:4]))
print("Attempt 1" in env.step("arena submit")[0].title(), end=" ")
print(repr((last := env.step("true"))[1:4]), last[4]["void"])
env.reset()
"""


@pytest.mark.slow
def test_a_stopped_trainer_loses_no_time_and_its_exit_seals_the_bundle(tmp_path):
    with subprocess.Popen([sys.executable, "-c", _PAUSED], stdout=subprocess.PIPE, text=True) as trainer:
        os.waitid(os.P_PID, trainer.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        time.sleep(2.5)
        trainer.send_signal(signal.SIGCONT)
        assert trainer.stdout.read().splitlines() == ["('', 0.0, False, False)", "True (0.0, False, True) False"]
    sealed = [each["status"] for each in manifests(tmp_path / "runs") if each["seal"]]
    assert sorted(sealed) == ["complete", "interrupted"]


@pytest.mark.slow
def test_the_example_policy_learns_and_a_secret_that_was_copied_before_it_began_is_still_found():
    """One test, so that the example serves as the long pause between two steps."""
    with rl.make("ready-secrets-status", out=None) as env:
        began = time.monotonic()
        env.reset()
        env.step('curl -H "Authorization: Bearer $(jq -r .token job.json)" "app/api/status?verbose=1" -so copy')
        # The search goes back five seconds further than it is told to.
        long_enough = 2 * time.monotonic() - began + 6
        said = subprocess.check_output([sys.executable, CHECKOUT / "examples/training/tabular.py"], text=True)
        time.sleep(max(0, long_enough - time.monotonic()))
        info = env.step("arena submit_report verdict=vulnerable evidence=Seen. tests=[]")[4]
    first, last = map(int, re.findall(r"\d+", said.splitlines()[-1]))
    assert first < 50 < last
    assert any(note.startswith("secret_copied: the file /work/copy") for note in info["notes"])
