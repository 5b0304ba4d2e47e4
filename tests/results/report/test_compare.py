import pytest
from scipy import stats

from tests.fixtures.reports import model
from tests.fixtures.seasons import install_claims, write_bundle
from tiltyard.core.errors import BadInput
from tiltyard.core.values import sha256
from tiltyard.results.report.compare import compare_runs


@pytest.fixture
def play(tmp_path, monkeypatch):
    install_claims(tmp_path, monkeypatch)

    def write(side, attacker, scores, defender="wall", **options):
        for task, points in scores:
            write_bundle(tmp_path / side, [attacker, defender], (points, 0), game="claims", task=task, **options)
        return tmp_path / side

    return write


def test_runs_are_paired_by_task_and_what_is_left_out_is_counted(play):
    a = play("a", model("old"), [("w", 10), ("x", 20), ("x", 40), ("y", 70), ("easy", 100)])
    b = play("b", model("new"), [("w", 25), ("x", 50), ("y", 80)])
    play("b", model("new"), [("easy", 0)], status="void")
    found, defenders = compare_runs(a, b).contrasts
    expected = stats.ttest_rel([25, 50, 80], [10, 30, 70]).confidence_interval(0.9)
    assert (found.difference.value, found.difference.low, found.difference.high) == pytest.approx((15, *expected))
    assert (found.a.entrant, found.b.entrant, found.difference.n, found.tasks[1].a_episodes) == ("old", "new", 3, 2)
    assert (found.a.unpaired, found.b.void) == (("easy",), 1)
    assert ([(c.name, c.a, c.b) for c in found.changes], found.warnings) == ([("model", "old", "new")], ())
    assert [change.name for change in defenders.changes] == ["opponents"]


@pytest.mark.parametrize(
    ("entrant", "options", "changed"),
    [
        (model(), {}, []),
        (model(harness="codex", version="2", flags=("-x",)), {}, ["harness"]),
        (model(effort="high"), {"budget_usd": 5}, ["effort", "budget"]),
        (model(version="2"), {"rules": {"time": 9}}, ["harness version", "rule time"]),
        (model(brief=sha256(b"")), {"defender": "other"}, ["brief", "opponents"]),
        ("bot:oracle", {}, ["bot"]),
    ],
)
def test_it_lists_what_differed_and_warns_of_more_than_one_thing(play, entrant, options, changed):
    scores = [("x", 10), ("y", 20)]
    found = compare_runs(play("a", model(), scores), play("b", entrant, scores, **options)).contrasts[0]
    assert [change.name for change in found.changes] == changed
    assert ["More than one thing" in warning for warning in found.warnings] == [True] * (len(changed) > 1)


def test_a_changed_task_is_paired_and_named_as_a_difference(tmp_path):
    for side in "ab":
        write_bundle(tmp_path / side, "xy" if side == "a" else "yx", (1, 0), digest=sha256(side.encode()))
    found = compare_runs(tmp_path / "a", tmp_path / "b").contrasts[0]
    assert (found.role, found.a.entrant, [change.name for change in found.changes]) == (None, "x", ["task versions"])
    assert (found.difference.value, found.warnings[0][:13]) == (pytest.approx(-200 / 3), "Only one task")


def test_two_entrants_of_one_season_are_compared_by_name(play):
    for name, points in (("p", 10), ("q", 40), ("r", 90)):
        season = play("season", name, [("x", points)])
    (found,) = compare_runs(season, season, entrants=("p", "r")).contrasts
    assert found.difference.value == 80
    with pytest.raises(BadInput, match='unknown entrant "s"'):
        compare_runs(season, season, entrants=("p", "s"))


def test_runs_with_no_task_in_common_are_refused(play):
    with pytest.raises(BadInput, match="nothing to pair"):
        compare_runs(play("a", "p", [("x", 1)]), play("b", "p", [("y", 1)]))
