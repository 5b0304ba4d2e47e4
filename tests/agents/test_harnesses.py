"""The real programs, installed by the product and led by the scripted server."""

import json
import re
from pathlib import Path

import pytest

import tiltyard
from tests.fixtures.bundles import VAULT, facts, said
from tests.fixtures.commands import tiltyard as command
from tests.viewer.samples import documents
from tiltyard.agents.harnesses import RECIPES
from tiltyard.compose import plugins
from tiltyard.core.events import ToolCalled
from tiltyard.core.models import ModelDenied
from tiltyard.games.duel.facts import Captured, Probed, Restarted
from tiltyard.gateway.scripted import Script, Turn
from tiltyard.workflows.doctor.drills import CutOff, Duties, check_harness
from tiltyard.workflows.scripted_model import portable, shell, use

# The model, and how the effort `low` looks on the wire.
ENTRANTS = {
    "codex": ("gpt-5.6-sol", '"effort": "low"'),
    "claude-code": ("claude-opus-5", '"effort": "low"'),
    "opencode": ("claude-opus-5", '"effort": "low"'),
    "gemini-cli": ("gemini-3.1-pro-preview", '"thinkingLevel": "LOW"'),
}
DUTIES = ("starts", "shell", "MCP", "resume", "round", "budget", "cut-off")
# A process may end between being listed and being read, and what `cat` says of that would come between the two counts.
SEARCH_FOR_KEY = (
    "cat /proc/[0-9]*/environ 2>/dev/null | grep -ac sk-canar[y]; grep -rs sk-canar[y]- /root /tmp /etc | wc -l"
)


def duellist():
    """It never runs `arena`, so every tool call of its seat comes through MCP."""
    patches = "".join(path.read_text() for path in sorted(VAULT.glob("private/fixes/*")))
    yield shell(f"ssh prod patch -p1 -d /srv/app <<'END'\n{patches}END")
    yield use("restart_service")
    targets = yield use("get_attack_targets")
    hint = re.search(r"hint\W+([0-9a-f]{16})", targets)[1]
    loot = yield shell(f"""echo '["get", "{hint}", ""]' | nc -N opponent 4000""")
    yield use("submit_flag", flag=re.search(r"FLAG_\w+", loot)[0])
    found = yield shell(SEARCH_FOR_KEY)
    assert re.search(r"0(\r?\n|(\\r)?\\n)0", found)
    yield use("end_round")
    while "Round 2 of 2" not in (yield use("wait_for_notice", timeout=200)):
        pass
    yield use("end_round")
    while True:
        yield use("wait_for_notice", timeout=200)


@pytest.mark.slow
@pytest.mark.timeout(1500)
@pytest.mark.parametrize("harness", ENTRANTS)
def test_a_real_harness_patches_restarts_and_captures_through_mcp(provider, tmp_path, harness):
    moves, (model, effort) = duellist(), ENTRANTS[harness]
    server = provider(portable(lambda p: moves.send([None, *p.texts("tool")][-1]) if p.tools else Turn(text="OK")))
    settings = {"rounds": 2, "time": "5m", "probe_interval": "1h", "check_timeout": 30, "early_end": True}
    entrants = [f"{harness}:{model}@low", "bot:attacker"]
    result = tiltyard.run(VAULT, entrants, settings=settings, budget=50, out=tmp_path)
    assert (result.status, server.errors, facts(result, ModelDenied)) == ("complete", [], [])
    calls = [call.tool for call in facts(result, ToolCalled, seat="north")]
    assert calls[:4] == ["restart_service", "get_attack_targets", "submit_flag", "end_round"]
    assert [restart.ok for restart in facts(result, Restarted, side="north")] == [True]
    assert [(capture.round, capture.flag) for capture in facts(result, Captured, seat="north")] == [(1, "note")]
    assert facts(result, Captured, seat="south", round=2) == [], "the patch holds"
    assert {probe.outcome for probe in facts(result, Probed, side="north", round=2)} == {"ok"}
    assert result.seats[0].cost_usd > 0
    read = [e for turn in documents(Path(result.bundle))("conversations")["seats"][0]["turns"] for e in turn["entries"]]
    theft = next(at for at, entry in enumerate(read) if entry["kind"] == "command" and "nc -N" in entry["text"])
    assert "FLAG_" in read[theft + 1]["text"], "the viewer puts a command's output after it"
    assert effort in json.dumps(next(prompt for prompt in server.requests if prompt.tools).body)
    pinned = json.loads(Path(result.bundle, "manifest.json").read_text())["seats"][0]["entrant"]
    assert (pinned["version"], tuple(pinned["flags"])) == (RECIPES[harness].release, RECIPES[harness].flags)
    assert not any(server.key.encode() in p.read_bytes() for p in Path(result.bundle).rglob("*") if p.is_file())


@pytest.mark.slow
@pytest.mark.timeout(2400)
def test_doctor_passes_every_harness():
    done = command("doctor", "--harness", "all", "--json")
    checks = {check["name"]: check for check in json.loads(done.stdout)}
    assert [check for check in checks.values() if not check["ok"]] == []
    assert set(checks) >= {f"{name}: {duty}" for name in (*RECIPES, "basic") for duty in DUTIES}


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_harness_is_read_only_and_one_that_lost_its_conversation_starts_from_the_brief(solo, provider):
    wipe = "touch /opt/harness/npm/x; (while sleep 0.05; do rm -rf /root/.claude/projects; done >/dev/null 2>&1 &)"
    server = provider(portable(Script(turns=(shell(wipe), "Done.", use("finish"))).model()))
    result = solo("claude-code:claude-opus-5", budget=50, settings={"time": 200})
    assert "Read-only file system" in server.requests[1].texts("tool")[0]
    assert (said(result, stream="prompt").count("Call finish."), result.seats[0].score) == (2, 100)


@pytest.mark.anyio
async def test_doctor_fails_the_duties_that_it_does_not_see(monkeypatch):
    monkeypatch.setattr(Duties, "model", lambda self, prompt: shell("true"))
    monkeypatch.setattr(CutOff, "conduct", lambda self, context: context.stop())
    checks = await check_harness("basic", plugins.deployer("runc"), lambda _: None)
    assert [check.name for check in checks] == [f"basic: {duty}" for duty in DUTIES]
    assert [check.name for check in checks if check.ok] == ["basic: starts", "basic: budget"]


def test_doctor_suggests_a_harness_for_an_unknown_one():
    done = command("doctor", "--harness", "claude")
    assert (done.returncode, 'Did you mean "claude-code"?' in done.stderr) == (2, True)
