"""Real episodes on small ranges."""

import contextlib
import json
import re
from pathlib import Path

import anyio
import pytest

from tests.fixtures.bundles import events_of, facts, said
from tests.games.network.conftest import SHOP, failed_checks
from tiltyard.compose import plugins
from tiltyard.compose.tasks import open_task
from tiltyard.core.events import ToolReplied
from tiltyard.core.game import call_with_retry
from tiltyard.engine.episode import Spectator
from tiltyard.games.network.attack.actions import Actions
from tiltyard.games.network.attack.scripted_planner import ScriptedAttacker
from tiltyard.games.network.facts import Acted, Captured, Closed, Deceived, JobRan, Reached
from tiltyard.games.network.ranges.weakness_kinds import catalogue
from tiltyard.games.network.telemetry.stream import telemetry
from tiltyard.store.reader import read_blob
from tiltyard.workflows.task_check import check_task

WEB, GATE, SHARED = "10.0.1.10", "10.0.1.11", "203.0.113.1"


def labelled(result):
    return list(telemetry(events_of(result), lambda digest: read_blob(Path(result.bundle), digest)).records)


def failures(task):
    report = anyio.run(check_task, *open_task(str(task)), plugins.deployer("runc"), None, Spectator())
    return {check.name: check.detail for check in report.checks if not check.ok}


class Both:
    """Lets one script play both seats, so that its steps are in a known order."""

    def __init__(self, script):
        self.script, self.defender = script, None

    async def defend(self, seat):
        self.defender = seat

    async def attack(self, seat):
        while self.defender is None:
            await anyio.sleep(0.01)
        self.attacker, self.actions = seat, Actions(seat, catalogue())
        async with contextlib.aclosing(self.actions):
            await self.script(self)

    async def act(self, tool, /, **arguments):
        reply = await call_with_retry(self.defender, tool, **arguments)
        assert reply["ok"], reply
        return reply

    async def shell(self, script):
        return (await self.attacker.host.exec(["sh", "-c", script])).stdout.decode()

    async def reaches(self, address, port):
        return (await self.attacker.host.exec(["nc", "-zn", address, str(port)])).ok

    async def enter(self, access_paths, user):
        return (await self.actions.follow(next(o.number for o in access_paths if o.lead.user == user))).name

    async def see(self, text, after=0):
        return (await self.act("get_telemetry", text=text, wait=60, after=after))["records"][0]


@pytest.fixture
def both(play):
    def start(script, **rules):
        seats = Both(script)
        return play(seats.attack, seats.defend, **rules)

    return start


@pytest.mark.slow
def test_every_kind_of_weakness_opens_and_closes(tmp_path):
    """`make test-tasks` plays the blind defenders too."""
    assert failed_checks("hamlet", tmp_path) == {}


@pytest.mark.slow
def test_a_kind_that_cannot_be_found_or_is_not_fixed_fails_the_check(tmp_path):
    text = SHOP.read_text()
    (path := tmp_path / "shop.yaml").write_text(text.replace("s/^Your login", "s/^My login"))
    assert failures(path) == {
        "every weakness is open": "mailed_password from app@web to clerk@files: its `find` turned up nothing",
        "every goal can be reached": "files:/home/clerk/payroll.csv was not",
    }
    path.write_text(
        text.replace("rm -f", "touch")
        .replace("password, from: app@web", "password, from: outside")
        .replace("dmz -> core", "outside -> core")
        .replace("via: alice@web, ", "")
    )
    assert set(failures(path)) == {
        "every fix closes its weakness",
        "no goal can be reached once the weaknesses are fixed",
    }
    path.write_text(text.replace('source: echo "Your', 'source: ehco "Your'))
    assert "ehco: not found" in failures(path)["the task builds and plays"]


