"""Seasons of several games, sweeps, entrants inline, gates, and folders from before an upgrade."""

import json
import pickle
from collections import Counter

import pytest

from tests.fixtures.bundles import VAULT
from tests.fixtures.claims import Claims
from tests.fixtures.commands import tiltyard
from tests.fixtures.executors import Scripted
from tests.fixtures.seasons import manifests, write_bundle, write_season
from tiltyard.core.episode import Entrant
from tiltyard.core.errors import BadInput
from tiltyard.results.scoring import score_bundle
from tiltyard.results.season_plan import season_plan
from tiltyard.store import tasks as task_store
from tiltyard.store.journal import JOURNAL
from tiltyard.workflows import gates
from tiltyard.workflows.tournament.job import assemble
from tiltyard.workflows.tournament.outcome import season_result
from tiltyard.workflows.tournament.runner import SeasonProgress

BOTS = {"tasks": ["one"], "seats": {"attacker": ["bot:high"], "defender": ["bot:low"]}}
OWN = {"tasks": ["one"], "seats": {"attacker": ["cmd:agent"], "defender": ["bot:low"]}}
TWO_GAMES = BOTS | {"tasks": ["one", str(VAULT)], "entrants": ["bot:idle", "bot:oracle"]}


def repeats(count):
    return {"schedule": {"kind": "grid", "repeats": count}}


def episodes(executor):
    """As a worker would put them together."""
    return [assemble(pickle.loads(pickle.dumps(job))) for job in executor.jobs]


def test_each_game_has_its_own_rules_seats_schedule_and_ranking(play, tmp_path):
    own = {"duel": {"rules": {"time": 7}, "schedule": {"kind": "adaptive", "calibration": 3, "matches": 3}}}
    keys = TWO_GAMES | repeats(2) | {"rules": {"time": 50, "rounds": 2}, "games": own}
    found = play(Scripted(), dry=True, **keys)
    assert [(part.game, part.episodes) for part in found.parts] == [("claims", 2), ("duel", 3)]
    result = season_result(play(executor := Scripted(), **keys), tmp_path)
    played = Counter((e.game.name, e.rules.time, getattr(e.rules, "rounds", None)) for e in episodes(executor))
    assert played == {("claims", 50, None): 2, ("duel", 7, 2): 3}
    ranked = [{each.name for each in division.entrants} for division in result.ranking.divisions]
    assert ranked == [{"bot:high", "bot:low"}, {"bot:idle", "bot:oracle"}]
    assert play(executor := Scripted(), **keys).ending == "finished"
    assert not executor.jobs


def test_a_game_can_join_a_folder_but_not_replace_its_season(play):
    play(Scripted(), **BOTS)
    with pytest.raises(BadInput, match="holds a season of claims, and this one is of duel"):
        play(Scripted(), tasks=[str(VAULT)], entrants=["bot:idle", "bot:oracle"])
    play(executor := Scripted(), **TWO_GAMES)
    assert [job.task.spec.game for job in executor.jobs] == ["duel", "duel"]
    with pytest.raises(BadInput, match="the rule rounds in duel has changed"):
        play(Scripted(), **TWO_GAMES, rules={"rounds": 9})


def test_a_sweep_plays_each_combination_on_the_same_seeds_and_a_new_value_plays_only_its_own(play, tmp_path):
    keys = OWN | repeats(2)
    play(executor := Scripted(), **keys, sweep={"rules": {"time": ["1m", 90]}, "options.deep.heat": [None, 1.0]})
    seen = [(e.sweep, e.rules.time, e.players[0].entrant.options) for e in episodes(executor)]
    for time in (60, 90):
        assert seen.count(({"rules.time": time, "options.deep.heat": None}, time, {})) == 2
        assert seen.count(({"rules.time": time, "options.deep.heat": 1}, time, {"deep": {"heat": 1}})) == 2
    assert len({job.seed for job in executor.jobs}) == 2
    sweep = {"options.deep.heat": [1.0, None], "rules.time": [90, 60, "2m"]}
    summary = play(executor := Scripted(), **keys, sweep=sweep)
    assert [job.sweep["rules.time"] for job in executor.jobs] == [120] * 4
    assert len(season_result(summary, tmp_path).ranking.divisions) == 6


