"""A real duel on a service that a saarCTF script installs, behind the system's nginx."""

from pathlib import Path

import pytest

import tiltyard
from tests.fixtures.bundles import facts
from tests.fixtures.services import REPOSITORIES, imported
from tests.games.duel.service.test_container_play import RULES, Player
from tiltyard.games.duel.facts import Planted

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1500)]
STATE = "cd /srv/roots/vulnbox; cat etc/team-num home/pinwall/data/count"


def test_an_edit_is_installed_again_and_the_data_stays(tmp_path):
    task = imported(REPOSITORIES / "pinwall", tmp_path).path
    keys = Path(task, "task.yaml")
    keys.write_text(keys.read_text().replace("dockerfile:", "team_file: /etc/team-num, dockerfile:"))
    seen = {}

    async def north(me, number):
        if number == 1:
            await me.prod("echo false >>/srv/app/install.sh")
            seen["broken"] = await me.seat.call("restart_service")
            await me.prod("cd /srv/app; sed -i '$d' install.sh; sed -i s/Welcome/Ahoy/ service/wall.py")
            seen["patched"] = await me.seat.call("restart_service")
            seen["north"] = (await me.prod(STATE)).split()
        seen[number] = await me.sh("curl -s prod:8077/"), await me.health()

    async def south(me, number):
        seen["south"] = (await me.prod(STATE)).split(), await me.sh("curl -s prod:8077/")
        seen["hints"] = [flag["hint"] for flag in (await me.seat.call("get_attack_targets"))["flags"]]
        seen["user"] = await me.prod("ps -o uid= -C python3 | sort -u")

    players = [Player(task, move) for move in (north, south)]
    result = tiltyard.run(task, players, settings=RULES | {"rounds": 2}, out=tmp_path / "runs")
    assert result.status == "complete", result.reason
    assert "install.sh failed with status 1" in seen["broken"]["error"]
    assert seen[1] == seen[2] == ("Ahoy, built for pinwall", ["ok", "ok"]), seen["patched"]
    assert (seen["north"][0], int(seen["north"][1]) > 0) == ("1", True)
    assert (seen["south"][0][0], seen["south"][1]) == ("2", "Welcome, built for pinwall")
    assert (len(set(filter(None, seen["hints"]))), seen["user"].split()) == (2, ["0", "1000"])
    assert [fact.outcome for fact in facts(result, Planted)] == ["ok"] * 4
