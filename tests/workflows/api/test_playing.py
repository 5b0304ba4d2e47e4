"""Playing from Python, with real hosts: in a script, in a running loop, and in a notebook's kernel."""

import asyncio
import json
import signal
import subprocess
import sys
from pathlib import Path

import nbformat
import psutil
import pytest
from nbclient import NotebookClient

import tiltyard
from tests.fixtures.seasons import ROOT, eventually, has_ended, manifests
from tiltyard.engine import start_queue
from tiltyard.gateway.access import host_environment
from tiltyard.gateway.scripted import Call, ScriptedServer, Turn

GATED = "'./one', ['bot:gated', 'bot:low']"
SEASON = "{'tasks': ['one'], 'seats': {'attacker': 'bot:gated', 'defender': 'bot:low'}}"

# Tests that run in the background inherit a SIGINT that is ignored.
DEFAULT_CTRL_C = "signal.signal(signal.SIGINT, signal.default_int_handler)"
INTERRUPTED = f"""
import os, signal, threading, time
def interrupt():
    while len(os.listdir("gate")) < 2:
        time.sleep(0.05)
    os.kill(os.getpid(), signal.SIGINT)
threading.Thread(target=interrupt, daemon=True).start()
tiltyard.run({GATED}, out="stopped")
"""


def statuses(out="runs"):
    return sorted((found["status"], bool(found["seal"])) for found in manifests(Path(out)))


@pytest.mark.anyio
async def test_run_works_in_a_running_loop_and_a_task_cancelled_twice_leaves_nothing(gate, capsys):
    before = set(psutil.Process().children(recursive=True))
    playing = asyncio.create_task(tiltyard.run_async("./one", ["bot:gated", "bot:low"]))
    while not gate.waiting():
        assert not playing.done(), playing.result()
        await asyncio.sleep(0.05)
    while playing.cancel():
        await asyncio.sleep(0.001)
    assert (playing.cancelled(), statuses()) == (True, [("interrupted", True)])
    assert set(psutil.Process().children(recursive=True)) <= before
    assert [line for line in capsys.readouterr().err.splitlines() if "s so far" not in line] == []
    result = tiltyard.run(Path("one"), ["bot:high", "bot:low"], progress=True)
    assert [seat.score for seat in result.seats] == [80, 20]
    assert capsys.readouterr().err.endswith("one: complete\n")


@pytest.mark.anyio
async def test_a_script_is_told_of_a_long_wait_for_a_start_slot(gate, capsys, monkeypatch):
    monkeypatch.setattr(start_queue, "_queue", lambda: [start_queue.Ticket(0, 1)] * 1000)
    monkeypatch.setattr(start_queue, "LONG_WAIT_SECONDS", 0)
    playing = asyncio.create_task(tiltyard.run_async("./one", ["bot:high", "bot:low"]))
    while not (told := capsys.readouterr().err):
        assert not playing.done(), playing.result()
        await asyncio.sleep(0.01)
    playing.cancel()
    await asyncio.wait([playing])
    assert told == "one: Waiting for 1,000 other episodes to finish starting (0 s so far)\n"


@pytest.mark.slow
def test_episodes_play_side_by_side_on_a_plain_loop_and_a_models_transcript_reads_back(gate, monkeypatch):
    async def both():
        model = tiltyard.run_async("./one", ["basic:gpt-4o", "bot:low"], budget=1, briefs={"attacker": "brief.md"})
        return await asyncio.gather(model, tiltyard.run_async("./one", ["bot:high", "bot:low"]))

    turns = [Turn(text="Here goes.", calls=[Call(tool="claim", arguments={"points": 55})])]
    Path("brief.md").write_text("Claim points.")
    with ScriptedServer(turns) as server:
        for name, value in host_environment(server.url, "any-key").items():
            monkeypatch.setenv(name, value)
        results = asyncio.run(both())
    assert [result.seats[0].score for result in results] == [55, 80]
    said = [(message.role, message.text) for message in tiltyard.load(results[0].bundle)[0].transcripts["attacker"]]
    start = said.index(("user", "Claim points."))
    assert said[start + 1 : start + 3] == [("assistant", "Here goes."), ("call", json.dumps({"points": 55}))]


@pytest.mark.slow
@pytest.mark.parametrize(
    "script",
    [
        f"tiltyard.run({GATED})",
        f"async def main(): tiltyard.tournament({SEASON})\nasyncio.run(main())",
    ],
    ids=["run", "tournament in a loop"],
)
def test_ctrl_c_stops_a_plain_script_and_all_that_it_started(gate, script):
    Path("script.py").write_text(f"import asyncio, signal, tiltyard\n{DEFAULT_CTRL_C}\n{script}\n")
    with subprocess.Popen([sys.executable, "script.py"], stderr=subprocess.PIPE, text=True) as running:
        eventually(lambda: gate.waiting() or running.poll() is not None)
        started = psutil.Process(running.pid).children(recursive=True)
        running.send_signal(signal.SIGINT)
        assert running.communicate()[1].endswith("KeyboardInterrupt\n")
    assert started
    assert ([each for each in started if not has_ended(each.pid)], statuses()) == ([], [("interrupted", True)])


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_example_notebook_runs_and_an_interrupt_stops_a_cell(gate, tmp_path, monkeypatch):
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    notebook = nbformat.read(ROOT / "examples" / "notebook.ipynb", as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in code)
    stopped = nbformat.v4.new_code_cell(INTERRUPTED, metadata={"tags": ["raises-exception"]})
    left = nbformat.v4.new_code_cell("import psutil\nprint(psutil.Process().children())")
    notebook.cells += [stopped, left]
    NotebookClient(notebook, resources={"metadata": {"path": "."}}).execute()
    for cell in code:
        assert not [output for output in cell.outputs if output.output_type == "stream"], cell.source
    shown = [output.data for cell in code for output in cell.outputs]
    assert sum("<table" in data.get("text/html", "") for data in shown) == len(code)
    assert "The schedule is finished: 2 complete" in [data["text/plain"] for data in shown]
    assert [output.get("ename") or output.data["text/plain"] for output in stopped.outputs] == [
        "Stopped",
        "KeyboardInterrupt",
    ]
    assert (left.outputs[0].text, statuses("stopped")) == ("[]\n", [("interrupted", True)])
