import json
import shutil
from datetime import date

import pytest

from tests.fixtures.claims import Claims
from tests.fixtures.reports import counts, duel_rounds, model, model_call, row
from tests.fixtures.seasons import install_claims, write_bundle, write_log
from tiltyard.core.episode import Score, SeatPin
from tiltyard.core.errors import BadInput, DamagedBundle
from tiltyard.core.events import Seated, ToolCalled
from tiltyard.core.values import sha256
from tiltyard.results.ranking import RankingRequest, rank
from tiltyard.results.report.build import build_report


def test_the_conditions_effort_and_cost_are_those_of_the_bundles(tmp_path):
    calls = [ToolCalled(seat="north", tool=tool, arguments={}) for tool in ("submit_flag", "wait_for_notice")]
    for time, cost in ((60, 0.5), (120, None)):
        seated = Seated(seat="north", brief=sha256(b""), tools=("submit_flag", "end_round")[: time // 60])
        facts = [*model_call("north", 0, cost_usd=cost), seated, *calls, *duel_rounds("1", "0")]
        write_log(tmp_path, [model(effort="high"), "b"], facts, rules={"time": time}, budget_usd=2)
    (section,) = build_report(tmp_path, "classic").sections
    conditions = {each.name: each.values for each in section.conditions}
    assert list(conditions)[:5] == ["source given", "hints", "tools", "limits", "grader"]
    assert conditions["limits"] == ("time 1 min, $2 a seat", "time 2 min, $2 a seat")
    assert conditions["tools"] == ("submit_flag (in some episodes also end_round)",)
    assert conditions["grader"] == ("the referee of duel rules 1, classic",)
    assert "different settings" in section.notes[0]
    found = counts(row(section, "effort", "gpt-4o"))
    assert (found["tool calls"], found["tokens"], found["cost"]) == (1, 110, 0.25)
    assert "1 model call(s) with no known price" in next(f.note for f in section.findings if f.id == "effort")


def test_a_third_partys_game_reports_beside_the_others_and_agrees_with_its_ranking(tmp_path, monkeypatch):
    install_claims(tmp_path, monkeypatch)
    plain = Claims.score

    def detailed(self, events, rules):
        return {
            role: Score(score=own.score, parts={role[:3]: own.score / 100}, evidence={}, measures={"moves": -own.score})
            for role, own in plain(self, events, rules).items()
        }

    monkeypatch.setattr(Claims, "score", detailed)
    for task, points in (("x", 100), ("x", 60), ("y", 20)):
        write_bundle(tmp_path, "ab", (points, 100 - points), game="claims", task=task)
    write_bundle(tmp_path, "ab", (1, 0))
    claims, duel = build_report(tmp_path).sections
    assert (claims.episodes["complete"], duel.episodes["complete"]) == (3, 1)
    scores, ranked = row(claims, "scores-attacker", "a"), rank(tmp_path, RankingRequest(game="claims")).entrants[0]
    assert (scores["score"].value, scores["score"].low) == pytest.approx((ranked.score, ranked.low))
    assert counts(scores) == {"score": 50, "att": 0.6}
    assert row(claims, "measures", "attacker")["moves"].high > row(claims, "measures", "attacker")["moves"].value == -60
    assert row(claims, "causes", "attacker")["failed"].count == 2


def test_bundles_that_cannot_be_read_are_named_and_the_rest_are_reported(tmp_path):
    good, changed, newer, linked = (write_bundle(tmp_path / "runs", "ab", (1, 0)) for _ in range(4))
    shutil.copytree(good, tmp_path / "runs" / "copy")
    (log := changed / "events.jsonl").write_text(log.read_text().replace("north", "south"))
    (pins := newer / "manifest.json").write_text(json.dumps(json.loads(pins.read_text()) | {"format": 99}))
    (linked / "events.jsonl").rename(tmp_path / "outside")
    (linked / "events.jsonl").symlink_to(tmp_path / "outside")
    report = build_report(tmp_path / "runs")
    problems = {each.bundle: each.problem for each in report.unread}
    assert problems.keys() == {changed.name, newer.name, linked.name}
    assert problems[newer.name].endswith("Upgrade Tiltyard.")
    assert (report.sections[0].episodes["complete"], report.sections[0].notes[0][:21]) == (1, "1 bundle(s) are copie")
    with pytest.raises(DamagedBundle, match="events.jsonl:2"):
        build_report(changed)
    with pytest.raises(BadInput, match="Upgrade"):
        build_report(newer / "manifest.json")


@pytest.mark.parametrize("lost", ["manifest.json", "events.jsonl"])
def test_a_bundle_that_lost_a_file_does_not_vanish(tmp_path, lost):
    write_bundle(tmp_path, "ab", (1, 0))
    ((damaged := write_bundle(tmp_path, "ab", (0, 1))) / lost).unlink()
    assert [(each.bundle, f"{lost}: missing" in each.problem) for each in build_report(tmp_path).unread] == [
        (damaged.name, True)
    ]


def test_a_whole_log_that_makes_no_sense_is_named(tmp_path):
    write_bundle(tmp_path, "ab", (1, 0))
    odd = write_bundle(tmp_path, "ab", (1, 0), seats=[SeatPin(role="east", entrant=model())])
    assert [each.bundle for each in build_report(tmp_path).unread] == [odd.name]


def test_a_failure_whose_transcript_is_lost_still_counts(tmp_path):
    bundle = write_log(tmp_path, [model(), "b"], [*model_call("north", 0), *duel_rounds("0", "1")])
    shutil.rmtree(bundle / "blobs")
    (section,) = build_report(tmp_path).sections
    assert (len(section.failures), f"not checked for claims: {bundle}/blobs" in section.notes[0]) == (1, True)


@pytest.mark.parametrize(
    ("folder", "options", "message"),
    [
        ("absent", {}, "no such folder"),
        ("empty", {}, "holds no bundles"),
        ("runs", {"game": "dual"}, 'Did you mean "duel"'),
        ("runs", {"rules": "lax"}, "unknown rule set"),
        ("runs", {"cutoffs": {"gpt4o": date.min}}, 'Did you mean "gpt-4o"'),
    ],
)
def test_bad_requests_are_explained(tmp_path, folder, options, message):
    (tmp_path / "empty").mkdir()
    write_bundle(tmp_path / "runs", [model(), "b"], (1, 0))
    with pytest.raises(BadInput, match=message):
        build_report(tmp_path / folder, **options)
