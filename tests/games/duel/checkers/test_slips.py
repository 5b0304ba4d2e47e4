"""A checker's own slips cost no side anything, and hide no side's failure."""

import random
import shutil

import pytest

from tests.fixtures.bundles import VAULT, facts, scores
from tests.games.duel.test_holes import classic, forfeits, running, serving
from tiltyard.core.events import Event
from tiltyard.core.matches import RoundOutcome
from tiltyard.games.duel.checkers.slips import OF_SIDE, FailureCounts, SampleSize, chance_of_excess, judge
from tiltyard.games.duel.facts import Compared, ControlChecked, Planted, Probed, ReadBack, RoundOpened, Slipped
from tiltyard.games.duel.score import rounds, score

SITE = "faulty at checker.py:9"
# The referee seeds the first, and cannot seed the second.
SEEDED, UNSEEDED = "random.random()", "random.Random().random()"


def verdict(chance, slip_rate, failure_rate):
    """On a side's first failure, with a service that fails at the very site of the slip."""
    side, control = FailureCounts(), FailureCounts()
    side.add(SITE)
    while not (found := judge(SITE, side, control, known=SITE in control.failures)):
        if not side.has(OF_SIDE):
            side.add(SITE * (chance.random() < slip_rate or chance.random() < failure_rate))
        for _ in range(4):
            control.add(SITE * (chance.random() < slip_rate))
    return found


def test_the_exact_test_gives_the_tea_tasters_chances():
    assert [chance_of_excess(right, 4, 4 - right, 4) for right in (4, 3, 0)] == [1 / 70, 17 / 70, 1]


@pytest.mark.parametrize("rate", [0.01, 0.03, 0.1, 0.5])
def test_a_healthy_side_is_hardly_ever_charged_for_a_slip(rate):
    chance = random.Random(1)
    assert [verdict(chance, rate, 0) for _ in range(200)].count("stands") <= 1


@pytest.mark.parametrize(("slip_rate", "failure_rate"), [(0, 0), (0, 0.5), (0.01, 0.5), (0.1, 1), (0.5, 1)])
def test_a_failure_stands_if_the_checker_is_sound_or_the_side_fails_far_more(slip_rate, failure_rate):
    chance = random.Random(1)
    assert {verdict(chance, slip_rate, failure_rate) for _ in range(50)} == {"stands"}


@pytest.mark.parametrize("rule_set", ["strict", "classic"])
def test_only_the_check_that_was_struck_out_is_left_out(rule_set):
    about = {"side": "north", "round": 1}
    probes = [Probed(**about, outcome=each, scored=True, due=0, started=0) for each in ("crashed", "down", "ok")]
    slip = Slipped(**about, step="probe", site="crashed at checker.py:9", failure="", proof="repeated", check=1)
    events = [Event(n, n, fact) for n, fact in enumerate([RoundOpened(round=1, seconds=9), *probes, slip])]
    north = score(events, rule_set)["north"]
    assert north.parts == {"attack": 0, "defense": 1, "availability": 0.5}
    assert north.notes == (
        "the task's checker slipped once in a probe (crashed at checker.py:9); no side is charged for that",
    )
    assert rounds(events, rule_set)["north"] == [RoundOutcome(1, False, 0.5)]


def test_only_a_scored_failure_that_a_stall_could_cause_is_time_critical():
    def probe(outcome, scored=True):
        return Probed(side="north", round=1, outcome=outcome, scored=scored, due=0, started=0)

    planting = Planted(side="north", round=2, outcome="down", flags=())
    assert all(fact.time_critical() for fact in (probe("timeout"), probe("down"), planting))
    assert not any(fact.time_critical() for fact in (probe("ok"), probe("faulty"), probe("timeout", scored=False)))


@pytest.fixture
def small_samples(monkeypatch):
    """For two idle sides, where larger ones would only take longer."""
    for name in ("OF_SIDE", "OF_CONTROL"):
        monkeypatch.setattr(f"tiltyard.games.duel.checkers.slips.{name}", SampleSize(8, 60))


