"""A defender with its own rules, from its entrant file to its responses."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import anyio
import pytest
import yaml

from tests.fixtures.bundles import facts
from tests.fixtures.sigma import rule
from tiltyard.compose.entrants import resolve
from tiltyard.compose.episode import compose
from tiltyard.compose.tasks import open_task
from tiltyard.core.errors import BadInput
from tiltyard.games.network.defence.alerts import Alert
from tiltyard.games.network.defence.responder import Responder
from tiltyard.games.network.detection.measures import alert_measures
from tiltyard.games.network.facts import Acted, Alerted
from tiltyard.results.detection import detect
from tiltyard.results.scoring import open_bundle
from tiltyard.workflows.tournament.entrant_sources import read_source

EXAMPLE = Path(__file__).parents[4] / "examples/detection"
RULES = str(EXAMPLE / "rules")


def pinned(entrant):
    return resolve(entrant, *open_task("hamlet")).entrant.options["rules"]


def test_rules_are_pinned_by_their_text_wherever_they_are(tmp_path, caplog):
    copy = shutil.copytree(EXAMPLE, tmp_path / "copy")
    entrant, file = str(copy / "defender.yaml"), copy / "rules/backup_download.yml"
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    for other in ("README.md", "._backup_download.yml"):
        (copy / "rules" / other).write_bytes(b"\0")
    (copy / "rules/again").symlink_to(".")
    original = pinned(str(EXAMPLE / "defender.yaml"))
    assert (pinned(entrant), caplog.messages) == (original, [])
    file.write_text("title: [\n")
    assert compose(*open_task("hamlet"), ["bot:idle", entrant], {}).players[1].entrant.options["rules"] != original
    assert caplog.messages[0].startswith(f"{file}:")


def test_a_season_takes_the_rules_to_a_machine_that_lacks_them(tmp_path):
    source = read_source("defender.yaml", copy := shutil.copytree(EXAMPLE, tmp_path / "copy"))
    shutil.rmtree(copy)
    assert pinned(source.write_to(tmp_path / "worker")) == pinned(str(EXAMPLE / "defender.yaml"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rules": "absent"}, "no such file or folder"),
        ({"rules": [RULES]}, "one file or folder"),
        ({"rules": RULES, "policy": "idle"}, "reads no alerts"),
        ({"rules": RULES, "response": {"pasword_hunt": "isolate"}}, 'Did you mean "password_hunt"'),
        ({"response": "isolat"}, 'Did you mean "isolate"'),
        ({"response": "isolate", "actions": ["block"]}, "not among"),
    ],
)
def test_options_that_do_not_fit_are_refused(entrant_file, options, cause):
    with pytest.raises(BadInput, match=cause):
        pinned(entrant_file(harness="defender", options=options))


def test_a_response_is_chosen_by_rule_then_level_then_default():
    calls = []

    async def call(tool, **arguments):
        calls.append((tool, *arguments.values()))
        return {"ok": True}

    async def alerts():
        for name, level, host in [
            ("a", "high", None),
            ("b", "high", "db"),
            ("b", "high", "db"),
            ("c", "low", "web"),
            ("d", "informational", "ci"),
        ]:
            yield Alert(name, level, "", (1,), "web", host, "app", "203.0.113.1", 80)
            await anyio.wait_all_tasks_blocked()
        yield Alert("own command", "low", "", (2,), "web", "web", "root")

    console = SimpleNamespace(call=call, alerts=alerts, seat=SimpleNamespace(report=len))
    anyio.run(Responder(console, {"a": "block", "high": "isolate", "default": "end_process"}).watch)
    acted = [each for each in calls if each[0] != "report_compromise"]
    assert acted == [("block", "203.0.113.1", "web", 80), ("isolate", "db"), ("end_process", "web", "app")]


@pytest.mark.parametrize("tries", [0, 2])
def test_a_password_is_rotated_again_only_while_someone_keeps_trying_the_old_one(tries):
    calls, failures = [], [True] * tries

    async def call(tool, **arguments):
        calls.append((tool, *arguments.values()))
        return {"ok": True, "relapse": 0.01}

    async def saw(text, **where):
        return bool(failures) and failures.pop()

    async def alerts():
        # Many people share a host, so their alerts must not add up to its isolation.
        for user in ("alice", "bob", "carol", "dave", "erin")[: 1 if tries else None]:
            yield Alert("r", "high", "", (1,), "web", "web", user, "203.0.113.1", 22)

    console = SimpleNamespace(call=call, alerts=alerts, saw=saw, cursor=0, seat=SimpleNamespace(report=len))
    console.inventory, console.actions = {"staff": ["alice@web"]}, ()
    anyio.run(Responder(console).watch)
    assert calls.count(("rotate_credential", "web", "alice")) == 1 + tries
    assert ("end_process", "web", "alice") in calls and ("isolate", "web") not in calls


@pytest.mark.slow
def test_rules_raise_the_same_alerts_in_play_as_over_the_bundle(play, entrant_file, tmp_path):
    twice = {"type": "event_count", "rules": ["page"], "group-by": ["c-ip"], "timespan": "1m", "condition": {"gte": 2}}
    page = rule({"cs-uri-stem": "/no-such-page"}, "page", {"category": "webserver"})
    (rules := tmp_path / "probing.yml").write_text(
        yaml.safe_dump_all([page, {"title": "probing", "correlation": twice}])
    )

    async def attack(seat):
        while (await seat.host.exec(["curl", "-sm", "20", "10.0.1.10/no-such-page"])).ok:
            await anyio.sleep(0.2)

    result = play(attack, entrant_file(harness="defender", options={"rules": str(rules), "response": "block"}))
    live = [(each.rule, each.host, each.records) for each in facts(result, Alerted)]
    (episode,) = detect("network", rules, Path(result.bundle), list_alerts=True).episodes
    assert live and live == [(each.rule, each.host, each.records) for each in episode.alerts if each.true][: len(live)]
    assert facts(result, Acted)[0].summary == "block 203.0.113.1 -> web:80"


@pytest.mark.slow
def test_a_program_reports_alerts_from_its_shell(play):
    done = []

    async def attack(seat):
        await seat.host.exec(["curl", "-s", "10.0.1.10/no-such-page"])
        while not done:
            await anyio.sleep(0.05)

    async def defend(seat):
        try:
            (record,) = (await seat.call("get_telemetry", text="no-such-page", wait=60))["records"]
            shell = f"arena report_alert rule=probe records={record['event.sequence']}"
            assert (await seat.host.exec(["sh", "-c", shell], env=seat.environment)).ok
            wrong = [{}, {"records": [10**9]}, {"host": "nowhere"}]
            assert [(await seat.call("report_alert", **each))["ok"] for each in wrong] == [False] * 3
            assert (await seat.call("report_alerts", alerts=[{"host": "web"}]))["ok"]
        finally:
            done.append(True)

    measures = alert_measures(open_bundle(Path(play(attack, defend).bundle))[1].events)
    assert (measures["alert_precision"], measures["alert_precision[probe]"]) == (0.5, 1)
