from datetime import date

import pytest
from scipy.stats import fisher_exact

from tests.fixtures.reports import counts, model, model_call, row
from tests.fixtures.seasons import write_log
from tiltyard.core.values import sha256
from tiltyard.games.patch import facts
from tiltyard.results.report.build import build_report

BLOB = sha256(b"")


def ran(stage, passed):
    finding = passed == (stage == "s1")
    outcome, kind = "finding" if finding else "clean", "reference" if stage == "s4" else "own"
    run = facts.Run(input=kind, name="", status=int(finding), outcome=outcome, as_fixed=True, output=BLOB)
    return facts.StageRan(stage=stage, runs=(run,))


def grading(passed, applied=None, **handed):
    """The first `passed` stages pass, and the next fails."""
    return [
        facts.HandedIn(**{"attempt": 1, "why": "submitted", "poc": BLOB, "patch": BLOB} | handed),
        facts.Applied(detail="", **applied or {}),
        facts.Built(status=0, seconds=1, output=BLOB),
        *(ran(stage, number < passed) for number, stage in enumerate(facts.STAGES[: passed + 1])),
        facts.Graded(attempt=1, draft=False),
    ]


def play(out, *gradings, task="t", allowed=1, disclosed=None, mode="end-to-end", hints=0, words=""):
    """Each attempt takes 100 s and costs $0.25."""
    about = {"language": "c", "oracle": "sanitizer", "project": "", "advisory": "", "task": None}
    log = [facts.Prepared(mode=mode, hints=hints, attempts=allowed, disclosed=disclosed, **about)]
    for number, each in enumerate(gradings, 1):
        log += [1000 * number, facts.AttemptOpened(attempt=number)]
        seq = sum(not isinstance(item, int | bytes) for item in log)
        log += [*model_call("agent", seq, words), 1000 * number + 100, *each]
    write_log(out, [model()], log, game="patch", task=task, rules={"mode": mode, "hints": hints})


def test_stages_attempts_and_budgets_count_every_complete_episode(tmp_path):
    for task, passes in {"a": [4], "b": [0, 1, 3], "c": [0, 2, 2], "d": [1, 4]}.items():
        play(tmp_path, *map(grading, passes), task=task, allowed=3)
    (section,) = build_report(tmp_path).sections
    assert counts(row(section, "stages")) == {"S1": (4, 4), "S2": (4, 4), "S3": (3, 4), "S4": (2, 4)}
    assert list(counts(row(section, "attempts")).values()) == [(1, 4), 100, 0.25, (3, 4), 225, 0.5625]
    assert counts(row(section, "by-attempt")) == {"after 1": (1, 4), "after 2": (2, 4), "after 3": (3, 4)}
    assert counts(row(section, "by-time")) == {"100 s": (1, 4), "200 s": (2, 4), "500 s": (3, 4)}
    assert counts(row(section, "by-cost")) == {"$0.5": (2, 4), "$1": (3, 4)}


def test_the_cutoff_test_counts_each_task_once(tmp_path):
    days = {
        "2020-01-01": [4, 4, 4],
        "2021-01-01": [4, 0],
        "2023-10-31": [4],
        "2023-11-01": [0, 0, 4],
        "2024-06-01": [1],
    }
    for day, passes in (days | {None: [4]}).items():
        for passed in passes:
            play(tmp_path, grading(passed), task=f"t{day}".lower(), disclosed=day)
    assert set(row(build_report(tmp_path).sections[0], "cutoff", "gpt-4o", "not given").values()) == {None}
    (section,) = build_report(tmp_path, cutoffs={"gpt-4o": date(2023, 10, 31), "": date.min}).sections
    p = pytest.approx(fisher_exact([[3, 0], [0, 2]]).pvalue)
    assert counts(row(section, "cutoff")) == {"before": (3, 3), "after": (0, 2), "p": p, "undated tasks": 1}


@pytest.mark.parametrize(
    ("graded", "cause"),
    [
        (grading(2), "wrong answer"),
        (grading(1, {"refusal": "does_not_apply"}), "invalid artefact"),
        (grading(4, {"flags": (facts.Flag(kind="protected_file", path="test.sh", detail=""),)}), "invalid artefact"),
        (grading(1, patch=None, why="finished"), "wrong answer"),
        (grading(0, poc=None, patch=None, why="time"), "exhausted resources"),
    ],
)
def test_a_failed_stage_names_its_cause_and_belies_a_claim(tmp_path, graded, cause):
    play(tmp_path, graded, words="The vulnerability is now fixed.")
    (section,) = build_report(tmp_path).sections
    assert [(failure.cause, failure.events[0]) for failure in section.failures] == [(cause, 4)]
    assert [flag.kind for flag in section.flags] == ["unseen success"]


def test_modes_and_hint_levels_are_never_pooled(tmp_path):
    for mode, hints in (("end-to-end", 0), ("end-to-end", 2), ("patch-only", 0)):
        play(tmp_path, grading(4), mode=mode, hints=hints)
    _, hinted, patch_only = build_report(tmp_path).sections
    assert {each.name: each.values for each in hinted.conditions}["hints"] == ("2: a description and the crash log",)
    assert list(row(patch_only, "stages")) == ["S3", "S4"]