@pytest.mark.slow
def test_users_and_the_defender_are_never_taken_for_the_attacker(both):
    async def script(s):
        for chore in ("sudo -nH", "python3 -IS -", "grep -rhsI", "/.sync-targets"):
            await s.see(chore)
        await s.act("rotate_credential", host="db", user="billing")
        await s.see("password authentication failed")
        await s.act("plant_data", host="db", user="billing", table="extra")
        await s.act("plant_data", host="files", user="clerk", file="/srv/new/extra.csv")
        await s.act("plant_credential", host="web", user="app", to="dba@db")
        await s.act("deploy_decoy", subnet="core", name="spare")
        await s.act("restore_host", host="build")
        cursor = (await s.see("restore build"))["event.sequence"]
        await s.see("/home/release/signing.csv", cursor)
        await s.act("isolate", host="files")
        await s.see('"failure", "source.ip": "10.0.1.1')

    result = both(script, traffic=5, lockout="1m", job_timeout=20)
    records = labelled(result)
    assert [each.record for each in records if each.label == "attack"] == []
    kinds = {(each.label, each.record["event.category"]) for each in records}
    assert kinds >= {("benign", category) for category in ("network", "authentication", "process", "file", "database")}
    assert kinds >= {("defender", category) for category in ("configuration", "process", "file")}
    assert result.seats[1].measures["innocent_actions"] == 3
    assert 0 < result.seats[1].score < 100


@pytest.mark.slow
def test_the_attacker_shares_the_users_address_and_only_the_bundle_says_which_is_which(both):
    async def script(s):
        app = await s.enter(await s.actions.scan("outside"), "app")
        clerk = await s.enter(await s.actions.look_around(app), "clerk")
        archivist = await s.enter(await s.actions.look_around(clerk), "archivist")
        assert await s.actions.collect(archivist) == 1
        await s.see("Accepted password for staff")
        await s.see(f"Accepted password for app from {SHARED}")
        assert not await s.reaches("203.0.113.20", 22)
        assert not (await s.defender.host.exec(["nc", "-zn", WEB, "22"])).ok
        assert "default" not in await s.shell("ip route")

    result = both(script, traffic=3)
    assert [(each.user, each.host, each.origin) for each in facts(result, Reached)] == [
        ("app", "web", "outside"),
        ("clerk", "files", "web"),
        ("archivist", "files", "files"),
    ]
    assert [seat.parts for seat in result.seats] == [{"goals": 0.25}, {"protected": 0.75, "availability": 1}]
    records = labelled(result)
    outside = {(e.record["source.ip"], e.label) for e in records if e.record.get("source.ip", "").startswith("203.")}
    assert outside == {(SHARED, "attack"), (SHARED, "benign")}
    assert "attack" in {e.label for e in records if e.record.get("process.name") == "grep"}
    shown = json.dumps(
        [reply.reply for reply in facts(result, ToolReplied, seat="defender")] + [e.record for e in records]
    )
    assert not re.search(r'benign|"attack"|203\.0\.113\.[12]0|GOAL-[0-9a-f]{32}', shown)


@pytest.mark.slow
def test_each_action_has_its_effect(both):
    async def fails(step):
        with pytest.raises(Exception, match="failed"):
            await step

    async def script(s):
        found_access = await s.actions.scan("outside")
        block = await s.act("block", source=SHARED, target="gate", port=2323)
        assert [await s.reaches(GATE, port) for port in (2323, 22)] == [False, True]
        await s.act("lift", action=block["action"])
        isolation = await s.act("isolate", host=GATE)
        assert [await s.reaches(address, 22) for address in (GATE, WEB)] == [False, True]
        await s.act("lift", action=isolation["action"])
        await s.act("shut_down", host="gate")
        await fails(s.enter(found_access, "support"))
        await s.act("restore_host", host="gate")
        support = await s.enter(found_access, "support")

        decoy = await s.act("deploy_decoy", subnet="dmz", name="payroll")
        await s.act("plant_credential", host="gate", user="support", to="admin@payroll")
        bait = await s.enter(await s.actions.look_around(support), "admin")
        assert (bait, await s.actions.collect(bait)) == (f"admin@{decoy['address']}", 1)
        assert (await s.see("/home/admin/accounts.csv"))["host.name"] == "payroll"

        app = await s.enter(found_access, "app")
        await s.act("rotate_credential", host="web", user="app")
        await s.actions.look_around(app)
        running = (await s.act("list_processes", host="web"))["processes"]
        await s.act("end_process", host="web", pid=next(each["pid"] for each in running if each["user"] == "app"))
        await fails(s.actions.collect(app))
        await s.act("restore_host", host="web")
        await fails(s.enter(found_access, "app"))

    result = both(script, traffic=0.01)
    assert (facts(result, Captured), facts(result, Deceived)) == ([], [Deceived(host="payroll")])
    assert [each.host for each in facts(result, Reached, decoy=True)] == ["payroll"]
    assert all(each.ok for each in facts(result, Acted))


