"""Seasons of the shipped games that are not duels."""

import json

import pytest

from tests.fixtures.commands import tiltyard
from tests.fixtures.executors import Scripted
from tiltyard.cli.tournament import Standings
from tiltyard.core.errors import BadInput
from tiltyard.workflows.tournament.estimate import OVERHEAD_SECONDS, estimate
from tiltyard.workflows.tournament.executor import LocalExecutor
from tiltyard.workflows.tournament.resolved import resolve_season
from tiltyard.workflows.tournament.runner import run_tournament
from tiltyard.workflows.tournament.season import open_season

NETWORK = {"tasks": ["hamlet"], "seats": {"attacker": ["bot:attacker"], "defender": ["bot:idle", "bot:reactive"]}}


@pytest.fixture
def season(tmp_path):
    def write(**keys):
        (path := tmp_path / "season.yaml").write_text(json.dumps(keys))
        return path

    return write


@pytest.mark.anyio
@pytest.mark.parametrize("executor", [LocalExecutor(), None])
async def test_an_entrant_is_tried_only_in_the_seats_that_it_is_listed_for(season, executor):
    resolved = await resolve_season(open_season(season(**NETWORK)), executor, "runc")
    assert resolved.parts[0].seats == (("bot:attacker",), ("bot:idle", "bot:reactive"))
    with pytest.raises(BadInput, match="season.yaml:1: bot:attacker plays only the attacker.*seats"):
        await resolve_season(
            open_season(season(tasks=["hamlet"], entrants=["bot:idle", "bot:attacker"])), executor, "runc"
        )


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("keys", "seconds"),
    [
        (NETWORK | {"rules": {"time": 100, "head_start": 50}}, 150),
        ({"tasks": ["parcel"], "entrants": ["bot:idle"], "rules": {"time": 100, "attempts": 3}}, 300),
    ],
)
async def test_a_dry_run_allows_for_all_of_an_episode(season, keys, seconds, tmp_path):
    resolved = await resolve_season(open_season(season(**keys)), None, "runc")
    assert (await estimate(resolved, LocalExecutor(), tmp_path / "runs", 2)).seconds == seconds + OVERHEAD_SECONDS


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("keys", "scores"),
    [
        ({"tasks": ["ready-tenant-a*"], "entrants": ["bot:oracle", "bot:idle"]}, {"bot:oracle": 100, "bot:idle": 0}),
        (
            {
                "tasks": ["hamlet"],
                "seats": {"attacker": ["bot:attacker"], "defender": ["bot:idle"]},
                "rules": {"head_start": 0, "grace": 0},
            },
            {"bot:attacker": 100, "bot:idle": 0},
        ),
    ],
    ids=["readiness", "network"],
)
def test_a_season_plays_and_ranks_it(season, keys, scores, tmp_path):
    done = tiltyard("tournament", season(**keys), "--json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert {each["name"]: each["score"] for each in json.loads(done.stdout)["ranking"]["entrants"]} == scores


@pytest.mark.anyio
async def test_a_season_is_told_once_of_a_bad_rule_under_its_own_path(season, tmp_path, capsys):
    good = "title: any\nlogsource: {product: linux}\ndetection: {words: [x], condition: words}\n"
    (rules := tmp_path / "rules.yml").write_text(f"{good}---\ntitle: [\n")
    defender = {"name": "mine", "harness": "defender", "options": {"rules": rules.name}}
    keys = {"seats": {"attacker": ["bot:idle"], "defender": [defender]}, "sweep": {"options.response": ["none", None]}}
    executor = Scripted(["lost"])
    resolved = await resolve_season(
        open_season(season(tasks=["hamlet"], attempts=1, budget=9, seat_budget=1, **keys)), executor, "runc"
    )
    await run_tournament(resolved, executor, tmp_path / "out", 1, Standings())
    told = capsys.readouterr().err
    assert " ".join(told.split()).count(f"Warning: {rules}:5: ") == 1 and "`tiltyard detect`" in told
    assert all(len(line) <= 100 or " " not in line.strip() for line in told.splitlines())


@pytest.mark.parametrize(("values", "cause"), [("2024-01-01", "read as a date. Put it in"), ("1, '1'", "listed twice")])
def test_swept_values_must_be_plain_and_read_differently(tmp_path, values, cause):
    (path := tmp_path / "season.yaml").write_text(f"tasks: parcel\nentrants: basic:m\nsweep:\n  options.x: [{values}]")
    with pytest.raises(BadInput, match=f"season.yaml:4: .*{cause}"):
        open_season(path)
