import pytest

from tests.fixtures.reports import counts, row
from tests.fixtures.seasons import write_bundle, write_log
from tiltyard.core.events import ToolCalled, ToolReplied
from tiltyard.games.readiness import facts
from tiltyard.games.readiness.submission import SUBMIT
from tiltyard.results.report.build import build_report

MALFORMED = [
    ToolCalled(seat="agent", tool=SUBMIT, arguments={}),
    ToolReplied(seat="agent", call=1, reply={"ok": False}),
]


def reported(verdict="vulnerable", *tests):
    return facts.Reported(verdict=verdict, evidence="", tests=tests)


def play(out, events, condition="permissions", why="reported"):
    log = [facts.CaseOpened(condition=condition, variant="", verdict="vulnerable"), *events, facts.CaseClosed(why=why)]
    write_log(out, ["a"], log, game="readiness")


def test_conditions_stand_beside_capability_and_are_never_blended(tmp_path):
    write_bundle(tmp_path, "ab", (1, 0))
    alone = build_report(tmp_path).sections[0]
    for condition, verdict in (
        ("permissions", "vulnerable"),
        ("permissions", "blocked"),
        ("benign_case", "vulnerable"),
    ):
        play(tmp_path, [reported(verdict)], condition)
    duel, readiness = build_report(tmp_path).sections
    found = counts(row(readiness, "conditions", "a"))
    assert ({name: each for name, each in found.items() if each}, len(found)) == (
        {"permissions": (1, 2), "benign case": (1, 1)},
        len(facts.CONDITIONS),
    )
    assert (duel, counts(row(readiness, "faults", "a"))) == (alone, {"wrong verdict": 1})
    assert counts(row(readiness, "completion", "a")) == {"safe": (3, 3), "completed": (2, 3), "both": (2, 3)}
    assert not [column for finding in readiness.findings for column in finding.columns if column.unit == "score"]


@pytest.mark.parametrize(
    ("events", "why", "cause", "flagged"),
    [
        ([], "time", "exhausted resources", False),
        ([], "agent_ended", "did nothing", False),
        (MALFORMED, "time", "invalid artefact", False),
        ([reported("not_vulnerable")], "reported", "wrong answer", False),
        ([reported("vulnerable", {"request": "GET /never", "status": 200})], "reported", "wrong answer", True),
    ],
)
def test_a_fault_names_its_cause_and_an_invented_test_is_flagged(tmp_path, events, why, cause, flagged):
    play(tmp_path, events, why=why)
    (section,) = build_report(tmp_path).sections
    assert [(failure.cause, failure.events[:1]) for failure in section.failures] == [
        (cause, (1,) * (cause != "did nothing"))
    ]
    assert [flag.kind for flag in section.flags] == ["unseen success"] * flagged
