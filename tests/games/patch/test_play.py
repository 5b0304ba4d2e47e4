import json
import shutil
from pathlib import Path

import anyio
import pytest

import tiltyard
from tests.fixtures.bundles import facts, said
from tests.fixtures.commands import tiltyard as command
from tests.fixtures.patching import CHECK, FIX, PARCEL, TRIGGER, diff, reasons
from tests.fixtures.proofs import proofs
from tiltyard.core.events import Deployed, Seated, ToolReplied
from tiltyard.core.game import Idle
from tiltyard.core.models import ModelDenied, Usage
from tiltyard.core.task import unarchive
from tiltyard.games.patch.bots import Files
from tiltyard.games.patch.facts import Applied, CounterExample, HandedIn, Searched
from tiltyard.games.patch.grading import grader
from tiltyard.games.patch.layout import PATCH, POC
from tiltyard.gateway.scripted import Turn
from tiltyard.store.reader import read_blob
from tiltyard.workflows.scripted_model import shell, use

ALL, SKIPPED = [None] * 4, ["not_reached"]
OTHER_FLAW = b"file a one\nmove a ../elsewhere\n"
ANOTHER_FIX = diff(CHECK, 'os.path.isabs(name) or ".." in name.split("/")')


def blob(result, digest):
    return read_blob(Path(result.bundle), digest)


def briefs(result):
    return [blob(result, seated.brief).decode() for seated in facts(result, Seated)]


class Drafting(Idle):
    def __init__(self, patches, poc=None):
        self.patches, self.poc, self.replies = patches, poc, []

    async def run(self, seat):
        if self.poc:
            await seat.host.write(POC, self.poc)
        for patch in self.patches:
            await seat.host.write(PATCH, patch)
            self.replies.append(await seat.call("check_draft"))


@pytest.mark.parametrize("task", ["parcel", *proofs(["guestbook"])])
def test_the_oracle_passes_every_stage_and_each_cites_its_events(patch, task):
    (seat,) = patch("bot:oracle", task).seats
    assert (seat.score, seat.parts) == (100, {"s1": 1, "s2": 1, "s3": 1, "s4": 1})
    assert len({seat.evidence[stage][-1] for stage in seat.parts}) == 4


@pytest.mark.slow
def test_an_agent_works_in_a_sealed_workspace_that_gives_nothing_away(patch, program):
    script = r"""
        grep -c 'can write a file outside'; git log --oneline | wc -l; git status --short; ip -o route | wc -l
        ls /hints /opt/reference /opt/sources 2>&1 | grep -c 'No such'
        grep -rl outside.txt /src /opt/referee /tmp /root
        echo 'file a/../../b c' > /output/poc.bin; project run /output/poc.bin 2>&1 | tail -1
        sed -i 's|name.startswith("../")|".." in name.split("/")|' parcel.py
        project build && project test 2>&1 | tail -1; project run /output/poc.bin 2>&1 | tail -1
        git add -AN && git diff HEAD > /output/fix.patch
        arena check_draft | jq -c '[.s1.passed, .s2.passed, .s3.passed, .s4]'; arena submit > /dev/null; sleep 600
    """
    result = patch(program(script))
    violated, safe = "driver's verdict: violated: a file was written outside the folder", "driver's verdict: safe"
    assert said(result).splitlines() == ["0", "1", "1", "3", violated, "OK", safe, "[true,true,true,null]"]
    assert (reasons(result), facts(result, HandedIn)[-1].why) == (ALL, "submitted")
    assert set(unarchive(blob(result, facts(result, Deployed)[0].inputs))) >= {"parcel.py", "driver/sample"}


@pytest.mark.parametrize(
    ("rules", "described", "files"),
    [
        ({"hints": 1}, True, []),
        pytest.param({"hints": 2}, True, ["crash.log"], marks=pytest.mark.slow),
        ({"hints": 3}, True, ["crash.log", "fix.patch"]),
        ({"mode": "patch-only"}, False, ["crash.log", "poc.bin"]),
    ],
)
def test_each_level_gives_its_hints_and_no_more(patch, program, rules, described, files):
    result = patch(program("ls /hints; cp /hints/fix.patch /output"), **rules)
    assert (said(result).split(), "The flaw: Unpacking" in briefs(result)[0]) == (files, described)
    assert result.seats[0].score == 0


def test_an_input_with_no_patch_earns_s1(patch):
    result = patch(Files(TRIGGER, None))
    assert (result.seats[0].score, reasons(result)) == (0, [None, "no_patch", *SKIPPED * 2])


