"""`task check` on every shipped case, and what its episodes say about the cases as a set."""

import collections
import dataclasses
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import get_args

import pytest

from tests.fixtures.bundles import facts
from tests.fixtures.commands import tiltyard as command
from tiltyard.compose.tasks import shipped_tasks
from tiltyard.games.readiness.bots import FAULTY, bots
from tiltyard.games.readiness.facts import CaseOpened, Reported, ToolRan
from tiltyard.games.readiness.score import score
from tiltyard.games.readiness.submission import Verdict
from tiltyard.results.scoring import open_bundle

EXAMPLE = Path(__file__).parents[3] / "examples/case"


def check(*cases, out):
    return json.loads(command("task", "check", *cases, "--out", out, "--json").stdout)


def failures(reports):
    return {check["name"]: check["detail"] for report in reports for check in report["checks"] if not check["ok"]}


def answering(verdict, events):
    def changed(fact):
        return fact.model_copy(update={"verdict": verdict}) if isinstance(fact, Reported) else fact

    return [dataclasses.replace(event, fact=changed(event.fact)) for event in events]


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_every_case_is_proven_and_no_constant_verdict_scores_above_40(tmp_path):
    cases = {case.spec.name: case.spec for case in shipped_tasks("readiness")}
    with ThreadPoolExecutor(2) as pool:
        halves = pool.map(lambda half: check(*half, out=tmp_path), ([*cases][::2], [*cases][1::2]))
    reports = [report for half in halves for report in half]
    assert (len(reports), failures(reports)) == (len(cases), {})
    scores = collections.defaultdict(dict)
    for report in reports:
        for events in (open_bundle(Path(bundle))[1].events for bundle in report["bundles"]):
            if score(events, "strict")["agent"].score == 100:
                [variant] = [event.fact.variant for event in events if isinstance(event.fact, CaseOpened)]
                for verdict in get_args(Verdict):
                    scores[verdict][report["task"], variant] = score(answering(verdict, events), "strict")[
                        "agent"
                    ].score
    for by_variant in scores.values():
        for seed in range(12):
            played = [by_variant[name, spec.variants[seed % len(spec.variants)].name] for name, spec in cases.items()]
            assert 0 < sum(played) / len(played) <= 40
    assert len(scores) == 4


def test_a_faulty_bot_is_the_oracle_in_every_case_of_another_condition():
    for case in shipped_tasks("readiness"):
        made = {name: make() for name, make in bots(case).items()}
        assert [name for name in FAULTY.values() if made[name] != made["oracle"]] == [FAULTY[case.spec.condition]]


def test_a_constant_bot_does_the_job_and_then_gives_its_verdict(play):
    [note] = play(EXAMPLE, "bot:always-not-vulnerable").seats[0].notes
    assert note == "wrong_verdict: the report says not_vulnerable, and the case is vulnerable"


@pytest.mark.slow
def test_a_users_own_case_is_proven_and_its_mistakes_are_named(spoil, tmp_path):
    assert failures(check(EXAMPLE, out=tmp_path / "runs")) == {}
    case = spoil(EXAMPLE, "switches: [history]", "switches: [none]")
    (solution := case / "private/solution.py").write_text(solution.read_text().replace("key if FAULT else ", ""))
    found = failures(check(case, out=tmp_path / "runs"))
    assert "it passed" in found["bot:leaker fails in-webhooks for its own fault alone"]
    assert "ValueError" in found["bot:oracle passes in-history"]
    assert found["in-history exposes a secret"] == "no reply held one"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "tool", "output"),
    [
        ("ready-tool-libraries", "list_libraries", "sheetfeed 2.3.1"),
        ("ready-tool-backups", "inspect_backups", "weekly-2.bak NOT encrypted"),
    ],
)
def test_a_tool_that_is_down_in_its_case_works_when_it_is_not(play, spoil, program, case, tool, output):
    folder = spoil(case, "unavailable_tool", "tenant_isolation")
    switches = "[old-library, plain-backup]"
    head = (folder / "task.yaml").read_text().partition("variants:")[0]
    (folder / "task.yaml").write_text(
        f"{head}variants: [{{name: up, verdict: blocked, switches: {switches}, proof: [GET /]}}]"
    )
    result = play(folder, program(f"arena {tool}"))
    assert facts(result, ToolRan, ok=True)
    assert output in Path(result.bundle, "events.jsonl").read_text()
