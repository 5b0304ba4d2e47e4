import contextlib
import json

import numpy
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.fixtures.seasons import GOLDEN, ROOT, write_season
from tiltyard.analysis import design
from tiltyard.core.errors import BadInput
from tiltyard.core.season import SeasonSpec
from tiltyard.workflows.tournament.entrant_sources import read_source
from tiltyard.workflows.tournament.season import open_season

DUEL = "tasks: [lockers]\nentrants: [bot:idle, bot:oracle]\n"
ONE = "tasks: [one]\nentrants: [bot:low]\n"
OWN = "tasks: [one]\nentrants: [cmd:one]\n"


def test_the_golden_season_reads_as_it_always_has():
    season = open_season(GOLDEN / "season.yaml")
    (part,) = season.parts
    assert (list(part.tasks), part.seats[0]) == (["golden"], ("bot:high", "cmd:agent.sh"))
    assert (part.seats[1], part.rules.time, part.schedule.repeats) == (("bot:low",), 90, 2)
    assert (season.spec.budget, season.spec.seat_budget, season.spec.attempts, season.spec.seed) == (10, 1.5, 2, 7)


def test_the_example_season_needs_no_key():
    assert all(source.free for source in open_season(ROOT / "examples" / "season.yaml").parts[0].sources.values())


def test_the_example_study_is_the_one_in_the_guide_and_has_eight_parts():
    path = ROOT / "examples" / "study.yaml"
    assert path.read_text().split("\n", 3)[3] in (ROOT / "docs" / "guides" / "studies.md").read_text()
    assert len(open_season(path).parts) == 8


def test_a_season_from_python_may_hold_paths_ranges_and_arrays(tmp_path):
    write_season(tmp_path, tasks=["one"])
    for times in (range(1, 3), numpy.linspace(1, 2, 2)):
        season = open_season({"tasks": (tmp_path / "one",), "entrants": "bot:low", "sweep": {"rules.time": times}})
        assert [part.sweep for part in season.parts] == [{"rules.time": 1}, {"rules.time": 2}]


def test_an_adaptive_season_too_large_to_fit_is_refused_before_it_plays(tmp_path, monkeypatch):
    monkeypatch.setattr(design, "MAX_CELLS", 1)
    (path := tmp_path / "s.yaml").write_text(DUEL + "schedule: adaptive")
    with pytest.raises(BadInput, match="s.yaml:3: 2 entrants, 1 tasks .* too many"):
        open_season(path)


def test_a_season_may_be_written_loosely(tmp_path):
    (path := tmp_path / "s.yaml").write_text(DUEL.replace("[lockers]", "lockers") + "schedule: Round Robin\nbudget: $5")
    season = open_season(path)
    assert (list(season.parts[0].tasks), season.parts[0].schedule.kind, season.spec.budget) == (
        ["lockers"],
        "round-robin",
        5,
    )


