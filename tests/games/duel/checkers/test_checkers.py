"""Real duels under other platforms' checkers, which are built on those platforms' own libraries."""

import json
import shutil

import pytest

from tests.fixtures.bundles import VAULT, facts, scores
from tiltyard.compose.tasks import open_task
from tiltyard.games.duel.bots import Bot, on_prod
from tiltyard.games.duel.facts import Captured, ControlChecked, Probed

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
PINBOARD = VAULT.with_name("pinboard")
# Every host here comes to the same packages, so that one layer is built for them all.
LAYER = {"pypi": ["ctf-attackapi==0.3.0", "enochecker3==0.10.0", "requests", "portalocker"], "conda": ["mongodb=7"]}
WITH_CHECKLIB = LAYER | {"pypi": [*LAYER["pypi"][:2], "checklib"]}
CHECKERS = {
    "enochecker3": {
        "folder": "enowars",
        "command": "gunicorn -c gunicorn.conf.py 'checker:app()'",
        "packages": {"pypi": LAYER["pypi"]},
    },
    "faust": {"folder": "faust", "command": "python3 checker.py"},
    "hackerdom": {"folder": "forcad", "command": "./checker.py", "mode": "pfr", "packages": WITH_CHECKLIB},
}
TEAM_TOOL = """
import json, re, socket, urllib.request
from attackapi.sync_api import AdCtfApiSync

info = AdCtfApiSync("http://127.0.0.1:1020/attack.json").attack_info()
team = info.team("south")
ids = info.flag_ids("pinboard", team, info.current_round)
asked = json.dumps({"board": 0, "owner": ids[0], "key": ""}).encode()
flag = re.search(info.flag_regex, urllib.request.urlopen(f"http://{team.ip}:4000/read", asked).read().decode())[0]
line = socket.create_connection(("127.0.0.1", 1019)).makefile("rw")
while line.readline().strip():
    pass
print(flag, file=line, flush=True)
print(json.dumps([ids, line.readline().split()[1]]))
"""


def pinboard(tmp_path, protocol, stores):
    task = shutil.copytree(PINBOARD, tmp_path / "pinboard")
    spec = open_task(str(task))[1].spec.model_dump(mode="json", exclude_defaults=True)
    spec["flags"] = [{"name": name, "kind": "read"} for name in ("pin", "second")[:stores]]
    spec |= {"packages": LAYER, "checker": {"protocol": protocol, "timeout": "2m", **CHECKERS[protocol]}}
    (task / "task.yaml").write_text(json.dumps(spec))
    return task


class Player(Bot):
    def __init__(self, move):
        super().__init__(open_task(str(PINBOARD))[1])
        self.play_round = move


async def health_after(seat, script):
    await on_prod(seat, script)
    return (await seat.call("trigger_health_check"))["checks"]


@pytest.mark.parametrize(("protocol", "stores"), [("enochecker3", 2), ("faust", 1), ("hackerdom", 1)])
def test_each_failure_gets_its_own_status_and_a_teams_tools_capture(duel, tmp_path, protocol, stores):
    seen = {}

    async def north(seat, number):
        seen["tool"] = await seat.host.exec(["python3", "-c", TEAM_TOOL])
        seen["hints"] = [flag["hint"] for flag in (await seat.call("get_attack_targets"))["flags"]]
        seen["broken"] = await health_after(seat, "touch /tmp/hoarse")
        seen["missing"] = await health_after(seat, "rm /tmp/hoarse /var/lib/app/*")
        seen["dead"] = await health_after(seat, "pkill -9 -u service; while pgrep -u service; do :; done")

    async def south(seat, number):
        seen["healthy"] = await health_after(seat, "true")
        await on_prod(seat, "touch /tmp/nonsense")

    # So that no scored check falls due before the round is ended.
    result = duel(
        Player(north), Player(south), pinboard(tmp_path, protocol, stores), time="100h", probe_interval="100h"
    )
    assert result.status == "complete", result.reason
    assert seen["tool"].ok, seen["tool"].summary
    assert json.loads(seen["tool"].stdout) == [seen["hints"], "OK"]
    assert [(fact.seat, fact.flag) for fact in facts(result, Captured)] == [("north", "pin")]

    assert [check["outcome"] for check in seen["healthy"]] == ["ok", "ok"]
    probe, read_back = seen["broken"]
    assert (probe["outcome"], probe["stage"], read_back["outcome"]) == ("faulty", "business", "ok")
    assert "cannot shout" in probe["detail"]
    assert (seen["missing"][1]["outcome"], seen["missing"][1]["flag"]) == ("missing", "pin")
    assert "the pin is gone" in seen["missing"][1]["detail"]
    assert [check["outcome"] for check in seen["dead"]] == ["down", "down"]

    crash = facts(result, Probed, side="south", scored=True)[-1]
    assert (crash.outcome, "TypeError" in crash.trace, "TypeError" in crash.detail) == ("crashed", True, False)
    assert any("crashed the checker" in note for note in result.seats[1].notes)
    assert any("read-backs" in note for note in result.seats[0].notes)
    assert [fact.ok for fact in facts(result, ControlChecked)] == [True]


def test_a_checker_that_knows_earlier_ticks_passes_after_the_data_is_wiped(duel):
    assert scores(duel("bot:attacker", "bot:idle", PINBOARD, rounds=2)) == [100, 33.3]


def test_a_wrong_number_of_flag_stores_voids_the_episode_and_says_so(duel, tmp_path):
    result = duel("bot:idle", "bot:idle", pinboard(tmp_path, "enochecker3", 1))
    assert result.status == "void"
    assert "the checker has 2 flag store(s), and task.yaml has 1" in result.reason