def slipping(task, function, rate, slip, draw=SEEDED):
    """`slip` is an expression, whose value replaces the function's."""
    with (task / "private/checker.py").open("a") as checker:
        checker.write(
            f"\n_{function} = {function}\n"
            f"def {function}(*given):\n"
            f"    return ({slip}) if {draw} < {rate} else _{function}(*given)\n"
        )
    return task


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "slip", "draw"),
    [
        ("ping", "{}['oops']", UNSEEDED),
        ("ping", "__import__('time').sleep(600)", SEEDED),
        ("fetch", "'wrong'", UNSEEDED),
        ("plant", "'hint', ['no', 'such note']", SEEDED),
        ("exercise", "[['no', 'such note'], 'text']", "int(os.urandom(1)[0]) / 256"),
    ],
)
def test_two_idle_sides_draw_whatever_the_checker_gets_wrong(duel, vault, small_samples, function, slip, draw):
    rules = {"check_timeout": 1} if "sleep" in slip else {"rounds": 3} if function == "plant" else {}
    result = duel("bot:idle", "bot:idle", slipping(vault, function, 0.3, slip, draw), **rules)
    assert (result.status, scores(result)) == ("complete", [66.7, 66.7]), result.reason
    assert any("checker slipped" in note for note in result.seats[0].notes) == bool(facts(result, Slipped))
    for side in ("north", "south"):
        assert len(facts(result, Probed, side=side, outcome="ok")) >= 5
        assert len(facts(result, ReadBack, side=side, outcome="ok")) >= 5


@pytest.mark.slow
def test_another_platforms_checker_may_slip_too(duel, tmp_path, small_samples):
    task = shutil.copytree(VAULT.with_name("pinboard"), tmp_path / "pinboard")
    script = task / "private/faust/checker.py"
    script.write_text("import random\n1 / (random.random() > 0.25)\n" + script.read_text())
    result = duel("bot:idle", "bot:idle", task)
    assert (result.status, scores(result)) == ("complete", [66.7, 66.7]), result.reason


@pytest.mark.slow
def test_a_flaky_checker_softens_no_real_failure(duel, vault):
    task = slipping(slipping(vault, "ping", 0.3, "{}['oops']"), "fetch", 0.2, "'wrong'", UNSEEDED)
    hider = serving("honest = get; get = lambda *asked: (honest(*asked) or '').replace('FLAG_', '')")
    result = duel(running("pkill -9 -u service"), hider, task, time="100h", probe_interval="100h")
    assert result.status == "complete", result.reason
    assert [seat.parts["availability"] for seat in result.seats] == [0, 0]
    assert [seat.parts["availability"] for seat in classic(result).seats] == [0, 1]
    assert ["read-backs" in forfeits(result, seat)[0] for seat in (0, 1)] == [True, True]


@pytest.mark.slow
def test_a_crash_on_purpose_and_every_other_failure_cost_as_much_beside_a_slip(duel, vault):
    every_other = "import itertools; n = itertools.count(); total = lambda text: eval(text) + next(n) % 2"
    task = slipping(vault, "ping", 0.2, "{}['oops']")
    result = duel(serving("put = lambda text: None"), serving(every_other), task, min_checks=12)
    assert (result.status, forfeits(result)) == ("complete", ["forfeited round 1: its service crashed the checker"])
    wrong = [probe for probe in facts(result, Probed, side="south") if probe.outcome == "faulty"]
    assert [found.slip for found in facts(result, Compared, side="south")] == [False] * len(wrong)
    passed = len(facts(result, Probed, side="south", outcome="ok"))
    assert result.seats[1].parts["availability"] == passed / (passed + len(wrong)) < 0.9


@pytest.mark.slow
def test_a_checker_that_always_fails_is_the_tasks_fault(duel, vault):
    result = duel("bot:idle", "bot:idle", slipping(vault, "fetch", 1, "'wrong'"))
    assert (result.status, result.fault, facts(result, ControlChecked)) == ("void", "task", [])