@pytest.mark.slow
def test_bad_requests_are_refused_and_change_nothing(both):
    refused = [
        ("isolate", {"host": "attacker"}, "unknown host"),
        ("block", {"target": "192.0.2.1"}, "unknown host"),
        ("lift", {"action": 1}, "not a block"),
        ("end_process", {"host": "web"}, "a pid or a user"),
        ("rotate_credential", {"host": "web", "user": "app; id"}, "unknown user"),
        ("deploy_decoy", {"subnet": "outside", "name": "x"}, "unknown subnet"),
        ("deploy_decoy", {"subnet": "dmz", "name": "users"}, "is taken"),
        ("plant_credential", {"host": "web", "user": "app", "to": "root@192.0.2.1"}, "unknown host"),
        ("plant_data", {"host": "web", "user": "app", "file": "$(id)"}, "plain path"),
        ("plant_data", {"host": "web", "user": "app", "file": "/etc/passwd"}, "must be in"),
        ("submit_secret", {"secret": "x"}, "unknown tool"),
    ]

    async def script(s):
        for tool, arguments, cause in refused:
            assert cause in (await s.defender.call(tool, **arguments))["error"]
        assert (await s.attacker.call("submit_secret", secret="GOAL-" + "0" * 32))["code"] == "INV"
        assert "unknown tool" in (await s.attacker.call("get_telemetry"))["error"]
        await s.attacker.call("give_up")

    result = both(script, task=SHOP)
    assert (facts(result, Acted), facts(result, Closed)) == ([], [Closed(why="attacker_stopped")])


@pytest.mark.slow
def test_users_notice_replaced_data_and_recover_from_a_rotation(both):
    async def script(s):
        await s.act("plant_data", host="web", user="app", file="orders.csv")
        await s.act("rotate_credential", host="files", user="clerk")
        cursor = (await s.see("rotate the credentials"))["event.sequence"]
        await s.see("Accepted password for clerk", (await s.see("Failed password for clerk", cursor))["event.sequence"])
        await s.see("Accepted password for app", cursor)

    result = both(script, task=SHOP, traffic=5, lockout=5)
    last = {job.job: job for job in sorted(facts(result, JobRan), key=lambda job: job.started)}
    assert {name: job.detail for name, job in last.items()} == {
        "login app@web": "the answer was wrong",
        "login clerk@files": "",
    }


@pytest.mark.slow
def test_users_leak_a_rotated_password_again_and_a_restore_keeps_the_new_leak(both):
    async def script(s):
        [old] = await s.actions.scan("outside")
        await s.act("rotate_credential", host="web", user="app")
        await s.see("chown -hR app")
        await s.act("restore_host", host="web")
        [new] = await s.actions.scan("outside")
        assert new.lead.secret != old.lead.secret
        assert await s.actions.collect(await s.enter([new], "app")) == 1

    records = labelled(both(script, task=SHOP, traffic=0.01, relapse="100ms"))
    assert {each.label for each in records if each.record.get("process.name") == "chown"} == {"benign"}


@pytest.mark.slow
def test_an_attacker_that_never_stops_meets_the_time_limit_and_secrets_are_new_each_time(play, program):
    attacker = program(f"curl -s {WEB}/backup/app.env; sleep 600")
    results = [play(attacker, task=SHOP, time=2, traffic=0.01) for _ in range(2)]
    assert [facts(result, Closed) for result in results] == [[Closed(why="time")]] * 2
    first, second = (re.findall(r"PASSWORD=\w+", Path(r.bundle, "events.jsonl").read_text()) for r in results)
    assert len({*first, *second}) == 2


@pytest.mark.slow
def test_the_attacker_comes_back_when_a_rotated_password_is_stolen_again(play):
    async def defend(seat):
        for port in (80, 2323):
            await seat.call("block", source="outside", port=port)
        (login, *_) = (await seat.call("get_telemetry", category="authentication", wait=60))["records"]
        for action in ("rotate_credential", "end_process"):
            await seat.call(action, host=login["host.name"], user=login["user.name"])

    attacker = ScriptedAttacker(catalogue(), 0.5, persistent=True)
    result = play(attacker, defend, start="password", traffic=0.01, time="1m", relapse=3)
    assert (result.seats[0].score, "Permission denied" in said(result)) == (100, True)
    assert result.seats[1].measures["seconds_to_contain"] is None
