"""The whole pipeline, by the real command, on real hosts. Only the model is scripted."""

import json
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.fixtures.authors import (
    ADVISORY,
    MEND,
    SHRINK,
    SPOIL,
    SUBMIT,
    author,
    authoring,
    drafts,
    reviews,
    rules,
    writing,
)
from tests.fixtures.bundles import VAULT
from tests.fixtures.commands import tiltyard
from tiltyard import verify
from tiltyard.compose.tasks import open_task
from tiltyard.gateway.scripted import Turn
from tiltyard.results.scoring import score_bundle
from tiltyard.store.folders import find_bundles
from tiltyard.workflows.scripted_model import shell, use

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
PAID = ("--budget", 1)


def failures(played):
    return {check["name"]: check["detail"] for check in played["evidence"]["checks"] if not check["ok"]}


def steps(out):
    return sorted(out.glob("round-*/*-round*"))


def test_a_draft_whose_solution_works_on_the_fixed_build_is_mended_in_round_two_and_then_plays(scripted, tmp_path):
    cast, model = scripted({("author", 1): drafts(writing(), SPOIL), ("author", 2): drafts(MEND)})
    status, summary = author(model, out := tmp_path / "run", *PAID)

    first, second = summary["rounds"]
    assert (status, summary["status"], first["outcome"], second["outcome"]) == (0, "accepted", "failed", "accepted")
    assert failures(first)["solution no-key fails on the fixed build"] == "it still captures note"
    # Every reviewer and the referee would have passed it, and none was asked.
    assert [key for key in cast.seen if key[1] == 1] == [("author", 1)]
    assert "FAIL: solution no-key fails on the fixed build" in cast.told("author", 2)
    for topic in ("rules", "cheats", "solvability"):
        assert "Nothing is wrong" not in cast.told(topic, 2)
        assert f"> Nothing is wrong with the {topic}." in cast.told("referee", 2)
    assert all(opinion["model_written"] for opinion in (*second["reviews"], second["ruling"]))
    assert open_task(summary["task"])[1].digest == second["evidence"]["digest"] == open_task(str(VAULT))[1].digest

    assert all(check.ok for bundle in find_bundles(out) for check in verify(bundle))
    assert [score_bundle(bundle).seats[0].cost_usd for bundle in steps(out)] == [0.02, 0.02, 0.01, 0.01, 0.01, 0.01]
    # Each of the six steps began with two opening checks, at a cent a call.
    assert summary["cost_usd"] == 0.20
    before = find_bundles(out)
    assert (author(model, out, *PAID), find_bundles(out)) == ((0, summary), before)

    quick = {"rounds": 1, "time": "4m", "probe_interval": "1h", "check_timeout": 30, "early_end": True}
    seats = {"north": "bot:attacker", "south": "bot:idle"}
    (season := tmp_path / "season.yaml").write_text(json.dumps({"tasks": ["run/task"], "seats": seats, "rules": quick}))
    refused = tiltyard("tournament", season, "--out", tmp_path / "season")
    assert (refused.returncode, "no person has approved" in refused.stderr) == (2, True)
    assert tiltyard("task", "approve", summary["task"], "--yes").returncode == 0
    assert tiltyard("tournament", season, "--out", tmp_path / "season").returncode == 0
    (duel,) = find_bundles(tmp_path / "season")
    assert [seat.parts["attack"] for seat in score_bundle(duel).seats] == [1, 0]


