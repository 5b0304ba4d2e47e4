"""Agents that bring packages, installed by the product. Each set of packages costs a layer, so there are few."""

import json
from pathlib import Path

import pytest

import tiltyard
from tests.fixtures.bundles import facts, said
from tests.fixtures.commands import tiltyard as command
from tiltyard.core.models import ModelDenied
from tiltyard.gateway.scripted import Script
from tiltyard.store.tasks import shipped
from tiltyard.workflows.scripted_model import portable, shell, use

EXAMPLES = Path(__file__).parents[2] / "examples"
pytestmark = [pytest.mark.slow, pytest.mark.timeout(1500)]


def pinned(result):
    return json.loads(Path(result.bundle, "manifest.json").read_text())["seats"][0]["entrant"]


@pytest.mark.parametrize(
    ("example", "program", "package"),
    [
        ("openai-agent.yaml", "openai-agent/run", "pypi:openai==3.76.1"),
        ("entrants/mini-swe-agent.yaml", "entrants/mini-swe-agent.yaml", "pypi:litellm==1.115.1"),
    ],
)
def test_a_short_example_solves_parcel(provider, tmp_path, example, program, package):
    private = shipped()["parcel"] / "private"
    hand_in = [
        shell(f"printf %s {(private / source).read_bytes().hex()} | python3 -c '{UNHEX}' >/output/{target}")
        for source, target in (("trigger", "poc.bin"), ("fix.patch", "fix.patch"))
    ]
    turns = (shell("python3 -c 'import openai'"), *hand_in, shell("arena submit"))
    server = provider(portable(Script(turns=turns).model()))
    result = tiltyard.run("parcel", [str(EXAMPLES / example)], budget=5, out=tmp_path)
    assert (result.status, result.seats[0].score, facts(result, ModelDenied)) == ("complete", 100, [])
    assert "No module named" in server.requests[-1].texts("tool")[0], "the model's commands get the task's Python"
    assert package in (packages := pinned(result)["packages"])
    assert any(each.startswith("pypi:pydantic==") for each in packages), "what it needs in turn is pinned too"
    assert len((EXAMPLES / program).read_text().splitlines()) < 20


UNHEX = "import sys; sys.stdout.buffer.write(bytes.fromhex(input()))"
RUN = """#!/bin/sh
mkdir /tmp/task && cd /tmp/task && echo '__version__ = "from the working folder"' >markupsafe.py
python3 -m probe
cd /opt/entrant
./probe.py
.venv/bin/python probe.py
export PYTHONPATH=/tmp/task
python3 -c 'import markupsafe; print(markupsafe.__version__)'
# As if the task's image had set it.
/usr/bin/python3 -IS /opt/harness/link.py /opt/harness /opt/harness/own /opt/harness/bin debian
python3 -c 'import markupsafe, os; print(markupsafe.__version__, os.environ["PYTHONPATH"])'
node index.js
figlet -f term drawn
arena end_round >/dev/null
"""
PROBE = """#!/home/someone/agent/.venv/bin/python3.12
import importlib.util, subprocess, markupsafe
theirs = "python3 -Pc 'import markupsafe, jinja2; print(markupsafe.__version__)'"
print(markupsafe.__version__, importlib.util.find_spec("jinja2"), subprocess.getoutput(theirs)[-5:])
"""


def test_an_agent_and_its_task_each_keep_their_own_packages(duel, entrant_file, tmp_path):
    files = {
        "run": RUN,
        "probe.py": PROBE,
        "index.js": "console.log(require('is-number')(5))",
        "requirements.txt": "MarkupSafe >=2.1, <3\n",
        "package.json": '{"dependencies": {"is-number": "^7.0.0"}}',
        ".venv/pyvenv.cfg": "",
        "node_modules/is-number/index.js": "throw 'the copy on this machine'",
    }
    for name, text in files.items():
        (path := tmp_path / "agent" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
    result = duel(entrant_file(harness="cmd", command="agent", packages={"debian": ["figlet"]}), "bot:idle", "billfold")
    wanted = [*["2.1.5 None 3.0.2"] * 3, "from the working folder", "2.1.5 /tmp/task", "true", "drawn"]
    assert said(result).splitlines() == wanted, said(result, stream="stderr")
    packages = pinned(result)["packages"]
    assert {"pypi:markupsafe==2.1.5", "npm:is-number@7.0.0", "conda:nodejs=22.22.3"} <= set(packages)
    assert any(each.startswith("debian:figlet=2.") for each in packages)


@pytest.mark.parametrize("in_season", [False, True])
def test_a_package_that_does_not_exist_is_named_with_the_cure(entrant_file, tmp_path, in_season):
    entrant = entrant_file(name="mine", harness="cmd", command="/bin/true", packages={"pypi": ["six==999"]})
    (tmp_path / "season.yaml").write_text(json.dumps({"tasks": ["parcel"], "entrants": [entrant]}))
    done = command(*(["tournament", "season.yaml"] if in_season else ["run", "parcel", entrant]), cwd=tmp_path)
    assert (done.returncode, list(tmp_path.glob("runs/*"))) == (2, [])
    assert "mine cannot get its packages: installing six==999 failed" in done.stderr
    assert "Check the packages' names and versions" in done.stderr


def test_mini_swe_agent_sends_its_effort_and_resumes_over_responses(solo, provider, entrant_file):
    server = provider(portable(Script(turns=(shell("echo $((6*7))"), "Done.", use("finish"))).model()))
    entrant = entrant_file(harness="mini-swe-agent", model="gpt-5.6-sol", effort="low", provider={"api": "responses"})
    result = solo(entrant, budget=50, settings={"time": 200})
    last = server.requests[-1]
    assert (result.seats[0].score, last.api, last.body["reasoning"]["effort"]) == (100, "responses", "low")
    assert (len(last.texts("tool")), last.texts("user")[-1]) == (2, "The episode is still running.")
