"""Each example, run as docs/guides/entrants.md says."""

import json
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import tiltyard
from tests.fixtures.bundles import VAULT, facts, said
from tiltyard.compose.entrants import admit
from tiltyard.compose.tasks import open_task
from tiltyard.core.events import ToolCalled
from tiltyard.engine.seated_agent import SeatedAgent
from tiltyard.games.duel.facts import Restarted

EXAMPLES = Path(__file__).parents[2] / "examples"
SERVE = "import typer; from tiltyard.cli.agents import scripted; typer.run(scripted)"


@pytest.fixture
def play(tmp_path, monkeypatch):
    """Plays a duel whose round ends when the example's agent does."""
    run = SeatedAgent._run

    async def then_end(attendance):
        await run(attendance)
        await attendance.seat.call("end_round")

    monkeypatch.setattr(SeatedAgent, "_run", then_end)
    rules = {"rounds": 1, "time": "4m", "probe_interval": "1h", "check_timeout": 30, "early_end": True}
    return lambda entrant: tiltyard.run(
        VAULT, [str(entrant), "bot:idle"], settings=rules, budget=1, out=tmp_path / "runs"
    )


def test_the_program_plays_against_the_scripted_command(play, monkeypatch):
    argv = [sys.executable, "-c", SERVE, EXAMPLES / "script.yaml"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as server:
        try:
            for _ in range(6):
                monkeypatch.setenv(*server.stdout.readline().removeprefix("export ").strip().split("=", 1))
            result = play(EXAMPLES / "program/entrant.yaml")
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0
    assert [call.tool for call in facts(result, ToolCalled, seat="north")][:2] == [
        "get_game_state",
        "trigger_health_check",
    ]
    assert (said(result).splitlines()[-1], result.seats[0].spend.calls) == ("The service is healthy.", 4)


def test_the_plug_in_is_found_by_its_entry_point_and_undoes_a_bad_fix(play, provider, tmp_path, monkeypatch):
    project = tomllib.loads((EXAMPLES / "plugin/pyproject.toml").read_text())["project"]
    (installed := tmp_path / "site/tiltyard_reviewer-1.0.0.dist-info").mkdir(parents=True)
    (installed / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    [(group, points)] = project["entry-points"].items()
    (installed / "entry_points.txt").write_text(f"[{group}]\nreviewer = {points['reviewer']}\n")
    for folder in (installed.parent, EXAMPLES / "plugin"):
        monkeypatch.syspath_prepend(folder)
    provider([(VAULT / "public/notes.py").read_text().replace("wanted.startswith(key)", "wanted == key"), "exit(1)"])
    result = play(EXAMPLES / "plugin/entrant.yaml")
    assert said(result) == "kept the new /srv/app/notes.py\nwent back to the old /srv/app/server.py\n"
    assert [restart.ok for restart in facts(result, Restarted)] == [True, False, True]
    pinned = json.loads(Path(result.bundle, "manifest.json").read_text())["seats"][0]["entrant"]
    assert (pinned["version"].startswith("tiltyard-reviewer 1.0.0 sha256:"), pinned["options"]) == (True, {"files": 2})


def test_the_entrant_files_are_admitted(monkeypatch):
    duel = open_task(str(VAULT))
    local = admit(str(EXAMPLES / "entrants/local-model.yaml"), *duel, "north", None)
    assert (local.upstream.key, local.upstream.access.model, "Advice" in local.brief) == ("", "qwen3:32b", True)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-key")
    assert "--bare" in admit(str(EXAMPLES / "entrants/claude-bare.yaml"), *duel, "north", 10).entrant.flags