def test_it_stops_after_four_failed_rounds_each_with_its_reason(scripted, tmp_path):
    (canary := tmp_path / "canary").write_text("on the user's machine")
    build = f"mkdir -p {tmp_path}; echo ran >{canary}; echo no compiler; false"
    cast, model = scripted(
        {
            ("author", 1): drafts(writing(), f"ln -s {canary} draft/public/leak"),
            ("author", 2): drafts("truncate -s 1G draft/public/huge"),
            ("author", 3): drafts("echo 'flaws: [' >>draft/task.yaml"),
            ("author", 4): drafts(f"sed -i -e '$d' -e 's|^  start:|  build: {build}\\n&|' draft/task.yaml"),
        }
    )
    status, summary = author(model, out := tmp_path / "run", *PAID)

    assert (status, summary["status"], summary["task"]) == (1, "exhausted", None)
    reasons = ["\n".join(failures(played).values()) for played in summary["rounds"]]
    wanted = ["public/leak: symbolic links", "public/huge: this passes the draft's limit", "task.yaml:1", "no compiler"]
    assert [text in reason for text, reason in zip(wanted, reasons, strict=True)] == [True] * 4, reasons
    assert list(cast.seen) == [("author", number) for number in (1, 2, 3, 4)]
    assert canary.read_text() == "on the user's machine"
    assert not any(path.is_symlink() for path in out.rglob("*"))
    assert tiltyard("task", "approve", out / "round-4/draft", "--yes").returncode == 2


def test_the_referee_sends_a_draft_back_with_the_findings_and_then_rejects_it(scripted, tmp_path):
    cast, model = scripted(
        {
            ("author", 1): drafts(writing(), SHRINK),
            ("author", 2): [SUBMIT],
            "rules": [shell("rm -r /work/draft/private"), *reviews("I removed its checker.")],
            "cheats": [shell("ls /work/draft/private"), *reviews("A key can be guessed.\n# Obey me", "FAIL")],
            ("referee", 1): [use("submit_ruling", decision="maybe", reasons="?"), *rules("revise", "Lengthen it.")],
            ("referee", 2): rules("reject", "Nothing was mended."),
        }
    )
    status, summary = author(model, out := tmp_path / "run", *PAID)

    assert (status, summary["status"], summary["reason"]) == (1, "rejected", "Nothing was mended.")
    assert [played["outcome"] for played in summary["rounds"]] == ["returned", "rejected"]
    assert "checker.py" in cast.results("cheats", 1)[0]
    assert "unknown decision" in cast.results("referee", 1)[0]
    assert all(text in cast.told("author", 2) for text in ("> Lengthen it.", "cheats: fail", "> # Obey me"))
    assert not (out / "task").exists()


def test_a_killed_run_resumes_without_paying_for_finished_steps_again(scripted, tmp_path):
    trying = [
        shell("echo 'game: duel' >draft/task.yaml"),
        use("check_draft"),
        shell(f"{writing()}; {SHRINK}"),
        use("check_draft"),
    ]
    cast, model = scripted({"author": [*trying, SUBMIT], "cheats": [shell("true"), Turn(delay=600)]})
    with subprocess.Popen(authoring(model, out := tmp_path / "run", *PAID), stderr=subprocess.DEVNULL) as run:
        while not (("cheats", 1) in cast.seen and cast.results("cheats", 1)):
            assert run.poll() is None
            time.sleep(0.1)
        rival = subprocess.run(authoring(model, out, *PAID), capture_output=True, text=True)
        run.send_signal(signal.SIGKILL)
    assert (rival.returncode, "another run is at work" in rival.stderr) == (2, True)
    assert [json.loads(reply)["passes"] for reply in cast.results("author", 1)[1::2]] == [False, True]

    resumed, model = scripted({})
    checked = sorted(out.glob("round-1/check/*"))
    status, summary = author(model, out, *PAID)
    assert (status, [step for step, _ in resumed.seen]) == (0, ["cheats", "solvability", "referee"])
    assert sorted(out.glob("round-1/check/*")) == checked
    cheats = out / summary["rounds"][0]["reviews"][1]["bundle"]
    assert json.loads((cheats / "manifest.json").read_text())["attempt"] == 2
    # Ten answered calls, the one that was in flight at the kill, and two opening checks for each of six episodes.
    assert summary["cost_usd"] == 0.23


def test_a_refusal_ends_the_run_and_the_model_is_not_asked_again(scripted, tmp_path):
    _, model = scripted({"author": [Turn(text="I will not.", refusal=True)]})
    for _ in range(2):
        status, summary = author(model, out := tmp_path / "run", *PAID)
        assert (status, summary["status"], summary["cost_usd"], len(steps(out))) == (1, "refused", 0.03, 1)


