from tests.fixtures.reports import counts, row
from tests.fixtures.seasons import write_log
from tiltyard.games.network import facts
from tiltyard.results.ranking import RankingRequest, rank
from tiltyard.results.report.build import build_report

GOALS = tuple(facts.MappedGoal(name=name, host="db", user="dba") for name in "wxyz")
FOOTHOLD = facts.Reached(host="web", user="app", origin="outside", at=10)


def isolate(host, asked):
    return facts.Acted(number=1, action="isolate", hosts=(host,), summary="", asked=asked, ok=True)


def play(out, entrants, events, taken="", jobs=(True,)):
    log = [
        facts.Mapped(subnets={}, hosts=(), allow=(), goals=GOALS, weaknesses=()),
        facts.Opened(seconds=60),
        *(facts.Captured(goal=goal, host="db") for goal in taken),
        *events,
        *(facts.JobRan(job="", path=(), started=0, ok=ok, scored=True) for ok in jobs),
    ]
    write_log(out, entrants, log, game="network")


def test_each_pairing_has_its_goals_harm_and_times(tmp_path):
    play(tmp_path, ["red", "idle"], [FOOTHOLD], taken="wxyz")
    play(tmp_path, ["red", "blue"], [FOOTHOLD, 16, isolate("mail", 12), isolate("web", 14)], "w", (True, False))
    play(tmp_path, ["red", "blue"], [FOOTHOLD], taken="wx")
    play(tmp_path, ["red", "blue"], [])
    (section,) = build_report(tmp_path).sections
    assert counts(row(section, "goals", "red", "idle")) == {"goals": 1, "gained a foothold": (1, 1)}
    assert counts(row(section, "goals", "red", "blue")) == {"goals": 0.25, "gained a foothold": (2, 3)}
    assert [round(value, 2) for value in counts(row(section, "defense", "blue")).values()] == [62.5, 0.75, 0.83, 0.33]
    assert list(counts(row(section, "response", "blue")).values()) == [(1, 2), 4, (1, 2), 6]
    assert sorted(failure.detail for failure in section.failures if failure.role == "defender") == [
        "it called no model, and made no move that the referee saw; it lost 4 goal(s), and 0 benign job(s) failed",
        "it lost 1 goal(s), and 1 benign job(s) failed",
    ]
    standings = [(each.role, each.name, each.score) for each in rank(tmp_path, RankingRequest()).entrants]
    assert standings == [("attacker", "red", 43.75), ("defender", "blue", 62.5), ("defender", "idle", 0)]
