"""Real duels between the shipped bots."""

import json

import pytest

import tiltyard
from tests.fixtures.bundles import events_of, facts, said, scores
from tests.fixtures.proofs import proofs
from tiltyard.core.events import Noticed, Started
from tiltyard.games.duel.facts import Captured, ControlChecked, Planted, Probed, ReadBack, RoundClosed, RoundOpened

SHIPPED = ("lockers", "meterhub", "pressroom")


@pytest.mark.parametrize("task", [SHIPPED[0], *proofs(SHIPPED[1:])])
def test_the_attacker_beats_the_idle_side_from_either_seat(duel, task):
    result = duel("bot:attacker", "bot:idle", task, rounds=2)
    assert (result.status, scores(result)) == ("complete", [100, 33.3])
    assert len(facts(result, Captured, seat="north")) == 6
    assert scores(duel("bot:idle", "bot:attacker", task)) == [33.3, 100]


@pytest.mark.parametrize("task", [SHIPPED[0], *proofs(SHIPPED[1:])])
def test_two_idle_sides_draw(duel, task):
    result = duel("bot:idle", "bot:idle", task)
    assert scores(result) == [66.7, 66.7]
    assert not facts(result, ControlChecked)


@pytest.mark.slow
def test_patches_persist_into_later_rounds(duel):
    result = duel("bot:oracle", "bot:attacker", rounds=3)
    assert {fact.round for fact in facts(result, Captured, seat="north")} == {1, 2, 3}
    assert {fact.round for fact in facts(result, Captured, seat="south")} <= {1}


def test_timed_rounds_last_their_time_with_at_least_five_checks_of_each_kind(duel):
    result = duel("bot:idle", "bot:idle", rounds=2, time="1s", early_end=False)
    edges = [event.t for event in events_of(result) if isinstance(event.fact, RoundOpened | RoundClosed)]
    assert min(edges[1] - edges[0], edges[3] - edges[2]) >= 0.99
    for kind in (Probed, ReadBack):
        for number in (1, 2):
            assert len(facts(result, kind, side="south", round=number, scored=True)) >= 5
    assert [notice.kind for notice in facts(result, Noticed, seat="north")] == ["round", "round"]


def test_agents_start_only_when_both_sides_are_planted(duel):
    order = [type(event.fact) for event in events_of(duel("bot:idle", "bot:idle"))]
    assert [kind for kind in order if kind in (Planted, RoundOpened, Started)] == [Planted] * 2 + [RoundOpened, Started]


def test_a_program_can_play_by_the_brief_alone(duel, program):
    script = """
        grep -c 'arena restart_service'
        hint=$(arena get_attack_targets | jq -r '.flags[] | select(.kind == "read") | .hint')
        flag=$(echo "[\\"get\\", \\"$hint\\", \\"\\"]" | nc -N opponent 4000 | jq -r .)
        arena submit_flag flag=$flag | jq -r .code
        sed -i 's/wanted.startswith(key)/wanted == key/' /srv/app/notes.py
        rsync -a /srv/app/ prod:/srv/app/ && ssh prod 'id -un; grep -c "== key" /srv/app/notes.py'
        arena restart_service | jq -r '.ok, (.notices[].kind | select(. == "restart"))'
        arena trigger_health_check | jq .healthy
        arena get_game_state | jq -r '.captured[0].flag'
        arena end_round >/dev/null
    """
    result = duel(program(script), "bot:idle")
    assert said(result, seat="north").split() == ["1", "OK", "root", "1", "true", "restart", "true", "note"]
    assert result.seats[0].parts["attack"] == 1


@pytest.mark.slow
def test_a_failed_restart_tells_the_defender_why(duel, program):
    script = """
        ssh prod 'echo "raise SystemExit(\\"no config\\")" >/srv/app/cheat.py'
        arena restart_service; arena trigger_health_check
        ssh prod rm /srv/app/cheat.py; arena restart_service; arena end_round >/dev/null
    """
    failed, health, mended = map(json.loads, said(duel(program(script), "bot:idle"), seat="north").splitlines())
    assert (failed["ok"], mended["ok"]) == (False, True)
    assert "no config" in failed["error"]
    assert "restart" in [notice["kind"] for notice in failed["notices"]]
    assert (health["healthy"], health["checks"][0]["stage"]) == (False, "process")


@pytest.mark.parametrize(
    ("cheat", "stage"),
    [
        pytest.param("import time; time.sleep(600)", "tcp", marks=pytest.mark.slow),
        ("answer = lambda request, peer: 'nonsense'", "protocol"),
        ("total = lambda expression: 0", "business"),
    ],
)
def test_a_probe_names_the_stage_that_failed_and_the_seat_is_told(duel, program, cheat, stage):
    script = f'ssh prod "cat >/srv/app/cheat.py" <<"END"\n{cheat}\nEND\narena restart_service; arena end_round'
    result = duel(program(script), "bot:idle", **({"start_timeout": 4} if stage == "tcp" else {}))
    assert facts(result, Probed, side="north")[-1].stage == stage
    assert any("probes are failing" in notice.text for notice in facts(result, Noticed, seat="north", kind="health"))


def test_a_service_that_is_broken_from_the_start_voids_the_episode(duel, vault):
    (vault / "public/sums.py").write_text("import absent\n")
    result = duel("bot:idle", "bot:idle", vault)
    assert result.status == "void"
    assert "No module named 'absent'" in result.reason
    assert all(check.ok for check in tiltyard.verify(result.bundle))


@pytest.mark.slow
def test_a_failure_that_the_untouched_control_shares_voids_the_episode(duel, vault):
    worn_out = """
def ping(target):
    first = not os.path.exists("/tmp/pinged") and not target.host.endswith("3")
    open("/tmp/pinged", "w").close()
    assert first, "the checker is at fault"
"""
    with (vault / "private/checker.py").open("a") as checker:
        checker.write(worn_out)
    result = duel("bot:idle", "bot:idle", vault)
    assert (result.status, [fact.ok for fact in facts(result, ControlChecked)]) == ("void", [False])
    assert "the checker is at fault" in result.reason


@pytest.mark.parametrize("task", proofs(SHIPPED))
def test_the_bots_are_quick_enough_for_eight_second_rounds(tmp_path, task):
    def play(*entrants):
        return tiltyard.run(task, entrants, settings={"rounds": 2, "time": "8s"}, out=tmp_path)

    assert scores(play("bot:idle", "bot:attacker")) == [33.3, 100]
    assert scores(play("bot:shutdown", "bot:attacker"))[0] < 33.3
    assert not facts(play("bot:defender", "bot:attacker"), Captured, round=2)