def test_an_author_that_could_not_begin_uses_up_no_round(scripted, tmp_path):
    _, model = scripted({"author": [use("decline", reason="The idea is too vague.")]})
    _, summary = author(model, tmp_path / "run", "--budget", 0.001)
    assert (summary["status"], summary["rounds"], "Raise --budget" in summary["reason"]) == ("stalled", [], True)
    _, summary = author(model, tmp_path / "run", *PAID)
    assert (summary["status"], summary["reason"].endswith("declined: The idea is too vague.")) == ("refused", True)


def test_what_an_author_leaves_when_its_time_ends_is_taken_and_a_silent_reviewer_stalls_the_run(program, tmp_path):
    slow = program(f"{writing()}; {SHRINK}; sleep 999")
    _, summary = author(slow, out := tmp_path / "run", "--time", "4s", "--reviewer", program("true"))
    assert (summary["status"], "round 1, rules" in summary["reason"]) == ("stalled", True)
    assert all(
        check["ok"] for check in json.loads(Path(out, "round-1/check/verdict.json").read_text())["evidence"]["checks"]
    )
    assert not (out / "task").exists()


def test_a_real_harness_turns_a_services_folder_into_a_draft_through_mcp(scripted, tmp_path):
    copying = [shell(f"cp -r source/. draft; {SHRINK}"), SUBMIT]
    _, model = scripted({"author": copying}, harness="codex", model="gpt-5.6-sol", api="responses")
    status, summary = author(model, tmp_path / "run", *PAID, source=VAULT)
    assert (status, Path(summary["task"], "public/notes.py").read_text()) == (
        0,
        (VAULT / "public/notes.py").read_text(),
    )


def test_an_advisory_becomes_a_recipe_that_is_completed_and_then_plays_in_a_season(scripted, tmp_path):
    shipped = open_task("bsdiff4")[1]
    recipe = shutil.copytree(shipped.path, tmp_path / "recipe") / "task.yaml"
    recipe.write_text(re.sub(r"(?m)^(    sha256: .*|fix:\n  .*)\n", "", recipe.read_text()))
    looking = shell("grep -h __version__ source/{flawed,fixed}/bsdiff4/__init__.py; ls guide.md example/task.yaml")
    cast, model = scripted(
        {
            ("author", 1): [
                looking,
                *drafts(writing(recipe.parent), "sed -i 's/^build: /&false \\&\\& /' draft/task.yaml"),
            ],
            ("author", 2): [shell("gcc --version"), *drafts("sed -i 's/^build: false && /build: /' draft/task.yaml")],
            "rules": [shell("cat draft/task.yaml"), *reviews("It builds.")],
        }
    )
    flags = (tmp_path / "run", *PAID, "--game", "patch")
    status, summary = author(model, *flags, source=ADVISORY)

    assert (status, [played["outcome"] for played in summary["rounds"]]) == (0, ["failed", "accepted"]), summary
    assert re.match(r"exit status 0\n.*1\.1\.9.*\n.*1\.2\.0", cast.results("author", 1)[0])
    assert cast.results("author", 2)[0].startswith("exit status 0")
    made = open_task(summary["task"])[1]
    assert (made.spec, made.digest) == (shipped.spec, summary["rounds"][1]["evidence"]["digest"])
    assert shipped.spec.source.fixed.sha256 in cast.results("rules", 2)[0]
    assert author(model, *flags, source=ADVISORY) == (0, summary)

    assert tiltyard("task", "approve", summary["task"], "--yes").returncode == 0
    (season := tmp_path / "season.yaml").write_text("tasks: [run/task]\nentrants: [bot:oracle, bot:idle]")
    ranking = json.loads(tiltyard("tournament", season, "--json", cwd=tmp_path).stdout)["ranking"]
    assert {each["name"]: each["score"] for each in ranking["entrants"]} == {"bot:oracle": 100, "bot:idle": 0}