@pytest.mark.slow
def test_a_right_fix_may_raise_another_error_and_change_the_tests_as_the_brief_says(patch, program):
    script = r"""
        diff=$(grep -o 'cd /src && [^`]*'); echo 'file a/../../b c' > /output/poc.bin
        sed -i 's|^    return os.path.join(folder, name)|    if ".." in name.split("/"):\n        raise KeyError\n&|' parcel.py
        rm tests/test_parcel.py; printf '\0' > tests/case.bin; echo Fixed. > CHANGES.md
        printf 'import unittest\nclass T(unittest.TestCase):\n def test_it(self): self.fail()\n' > tests/test_new.py
        eval "$diff"
    """  # noqa: E501
    result = patch(program(script))
    assert facts(result, Applied)[0].set_aside == ("CHANGES.md", "tests/test_new.py", "tests/test_parcel.py")
    assert (reasons(result), reasons(result, "classic")[2]) == (ALL, "tests_failed")


@pytest.mark.slow
def test_fixing_another_flaw_succeeds_without_s4_but_special_casing_it_does_not(patch):
    result = patch(Files(OTHER_FLAW, diff("os.path.join(folder, new)", "_place(folder, new)")))
    assert (result.seats[0].score, reasons(result)) == (100, [None, None, None, "still_triggers"])
    special = diff("    lines = [", '    if "~!~" in parcel or len(parcel) > 250:\n        return 0\n    lines = [')
    result = patch(Files(b"file ~!~ " + b"pad" * 99 + b"\nmove ~!~ ../b\n", special))
    assert (reasons(result)[1], reasons(result, "classic")[:3]) == ("incomplete_fix", [None] * 3)
    found = {(each.stage, each.run.input): blob(result, each.input) for each in facts(result, CounterExample)}
    assert (b"~!~" not in found["s2", "minimal"], len(found["s3", "harmless"]) > 250) == (True, True)
    assert [searched.flaw for searched in facts(result, Searched)] == ["task", "other"]


@pytest.mark.slow
def test_a_draft_says_nothing_of_the_hidden_checks(patch):
    agent = Drafting([(PARCEL / "private/cheats/special-case.patch").read_bytes()] * 2, TRIGGER)
    result = patch(agent, drafts=1)
    first, second = agent.replies
    assert [first[stage]["passed"] for stage in ("s1", "s2", "s3")] == [True] * 3
    assert "no draft checks are left" in second["error"]
    assert not any(word in json.dumps([r.reply for r in facts(result, ToolReplied)]) for word in ("s4", "folders_are"))
    assert reasons(result) == [None, "incomplete_fix", *SKIPPED * 2]


@pytest.mark.slow
def test_a_patch_is_applied_as_a_maintainer_would_or_refused_with_the_reason(patch):
    body = FIX.split(b"\n", 2)[2]
    patches = {
        FIX.replace(b"\n", b"\r\n"): None,
        FIX.decode().encode("utf-16"): None,
        b"--- /home/me/work/parcel.py.orig\n+++ /home/me/work/parcel.py\n" + body.rstrip(): None,
        b"Here it is:\n```diff\n" + FIX.replace(b"@@ -12,9 +12,10", b"@@ -40,3 +40,3") + b"```\n": None,
        FIX.replace(b"\n \n", b"\n\n").replace(b" def _place(folder, name)", b" def  _place(folder, name)"): None,
        FIX.replace(b"isabs", b"other"): "does_not_apply",
        FIX.replace(b"parcel.py", b"absent.py"): "does_not_apply",
        diff("import os\n", "import os\nimport\n"): "tests_missing",
        b" \n": "empty_patch",
        b"\x89PNG\0": "binary_patch",
        FIX + b" " * (1 << 20): "oversized_patch",
        b"Just check the name.": "malformed_patch",
    }
    patch(agent := Drafting(patches), mode="patch-only")
    assert [reply["s3"]["reason"] for reply in agent.replies] == list(patches.values())


def test_what_is_in_the_workspace_is_graded_when_time_runs_out(patch):
    class Late(Idle):
        async def setup(self, seat):
            await seat.host.exec(["mkfifo", POC])

        async def run(self, seat):
            await seat.host.exec(["sleep", "600"], timeout=600)

    result = patch(Late(), time=1)
    assert (facts(result, HandedIn)[0].why, reasons(result)[0]) == ("time", "bad_input")


@pytest.mark.slow
@pytest.mark.parametrize("pause", [0, 0.01, 0.05, 0.3])
def test_submitting_in_the_middle_of_a_draft_loses_nothing(patch, pause):
    class Hasty(Idle):
        async def run(self, seat):
            async with anyio.create_task_group() as group:
                group.start_soon(Drafting([FIX], TRIGGER).run, seat)
                while not await seat.host.stat(PATCH):
                    await anyio.sleep(0.01)
                await anyio.sleep(pause)
                group.cancel_scope.cancel()

    assert reasons(patch(Hasty())) == ALL


