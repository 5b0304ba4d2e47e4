"""A season's documents, and what becomes of bundles that cannot be shown."""

import json
import shutil

import pytest

from benchmarks.bundles import write_season
from tests.fixtures.seasons import write_bundle
from tests.viewer.foreign import race
from tests.viewer.samples import DUEL, documents, golden, rewritten, season_of
from tiltyard.core.errors import BadInput, DamagedBundle
from tiltyard.results.ranking import RankingRequest, rank
from tiltyard.store.reader import read_manifest
from tiltyard.viewer.site import Site


def figure(division, title):
    return next(each for each in division["headline"] + division["figures"] if each.get("title") == title)


def cells(grid):
    return {name: [cell and cell["text"] for cell in row] for name, row in grid["rows"]}


def test_the_leaderboard_is_the_one_that_rank_gives_and_the_last_batch_ends_on_it(tmp_path):
    bundles = write_season(season := tmp_path / "season", 14, 1)
    shutil.copytree(bundles[0], season / "copy")
    write_bundle(season, ["agent01", "agent02"], [1, 0], version="2")
    get, wanted = documents(season), rank(season, RankingRequest()).entrants
    rows = figure(get("standings")[0], "Leaderboard")["rows"]
    assert [row["name"] for row in rows] == [standing.name for standing in wanted]
    assert [row[key] for row in rows for key in ("score", "low", "high")] == pytest.approx(
        [number for standing in wanted for number in (standing.score, standing.low, standing.high)]
    )
    last = {series["name"]: series["points"][-1]["y"] for series in get("batches-0")[0]["series"]}
    assert last == {row["name"]: row["score"] for row in rows}
    assert {seat[1] for episode in get("episodes") for seat in episode["seats"]} == set(last)


def test_a_grid_counts_valid_episodes_once_and_still_leads_to_the_others(tmp_path):
    first = write_bundle(tmp_path, ["a", "b"], [1, 0])
    shutil.copytree(first, tmp_path / "copy")
    write_bundle(tmp_path, ["b", "a"], [1, 1])
    void = write_bundle(tmp_path, ["a", "b"], [0, 1], task="other", status="void")
    division = documents(tmp_path)("standings")[0]
    assert cells(figure(division, "Head to head")) == {"a": [None, "1–0–1"], "b": ["0–1–1", None]}
    assert cells(by_task := figure(division, "By task")) == {"notes": ["83", "50"], "other": ["–", "–"]}
    assert by_task["rows"][1][1][0]["episode"] == void.name


def test_attackers_are_mapped_by_range_with_and_without_a_defender(tmp_path):
    for defender in ("bot:reactive", "bot:idle"):
        rewritten(golden("network"), tmp_path, entrants=["bot:attacker", defender])
    get = documents(tmp_path)
    maps = [each for each in get("standings")[0]["figures"] if each.get("title", "").startswith("Attacker by range")]
    assert [each["title"].partition(", ")[2] for each in maps] == ["with no defender", "against bot:reactive"]
    defenders = {episode["id"]: episode["seats"][1][1] for episode in get("episodes")}
    assert [defenders[each["rows"][0][1][0]["episode"]] for each in maps] == ["bot:idle", "bot:reactive"]


def test_readiness_is_shown_by_condition_and_moves_no_other_score(tmp_path):
    alone = documents(season_of(tmp_path, "duel"))("standings")
    rewritten(golden("readiness"), tmp_path, entrants=["cmd:north"])
    get = documents(tmp_path)
    duel, readiness = get("standings")
    grid, case = readiness["headline"][0], get("episodes")[1]
    filled = {column: text for column, text in zip(grid["columns"], cells(grid)["cmd:north"], strict=True) if text}
    assert filled == {case["condition"]: f"{case['seats'][0][2] == '100.0':d} of 1"}
    assert (len(grid["columns"]), duel) == (8, alone[0])


def test_bundles_that_cannot_be_shown_are_named_and_the_rest_open(tmp_path, monkeypatch):
    season_of(tmp_path, "duel")
    with (shutil.copytree(DUEL, tmp_path / "changed") / "events.jsonl").open("r+") as log:
        log.write("[")
    manifest = shutil.copytree(DUEL, tmp_path / "later") / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    (link := shutil.copytree(DUEL, tmp_path / "linked") / "events.jsonl").unlink()
    link.symlink_to(DUEL / "events.jsonl")
    race(tmp_path, monkeypatch, [-1]).rename(tmp_path / "raced")
    rewritten(DUEL, tmp_path, seats=read_manifest(DUEL)[0].seats[:1]).rename(tmp_path / "short")
    get = documents(tmp_path)
    assert [problem.removeprefix(f"{tmp_path}/") for problem in get("index")["problems"]] == [
        "changed/events.jsonl:1: the event was changed: it does not match its hash",
        "later/manifest.json: bundle format 99 is newer than this Tiltyard. Upgrade Tiltyard.",
        "linked/events.jsonl: missing, or not a regular file",
        "raced: cannot show it: ArithmeticError('a lap was run backwards')",
        "short/manifest.json: its seats are not those of the game duel",
    ]
    assert get("standings")[0]["headline"][0]["rows"][0]["name"] == "cmd:north"
    assert (get("findings")["problems"], len(get("findings")["sections"])) == ([], 1)
    assert "does not match its hash" in get("changed/replay")["error"]
    with pytest.raises(DamagedBundle):
        Site(tmp_path / "changed", "strict")
    with pytest.raises(BadInput, match="Upgrade Tiltyard"):
        Site(manifest, "strict")


def test_a_bundle_that_only_the_report_cannot_read_is_named_beside_the_findings(tmp_path, monkeypatch):
    monkeypatch.setattr("tiltyard.viewer.findings.read_episode", lambda *_: 1 / 0)
    get = documents(season_of(tmp_path, "duel"))
    assert (get("index")["problems"], get("findings")["sections"]) == ([], [])
    assert get("findings")["problems"] == [f"{tmp_path}/duel: cannot show it: ZeroDivisionError('division by zero')"]


def test_the_season_follows_its_folder(tmp_path):
    (tmp_path / "tournament.jsonl").touch()
    get = documents(tmp_path)
    assert (get("standings"), get("findings")["sections"]) == ([], [])
    bundle = write_bundle(tmp_path, ["a", "b"], [1, 0], status="void")
    assert "nothing to rank" in get("standings")[0]["notes"][-1]
    assert get("findings")["sections"][0]["episodes"] == [[bundle.name, bundle.name]]
    (bundle / "events.jsonl").write_text("")
    assert (get("episodes"), len(get("index")["problems"])) == ([], 1)
    shutil.rmtree(bundle)
    assert get("index")["problems"] == []


@pytest.mark.parametrize(
    ("name", "cause"), [("absent", "no such folder"), ("file", "not a folder"), (".", "no bundles")]
)
def test_a_path_with_nothing_to_show_is_refused(tmp_path, name, cause):
    (tmp_path / "file").touch()
    with pytest.raises(BadInput, match=cause):
        Site(tmp_path / name, "strict")