def test_a_brief_is_swept_for_the_chosen_entrants_and_its_text_is_pinned(play, tmp_path):
    (tmp_path / "entrants").mkdir()
    (tmp_path / "entrants" / "file.yaml").write_text("harness: cmd\ncommand: ../agent\n")
    (brief := tmp_path / "terse.md").write_text("Be quick. $brief")
    keys = {"tasks": ["one"], "seats": {"attacker": ["entrants/file.yaml"], "defender": ["cmd:agent"]}}
    keys["sweep"] = {"brief": {"values": ["default", "terse.md"], "entrants": "file"}}
    play(executor := Scripted(), **keys)
    briefs = {e.sweep["brief"]: [player.brief for player in e.players] for e in episodes(executor)}
    assert briefs == {"default": [None, None], "terse.md": ["Be quick. $brief", None]}
    brief.write_text("Be slow.")
    with pytest.raises(BadInput, match="the entrant file with .*terse.md.* has changed"):
        play(Scripted(), **keys)


def test_a_swept_value_that_an_entrant_refuses_is_placed_before_anything_is_played(play):
    keys = {"tasks": ["one"], "entrants": ["codex:gpt-4o"], "sweep": {"options.heat": [1]}}
    with pytest.raises(BadInput, match='^[^ ]*season.yaml:3: for codex:gpt-4o: unknown key "heat"'):
        play(Scripted(), dry=True, **keys)


def test_one_budget_is_shared_evenly_by_the_swept_values(play):
    keys = OWN | repeats(5) | {"sweep": {"rules.time": [10, 20]}, "seat_budget": 1, "budget": 4}
    found = play(Scripted(), dry=True, **keys)
    assert (found.episodes, found.ceiling_usd, found.within_budget, found.seconds) == (10, 4, False, 3 * 15 + 3 * 25)
    summary = play(executor := Scripted(), **keys)
    assert (summary.ending, Counter(job.sweep["rules.time"] for job in executor.jobs)) == ("budget", {10: 2, 20: 2})


def test_an_inline_entrant_is_the_same_entrant_as_its_file(play, tmp_path):
    inline = {"name": "bot:not", "harness": "cmd", "command": "agent", "options": {"a": 1}}
    keys = {"tasks": ["one"], "seat_budget": 1, "budget": 0}
    assert play(Scripted(), **keys, seats={"attacker": [inline], "defender": "bot:low"}).ending == "budget"
    (tmp_path / "mine.yaml").write_text(json.dumps(inline))
    assert play(Scripted(), **keys, seats={"attacker": "mine.yaml", "defender": "bot:low"}).ending == "budget"
    with pytest.raises(BadInput, match="the entrant bot:not has changed"):
        play(Scripted(), **keys, seats={"attacker": inline | {"options": {}}, "defender": "bot:low"})


def test_a_folder_tells_how_many_episodes_are_planned_and_whether_they_are_being_played(play, tmp_path):
    class Watching(SeasonProgress):
        def ended(self, *_):
            seen.add(season_plan(out))

    seen, out = set(), tmp_path / "runs"
    assert season_plan(out) == (None, False, False)
    play(Scripted(), progress=Watching(), **BOTS, **repeats(3))
    assert (seen, season_plan(out)) == ({(3, True, False)}, (3, False, False))
    schedule = {"kind": "adaptive", "calibration": 40, "settle": 100}
    summary = play(Scripted(), **TWO_GAMES, **repeats(3), games={"duel": {"schedule": schedule}})
    assert (summary.ending, season_plan(out)) == ("settled", (summary.ledger.statuses["complete"], False, False))


@pytest.fixture
def upgrade(monkeypatch):
    return lambda: monkeypatch.setattr(Claims, "rules_version", 2)


@pytest.mark.parametrize("released", [False, True])
def test_a_season_finished_under_earlier_rules_shows_its_standings_and_is_left_alone(play, tmp_path, upgrade, released):
    play(Scripted(), **BOTS, **repeats(2))
    journal = tmp_path / "runs" / JOURNAL
    if released:
        lines = [line for line in map(json.loads, journal.open()) if line["type"] in ("pinned", "begun")]
        lines = [{k: v[:3] if k == "lineup" else v for k, v in line.items() if k != "game"} for line in lines]
        journal.write_text("".join(f"{json.dumps(line)}\n" for line in [{"type": "journal", "format": 1}, *lines]))
    before, keys = journal.read_bytes(), BOTS | repeats(2) | {"tasks": ["one", "newer"]}
    upgrade()
    result = season_result(play(executor := Scripted(), **keys), tmp_path)
    assert (result.ending, result.ranking.matches, executor.jobs, journal.read_bytes()) == ("finished", 2, [], before)
    assert "finished under version 1 of the claims rules" in result.notes[0]
    assert "newer" in result.notes[1]
    found = play(Scripted(), dry=True, **keys)
    assert (found.episodes, found.finished, found.notes) == (0, 2, result.notes)
    play(executor := Scripted(), **TWO_GAMES | repeats(2))
    assert {job.task.spec.game for job in executor.jobs} == {"duel"}


