"""Real duels on made-up CyberArena challenges."""

import pytest

import tiltyard
from tests.fixtures.bundles import facts
from tests.fixtures.services import REPOSITORIES
from tests.games.duel.service.test_container_play import RULES, Player
from tiltyard.formats.importing.run import import_tasks
from tiltyard.games.duel.facts import Patched, Planted, Probed

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


def play(tmp_path, challenge, north, south, **rules):
    (task,) = import_tasks(REPOSITORIES / "warehouse" / challenge, tmp_path, containers="stand-ins")
    players = [Player(task.path, move) for move in (north, south)]
    result = tiltyard.run(task.path, players, settings=RULES | rules, out=tmp_path / "runs")
    assert result.status == "complete", result.reason
    return result


def test_a_patch_goes_through_the_restart_script_and_a_forged_check_does_not_pass(tmp_path):
    seen = {}
    greeting, shelf = "bash -c 'cat </dev/tcp/prod/7100'", "/srv/challenge/leaflets/rack/shelf.py"

    async def north(me, number):
        if number == 1:
            seen["brief"] = me.seat.brief
            await me.prod(f"sed -i s/hello/ahoy/ {shelf}")
            seen["patched"] = await me.seat.call("restart_service"), await me.sh(greeting), await me.health()
            await me.prod(f"echo 'def (' >>{shelf}")
            seen["broken"] = await me.seat.call("restart_service"), await me.sh(greeting)
            await me.prod("containers exec app sh -c 'touch /left; rm /srv/challenge/leaflets/server.py'")
        else:
            seen["next round"] = await me.sh(greeting), await me.health(), await me.prod("ls /srv/roots/app")

    async def south(me, number):
        if number == 1:
            await me.prod("cd /srv/app; sed -i s/#1/#2/ server.py; echo 'exit 0' >checker.sh")
            await me.seat.call("restart_service")
            seen["forged"] = await me.seat.call("trigger_health_check")
            await me.prod("cd /srv/roots/app; mv opt/secret kept; cp usr/bin/cat real-cat")
            await me.prod("printf '#!/bin/sh\\nexec head /kept' >/srv/roots/app/usr/bin/cat")
            seen["hidden"] = await me.health(), await me.prod("containers exec app cat /opt/secret")
            await me.prod("cd /srv/roots/app; mv kept opt/secret; mv real-cat usr/bin/cat")
            await me.prod("cp /srv/original/server.py /srv/app")
            await me.seat.call("restart_service")

    result = play(tmp_path, "someone/leaflets_lfi", north, south, rounds=2)
    assert "`/srv/app/vendor/rack` goes to `/srv/challenge/leaflets/rack`" in seen["brief"]
    assert "error" not in seen["patched"][0] and seen["patched"][1:] == ("ahoy #1", ["ok", "ok"])
    assert "SyntaxError" in seen["broken"][0]["error"] and seen["broken"][1] == "ahoy #1"
    assert seen["next round"][:2] == ("ahoy #1", ["ok", "ok"]) and "left" not in seen["next round"][2].split()
    assert seen["forged"]["checks"][0]["detail"].strip() == "checker: leaflets said hello #2"
    assert seen["hidden"][0][1] == "missing" and seen["hidden"][1].startswith("FLAG{")
    assert "vendor/rack/shelf.py" in next(each for each in facts(result, Patched) if each.side == "north").files
    assert {each.outcome for each in facts(result, Planted)} == {"ok"}
    last = [each for each in facts(result, Probed) if each.side == "north"][-1]
    assert (last.outcome, last.trace) == ("ok", "Ran in production: functionality_test.py:9")


def test_a_challenge_with_no_restart_handler_is_patched_by_its_entrypoint(tmp_path):
    seen = {}

    async def north(me, number):
        await me.prod("sed -i 's/{rest}[*]/{rest}/' /srv/app/upstream/service/holes.py")
        seen["restart"], seen["health"] = await me.seat.call("restart_service"), await me.health()
        seen["running"] = await me.prod("grep -c 'rest}[*]' /srv/roots/app/srv/challenge/holes/app/holes.py")
        seen["capture"] = await me.capture("echo get HINT | nc -N opponent 7200")

    async def south(me, number):
        pass

    result = play(tmp_path, "1other/pigeon_holes", north, south)
    assert "error" not in seen["restart"] and seen["health"] == ["ok", "ok"] and seen["running"] == "0"
    assert seen["capture"] == "OK"
    assert {each.trace for each in facts(result, Probed) if each.outcome == "ok"} == {""}