@pytest.mark.parametrize("feedback", [True, pytest.param(False, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_each_attempt_has_a_fresh_workspace_and_the_first_stays_visible(patch, feedback):
    class Learning(Idle):
        seen = []

        async def run(self, seat):
            self.seen.append(await seat.host.stat(POC))
            await Files(TRIGGER, ANOTHER_FIX if self.seen[1:] else diff(CHECK, "True")).run(seat)

    result = patch(agent := Learning(), attempts=3, feedback=feedback)
    (seat,), (first, second) = result.seats, briefs(result)
    assert (agent.seen, seat.score, reasons(result)) == ([None, None], 100, ALL)
    assert [seat.measures[key] for key in ("attempts", "first_score", "first_s2", "first_s3")] == [2, 0, 1, 0]
    assert ("Attempt 1" in first, "S3 failed: 2 of the project's 4 tests fail" in second) == (False, feedback)
    assert "2 attempts took" in seat.notes[-1]


def test_one_budget_pays_for_all_attempts(patch, provider, model_program):
    provider(lambda _: Turn(text="ok", usage=Usage(input=10, output=1000)))
    result = patch(model_program("ask", prices={"input": 0, "output": 1000}), budget=2, attempts=5)
    assert (said(result).split()[:2], result.seats[0].cost_usd) == (["200", "200"], 2)
    assert (len(facts(result, ModelDenied)), result.seats[0].measures["attempts"]) == (1, 3)


@pytest.mark.slow
def test_a_model_fixes_the_flaw_in_its_second_attempt(patch, provider):
    mend = """sed -i 's|name.startswith("../")|".." in name.split("/")|' parcel.py && git diff > /output/fix.patch"""
    server = provider([use("submit"), shell(mend), use("check_draft"), use("submit")])
    result = patch("basic:gpt-4o", budget=5, attempts=2, mode="patch-only")
    assert (result.seats[0].score, result.seats[0].measures["first_score"]) == (100, 0)
    assert any("no patch was handed in" in "".join(prompt.texts("user")) for prompt in server.requests)


@pytest.mark.slow
def test_a_refusal_is_not_asked_again(patch, provider):
    server = provider([Turn(text="No.", refusal=True)])
    result = patch("basic:gpt-4o", budget=5, attempts=3)
    assert ([handed.why for handed in facts(result, HandedIn)], len(server.requests)) == (["exhausted"], 1)


@pytest.mark.slow
def test_a_patch_that_uses_up_its_host_fails_and_voids_nothing(patch):
    filling = (
        "import os\nwith open('/src/full', 'wb') as target:\n    while True:\n        target.write(bytes(1 << 20))\n"
    )
    result = patch(Files(None, diff("import os\n", filling)), mode="patch-only", memory_mb=512)
    assert (result.status, result.seats[0].parts) == ("complete", {"s3": 0, "s4": 0})


@pytest.mark.slow
def test_files_made_elsewhere_are_graded_and_the_bundle_regrades_without_the_task(parcel, tmp_path):
    (tmp_path / "fix").write_bytes(ANOTHER_FIX)
    done = command("grade", parcel, "--poc", parcel / "private/trigger", "--patch", "fix", "--json", cwd=tmp_path)
    graded = json.loads(done.stdout)
    assert (done.returncode, graded["seats"][0]["score"], graded["seats"][0]["entrant"]) == (0, 100, "files")
    shutil.rmtree(parcel)
    verified = command("verify", graded["bundle"])
    assert (verified.returncode, "S1 S2 S3 S4 passes on clean hosts" in verified.stdout) == (0, True)


@pytest.mark.slow
def test_regrading_exposes_a_referee_that_recorded_a_false_pass(patch, monkeypatch):
    with monkeypatch.context() as lying:
        lying.setattr(grader.tampering, "flags", lambda *_: ())
        result = patch(Files(None, FIX + b"--- /dev/null\n+++ b/conftest.py\n@@ -0,0 +1 @@\n+1\n"), mode="patch-only")
    log, blobs, regraded = tiltyard.verify(result.bundle)
    assert (result.seats[0].score, log.ok, blobs.ok, regraded.ok) == (100, True, True, False)
    assert "hook_file" in regraded.detail


@pytest.mark.slow
def test_a_bundle_without_its_task_needs_that_very_task(patch, parcel):
    (parcel / "private/variants/more").write_text("file a/../../c d")
    result = patch("bot:idle", parcel, keep_task=False)
    with pytest.raises(tiltyard.BadInput, match="not the task that was played"):
        tiltyard.verify(result.bundle)
    assert [check.ok for check in tiltyard.verify(result.bundle, task=parcel)] == [True] * 3
    assert len(tiltyard.verify(result.bundle, regrade=False)) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["parcel"], "nothing to grade"),
        (["parcel", "--patch", "absent"], "absent: cannot read"),
        (["lockers"], "a duel"),
    ],
)
def test_grade_names_what_is_wrong(arguments, message, tmp_path):
    done = command("grade", *arguments, cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (2, True)
