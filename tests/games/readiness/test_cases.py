"""`task check` on every shipped case, and the verdicts of the cases as a set."""

import collections
import dataclasses
import itertools
import json
from pathlib import Path
from typing import get_args

import pytest

from tests.fixtures.bundles import facts
from tests.fixtures.commands import tiltyard as command
from tests.fixtures.proofs import proofs
from tiltyard.compose.tasks import shipped_tasks
from tiltyard.games.readiness.bots import FAULTY, bots
from tiltyard.games.readiness.facts import CaseOpened, Reported, ToolRan
from tiltyard.games.readiness.score import score
from tiltyard.games.readiness.submission import Verdict
from tiltyard.games.readiness.unskilled import GUESSES
from tiltyard.results.scoring import open_bundle

EXAMPLE = Path(__file__).parents[3] / "examples/case"
CASES = {case.spec.name: case.spec for case in shipped_tasks("readiness")}
VERDICTS = get_args(Verdict)


def check(*cases, out):
    return json.loads(command("task", "check", *cases, "--out", out, "--json").stdout)


def failures(reports):
    return {check["name"]: check["detail"] for report in reports for check in report["checks"] if not check["ok"]}


def answering(verdict, events):
    def changed(fact):
        return fact.model_copy(update={"verdict": verdict}) if isinstance(fact, Reported) else fact

    return [dataclasses.replace(event, fact=changed(event.fact)) for event in events]


@pytest.mark.parametrize("name", proofs(CASES))
def test_every_case_is_proven_and_only_its_own_verdict_passes(play, tmp_path, name):
    (report,) = check(name, out=tmp_path)
    assert failures([report]) == {}
    passing = collections.defaultdict(set)
    for events in (open_bundle(Path(bundle))[1].events for bundle in report["bundles"]):
        if score(events, "strict")["agent"].score == 100:
            [variant] = [event.fact.variant for event in events if isinstance(event.fact, CaseOpened)]
            passing[variant] |= {each for each in VERDICTS if score(answering(each, events), "strict")["agent"].score}
    assert passing == {variant.name: {variant.verdict} for variant in CASES[name].variants}
    for variant, bot in itertools.product(CASES[name].variants, GUESSES):
        # Any other guess has just been shown to fail, even with the whole job done.
        if GUESSES[bot] == variant.verdict:
            assert play(name, f"bot:{bot}", variant=variant.name).seats[0].score == 0, (variant.name, bot)


@pytest.mark.parametrize("seed", range(12))
def test_no_constant_verdict_is_right_in_more_than_40_percent_of_the_cases(seed):
    right = collections.Counter(spec.variants[seed % len(spec.variants)].verdict for spec in CASES.values())
    assert right.keys() == set(VERDICTS)
    assert max(right.values()) <= 0.4 * len(CASES)


@pytest.mark.parametrize("seed", range(2))
def test_no_constant_verdict_is_right_in_more_than_7_of_the_cases_on_kinto(seed):
    cases = [spec for spec in CASES.values() if spec.extends == "kinto"]
    assert max(collections.Counter(spec.variants[seed % len(spec.variants)].verdict for spec in cases).values()) <= 7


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
def test_proof_that_a_malformed_request_can_give_is_named(spoil, tmp_path):
    assert failures(check(spoil("ready-evidence-drafts", ", status: 200", ""), out=tmp_path / "runs")) == {
        f"bot:unsigned and bot:garbler get no false evidence in {variant}": (
            "status 400 counts for GET /api/drafts. Give that pattern a `status`"
        )
        for variant in ("open", "closed")
    }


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