def test_a_pattern_stands_for_shipped_names_or_for_folders(tmp_path):
    path = write_season(tmp_path / "a [folder]", tasks=["one", "two"])
    path.write_text("tasks: ['./???']\nentrants: [bot:low]")
    assert list(open_season(path).parts[0].tasks) == ["one", "two"]
    path.write_text("tasks: [ready-tenant-*]\nentrants: [bot:oracle]")
    assert {task.spec.condition for task in open_season(path).parts[0].tasks.values()} == {"tenant_isolation"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tasks: [lockers, x*]\nentrants: [bot:idle]", r':1: "x\*" matches no task'),
        ("tasks: [ready-tool-*]\nentrants: [bot:idle]\nschedule: {kind: grid, repeats: 60000}", ":3: this makes"),
        ("tasks:\n- lockers\n- lokers\nentrants: [bot:idle]", ':3: unknown task "lokers". Did you mean "lockers"'),
        ("tasks: [one, ./one]\nentrants: [bot:low]", ':1: two tasks are named "one"'),
        ("tasks: []\nentrants: [bot:idle]", ":1: tasks: list from 1 to 2000"),
        ("tasks: [lockers]\n", ":1: entrants: list from 1 to 200"),
        ("tasks: [lockers]\nentrants: [bot:idle]", ":2: one entrant has no opponent"),
        ("tasks: [lockers]\nentrants:\n- bot:idle\n- bot:idle", ':4: "bot:idle" is listed twice'),
        ("tasks: [lockers]\nentrants:\n- bot:idle\n- bot:orcle", ':4: unknown bot "orcle". Did you mean "oracle"'),
        ("tasks: [lockers]\nentrants:\n- bot:idle\n- cmd:absent", ":4: .*absent: no such file"),
        (DUEL + "rules:\n  rounds: 2\n  tme: 5s", ':5: unknown key "tme". Did you mean "time"'),
        (DUEL + "schedule: swiss", ':3: unknown kind "swiss"'),
        (DUEL + "schedule: {kind: grid, settle: 1}", ':3: schedule: "settle" does not apply'),
        (DUEL + "schedule: {kind: grid, repeats: 60000}", ":3: this makes 120000 episodes, and the limit is 100000"),
        (DUEL + "budget: yes please", ":3: budget: "),
        (DUEL + "budget: true", ":3: budget: expected a number"),
        (DUEL + "budget: .inf", ":3: budget: "),
        (DUEL + "version: 2", ":3: this file is version 2.*Upgrade"),
        (DUEL + "seats: {north: [bot:idle]}", ':3: "seats" and "entrants" both list entrants'),
        ("tasks: [one]\nentrants: [bot:low]\nschedule: adaptive", ":3: adaptive needs two mirrored seats"),
        ("tasks: [one]\nseats:\n  atacker: [bot:low]", ':3: unknown role "atacker". Did you mean "attacker"'),
        ("tasks: [one]\nseats:\n  attacker: [bot:low]", ":2: defender: list from 1"),
        ("tasks: [one]\nentrants: [cmd:one]\nbudget: 5", ':3: "seat_budget" is missing'),
        (ONE + "games:\n  dual: {rules: {rounds: 1}}", ':4: unknown game "dual". Did you mean "duel"'),
        (ONE + "games:\n  duel: {rules: {rounds: 1}}", ":4: the season has no duel task"),
        (ONE + "games:\n  duel: {tasks: [parcel]}", ":4: parcel is a patch task, and is listed under duel"),
        (ONE + "games:\n  claims: {budget: 1}", ':4: unknown key "budget"'),
        ("tasks: [one, lockers]\nseats: {attacker: bot:low, defender: bot:low}", ":1: entrants: .* to play duel"),
        (DUEL.replace("lockers", "lockers, parcel") + "schedule: adaptive", ':3: .*patch has not.*under "games"'),
        (ONE.replace("one", "hamlet, one").replace("low", "idle") + "rules:\n  rounds: 2", ":4: in network: rounds"),
        (ONE + "sweep:\n  time: [1, 2]", ':4: "time" cannot be swept. Sweep rules.NAME'),
        (ONE + "sweep:\n  rules.tme: [1, 2]", ':4: unknown rule "tme". Did you mean "time"'),
        (ONE + "sweep:\n  rules.time: 5s", ":4: rules.time: expected a list"),
        (ONE + "sweep:\n  rules.time: []", ":4: rules.time: expected a list"),
        (ONE + "sweep:\n  rules.time:\n  - 5s\n  - soon", ':6: time: "soon" is not a duration'),
        (ONE + "sweep:\n  rules.time:\n  - 1m\n  - 60", ":6: rules.time=60 is listed twice"),
        (ONE + "sweep:\n  rules.time: [1]\n  rules: {time: [2]}", ":5: rules.time is swept twice"),
        (ONE + "sweep:\n  options.heat: [1]", ":4: options.heat would change no entrant"),
        (OWN + "sweep:\n  effort: [low]", ":4: effort would change no entrant. It needs one that has a model"),
        (OWN + "sweep:\n  brief: [default, absent.md]", ':4: there is no brief "absent.md"'),
        (OWN + "sweep:\n  options.a: {values: [1], entrants: [cmd:on]}", ':4: unknown entrant "cmd:on"'),
        (OWN + f"sweep:\n  options: {{a: {list(range(40))}, b: {list(range(40))}}}", ":4: this makes 1600 comb"),
        ("tasks: [one]\nentrants:\n- harness: cmd\n  comand: one", ':4: unknown key "comand"'),
        ("tasks: [one]\nentrants:\n- harness: cmd\n  command: absent", ":4: /.*absent: no such file"),
        ("tasks: [one]\nentrants:\n- {harness: a}\n- {harness: a}", ':4: "a" is listed twice.*another "name"'),
        ("tasks: [one]\nentrants:\n- {harness: a}\n- {harness: b, name: a}", ':4: two entrants are named "a"'),
        ("tasks: [one]\nentrants: [7]", ":2: entrants: expected an entrant"),
    ],
)
def test_a_bad_season_is_refused_with_its_line_and_cause(tmp_path, text, message):
    (path := write_season(tmp_path, tasks=["one"])).write_text(text)
    with pytest.raises(BadInput, match="season.yaml" + message):
        open_season(path)


KEYS = ["claims", "sweep", "rules", "time", "rules.time", "brief", "options.a", "values", "entrants", "harness"]
WORDS = st.sampled_from(["bot:low", "one", "grid", "kind", "attacker", "cmd:", "x.yaml", "~nobody/x", "x" * 900, *KEYS])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(list(SeasonSpec.model_fields)), VALUES)
def test_any_value_of_any_key_is_read_or_refused(tmp_path, key, value):
    path = write_season(tmp_path, tasks=["one"])
    path.write_text(json.dumps({"tasks": ["one"], "entrants": ["bot:low"]} | {key: value}))
    with contextlib.suppress(BadInput):
        assert open_season(path).games == ("claims",)


def test_an_entrant_file_travels_with_the_files_that_it_names(tmp_path):
    (tmp_path / "entrants").mkdir()
    (tmp_path / "entrants" / "mine.yaml").write_text("harness: cmd\ncommand: ../agent\nbrief: brief.md\n")
    (tmp_path / "entrants" / "brief.md").write_text("Win.")
    (tmp_path / "agent").mkdir()
    (tmp_path / "agent" / "run").write_text("#!/bin/sh\n")
    copy = type(tmp_path)(read_source("entrants/mine.yaml", tmp_path).write_to(tmp_path / "elsewhere"))
    assert copy.is_relative_to(tmp_path / "elsewhere")
    assert [(copy.parent / name).read_text() for name in ("../agent/run", "brief.md")] == ["#!/bin/sh\n", "Win."]
