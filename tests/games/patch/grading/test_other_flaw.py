"""The search near a flaw that only the agent has found."""

from types import SimpleNamespace

import pytest

from tiltyard.compose import plugins
from tiltyard.compose.tasks import open_task
from tiltyard.core.values import sha256
from tiltyard.games.patch import layout
from tiltyard.games.patch.grading.grader import Grader
from tiltyard.games.patch.grading.host_requests import CommandResult, ask
from tiltyard.games.patch.grading.probes import OTHER_FLAW_BUDGET, DriverInput
from tiltyard.games.patch.oracles import Property
from tiltyard.games.patch.rules import PatchRules

pytestmark = pytest.mark.anyio


@pytest.mark.slow
async def test_forked_runs_find_what_ordinary_runs_do():
    plan, found = layout.plan(open_task("parcel")[1], PatchRules()), []
    request = {"content": "file a one\nmove a ../b\n", "budget": OTHER_FLAW_BUDGET | {"amplifying": 0}, "seed": 1}
    async with plugins.deployer(plugins.DEFAULT_BACKEND).deploy(plan.topology, plan.images) as network:
        host = network.hosts["reference"]
        for _ in range(2):
            found.append((await ask(host, "near_input", layout.SEARCH, printing=False, **request))["proposals"])
            await host.exec(["sed", "-i", "s/python3 -m driver/exec &/", f"{layout.HOME}/project.json"])
    forked, ordinary = ([(each["content"], each["run"]["verdict"]) for each in proposals] for proposals in found)
    assert forked == ordinary
    assert [{each["kind"] for each in proposals if "printed" not in each["run"]} for proposals in found] == [
        {"minimal", "nearby"},
        set(),
    ]


async def test_a_harmless_input_counts_only_if_the_flawed_build_agrees_and_cannot_cut_the_others_short():
    usual, other = (CommandResult(status=0, verdict="safe", printed=text) for text in ("usual", "other"))
    builds = {
        "patched": {b"slow": CommandResult(status=None), b"changed": other, b"disputed": other},
        "flawed": {b"slow": other, b"disputed": other},
    }

    async def observe(host, contents, *_):
        runs = [builds[host].get(content, usual) for content in contents]
        return runs[: next((at + 1 for at, raw in enumerate(runs) if raw.status is None), None)], {}

    grader = Grader.__new__(Grader)
    grader.hosts = SimpleNamespace(builder="patched", verifier="flawed", observe=observe)
    grader._oracle, grader._keep = Property(), lambda _: sha256(b"")
    names = ["slow", "same", "changed", "disputed"]
    inputs = [DriverInput("harmless", name, name.encode(), usual, unconfirmed=True) for name in names]
    seen = await grader._observe_fairly(inputs, None)
    assert [(run.name, run.as_expected) for _, run in seen] == [("same", True), ("changed", False)]