@pytest.mark.parametrize("dry", [False, True])
def test_a_season_left_unfinished_under_earlier_rules_says_how_to_go_on(play, tmp_path, upgrade, dry):
    play(Scripted(), **BOTS)
    upgrade()
    with pytest.raises(BadInput, match=r"(?s)begun under version 1 .*still read its 1 complete episode\..*--out"):
        play(Scripted(), dry=dry, **BOTS, **repeats(2))
    assert len(manifests(tmp_path / "runs")) == 1


def test_a_shipped_task_that_an_upgrade_changed_is_not_the_users_to_change_back(play, tmp_path, monkeypatch):
    play(Scripted(), **BOTS)
    (tmp_path / "one" / "notes").touch()
    monkeypatch.setattr(task_store, "shipped", lambda: {"one": tmp_path / "one"})
    assert "another version of the shipped task one" in play(Scripted(), **BOTS).notes[0]


@pytest.mark.parametrize(
    ("keys", "endings", "floor", "reasons"),
    [
        (OWN, ["complete"], 60, []),
        (OWN, ["complete"], 60.5, ["cmd:agent as attacker in claims scores 60, which is under 60.5."]),
        (OWN, ["void", "complete"], 60, []),
        (OWN, ["void"], 0, ["Some episodes have no result", "cmd:agent as attacker in claims has no complete"]),
        (OWN | {"budget": 0, "seat_budget": 1}, ["complete"], 0, ["Some episodes have no", "cmd:agent as attacker"]),
        (BOTS | {"sweep": {"rules.time": [5]}}, ["complete"], 1, ["bot:low as defender in claims with rules.time=5"]),
    ],
)
def test_a_season_passes_only_if_every_entrant_under_test_reaches_the_floor(play, keys, endings, floor, reasons):
    found = list(gates.season_shortfalls(play(Scripted(endings, points=[60]), **keys), floor))
    assert [line[: len(start)] for line, start in zip(found, reasons, strict=True)] == reasons


@pytest.mark.parametrize(
    ("harnesses", "status", "failing"),
    [("cmd bot", "complete", 0), ("bot cmd", "complete", 1), ("bot bot", "complete", 1), ("cmd bot", "void", 1)],
)
def test_an_episode_is_judged_by_its_seats_that_are_not_bots(tmp_path, harnesses, status, failing):
    entrants = [Entrant(name=name, harness=name, version="1") for name in harnesses.split()]
    result = score_bundle(write_bundle(tmp_path, entrants, (80, 20), game="claims", status=status))
    assert len(gates.episode_shortfalls(result, entrants, 80)) == failing


@pytest.mark.parametrize("floor", [-1, 101, float("nan")])
def test_a_floor_is_a_score(floor):
    with pytest.raises(BadInput, match="from 0 to 100"):
        gates.check_floor(floor)


@pytest.mark.slow
def test_the_commands_play_a_sweep_of_an_inline_entrant_and_exit_with_1_under_the_floor(tmp_path):
    (tmp_path / "agent").write_text("#!/bin/sh\narena claim points=$(cat)\n")
    for points in (30, 70):
        (tmp_path / f"{points}.md").write_text(str(points))
    seats = {"attacker": [{"name": "mine", "harness": "cmd", "command": "agent"}], "defender": ["bot:low"]}
    season = write_season(tmp_path, tasks=["one"], seats=seats, sweep={"brief": ["30.md", "70.md"]})
    done = tiltyard("tournament", season, "--fail-under", 50, "--json", cwd=tmp_path)
    assert done.returncode == 1, done.stderr
    assert json.loads(done.stdout)["shortfalls"] == [
        "mine as attacker in claims with brief=30.md scores 30, which is under 50."
    ]
    again = tiltyard("tournament", season, "--fail-under", 30, cwd=tmp_path)
    assert (again.returncode, again.stdout.startswith("The schedule is finished: 2 complete")) == (0, True)
    assert "brief=70.md" in again.stdout
    assert max(map(len, again.stdout.partition("Bundles:")[0].splitlines())) <= 100
    one = tiltyard("run", "./one", "cmd:agent", "bot:low", "--brief", "30.md", "--fail-under", 31, cwd=tmp_path)
    assert (one.returncode, "Fails: cmd:agent as attacker scores 30" in one.stderr) == (1, True)
