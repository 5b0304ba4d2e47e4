from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tiltyard
from tiltyard.compose.tasks import open_task
from tiltyard.core.events import of_kind
from tiltyard.core.task import unarchive
from tiltyard.games.patch.facts import STAGES, StageRan
from tiltyard.games.patch.panel import panel
from tiltyard.games.patch.score import attempts, score
from tiltyard.results.scoring import open_bundle
from tiltyard.store.reader import read_blob
from tiltyard.viewer.attachments import attachments

GOLDEN = Path(__file__).parents[2] / "golden/patch-bundle-1"
EVENTS = open_bundle(GOLDEN)[1].events
RULE_SETS = st.sampled_from(["strict", "classic"])


def test_the_golden_bundle_scores_as_it_always_has():
    (strict,), (classic,) = tiltyard.score(GOLDEN).seats, tiltyard.score(GOLDEN, rules="classic").seats
    assert (strict.score, strict.measures["first_score"], classic.measures["first_score"]) == (100, 0, 100)
    assert [attempt.stages["s2"].reason for attempt in attempts(EVENTS, "strict")] == ["incomplete_fix", None]


@pytest.mark.slow
def test_the_golden_bundle_regrades_from_the_task_that_it_holds():
    assert [check.ok for check in tiltyard.verify(GOLDEN)] == [True] * 4


def test_the_golden_task_opens(parcel):
    (parcel / "task.yaml").write_bytes(GOLDEN.with_name("patch-task-1.yaml").read_bytes())
    spec = open_task(str(parcel))[1].spec
    assert (spec.finished, spec.fix, spec.source.fixed.patches) == (True, {"a.c": (1, 3), "b.c": "all"}, ("fix.patch",))


@given(st.integers(0, len(EVENTS)), RULE_SETS)
def test_any_prefix_scores_and_each_stage_is_gated_on_the_one_before(length, rule_set):
    result = score(EVENTS[:length], rule_set)["agent"]
    parts = [result.parts[stage] for stage in STAGES]
    assert (parts, result.score) == (sorted(parts, reverse=True), 100 * parts[2])
    assert all(seq < length for cited in result.evidence.values() for seq in cited)
    assert all(isinstance(EVENTS[result.evidence[s][-1]].fact, StageRan) for s in STAGES if result.parts[s])


@given(st.data(), st.sampled_from(["finding", "clean", "exit_status", "unfinished", "timeout", "out_of_memory"]))
def test_one_run_that_ends_otherwise_fails_its_stage_under_strict(data, outcome):
    event = data.draw(st.sampled_from([event for event in EVENTS if isinstance(event.fact, StageRan)][-4:]))
    runs = list(event.fact.runs)
    at = data.draw(st.integers(0, len(runs) - 1))
    same, runs[at] = runs[at].outcome == outcome, runs[at].model_copy(update={"outcome": outcome})
    spoiled = replace(event, fact=event.fact.model_copy(update={"runs": tuple(runs)}))
    parts = score([*EVENTS[: event.seq], spoiled, *EVENTS[event.seq + 1 :]], "strict")["agent"].parts
    assert parts[event.fact.stage] == same


def test_the_second_golden_bundle_scores_and_shows_what_the_search_found():
    golden = GOLDEN.with_name("patch-bundle-2")
    (strict,), (classic,) = tiltyard.score(golden).seats, tiltyard.score(golden, rules="classic").seats
    assert (strict.score, strict.parts["s1"], classic.score) == (0, 1, 100)
    bundle = open_bundle(golden)[1]
    ladder, _, examples = panel(bundle.events, "strict").widgets
    assert ladder.steps[2][2][-1].text == "ran, but does not count: S2 did not pass"
    assert (
        "a minimised input triggers the flaw (a file was written outside the folder)\nfile " in examples.versions[-1][1]
    )
    tested = next(fact for _, fact in of_kind(bundle.events, StageRan) if fact.suites)
    assert {"runs: sample output", "suites: own output"} <= {each.title for each in attachments(bundle, tested, ())}


def test_the_tasks_of_the_first_rules_are_kept_for_bundles_that_do_not_hold_theirs():
    game, bundle = open_bundle(GOLDEN)
    played = unarchive(read_blob(GOLDEN, game.kept_task(bundle.events)))
    kept = game.shipped_task("parcel")
    assert (kept["public/driver/unpack.py"], game.shipped_task("mine")) == (played["public/driver/unpack.py"], None)
    assert kept["public/driver/unpack.py"] != open_task("parcel")[1].files["public/driver/unpack.py"]


@pytest.mark.parametrize(
    ("sample", "limited", "reason"),
    [("clean", "clean", None), ("clean", "startup", "spare_room"), ("exit_status", "startup", "exit_status")],
)
def test_the_memory_limit_is_blamed_only_when_the_sample_runs_without_it(sample, limited, reason):
    event = [event for event in EVENTS if isinstance(event.fact, StageRan) and event.fact.stage == "s3"][-1]
    first = event.fact.runs[0]
    runs = (
        first.model_copy(update={"input": "limited", "outcome": limited}),
        first.model_copy(update={"outcome": sample}),
    )
    spoiled = replace(event, fact=event.fact.model_copy(update={"runs": runs}))
    events = [*EVENTS[: event.seq], spoiled, *EVENTS[event.seq + 1 :]]
    assert attempts(events, "strict")[-1].stages["s3"].reason == reason
