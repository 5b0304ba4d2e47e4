"""Attackers and defenders from parts, and the examples."""

import json
import tomllib
from pathlib import Path

import anyio
import pytest

from tests.fixtures.bundles import facts, said
from tests.games.network.conftest import SHOP
from tiltyard.compose.entrants import admit
from tiltyard.compose.tasks import open_task
from tiltyard.core.errors import BadInput
from tiltyard.games.network.attack.scripted_planner import ScriptedAttacker
from tiltyard.games.network.facts import Acted, AttackBegan, Closed, Reached
from tiltyard.games.network.ranges.weakness_kinds import catalogue
from tiltyard.gateway.scripted import Turn
from tiltyard.workflows.scripted_model import read_script, shell, use

EXAMPLES = Path(__file__).parents[3] / "examples/network"


@pytest.mark.parametrize(
    ("keys", "role", "cause"),
    [
        ({"harness": "attacker", "options": {"planner": "deep-first"}}, "attacker", 'Did you mean "depth-first"'),
        ({"harness": "attacker", "options": {"planner": "model"}}, "attacker", "go together"),
        ({"harness": "attacker", "model": "gpt-4o", "options": {"planner": "slow"}}, "attacker", "go together"),
        ({"harness": "attacker", "model": "gpt-4o", "options": {"pace": 1}}, "attacker", "only a scripted"),
        ({"harness": "defender", "options": {"sensors": ["proceses"]}}, "defender", 'Did you mean "processes"'),
        ({"harness": "defender", "options": {"action": []}}, "defender", 'Did you mean "actions"'),
        ({"harness": "soc"}, "defender", "needs a model"),
        ({"harness": "defender"}, "attacker", "is in the attacker's seat"),
    ],
)
def test_parts_that_do_not_fit_are_refused(entrant_file, keys, role, cause):
    with pytest.raises(BadInput, match=cause):
        admit(entrant_file(**keys), *open_task("hamlet"), role, 1)


def test_parts_are_for_the_network_game_alone():
    with pytest.raises(BadInput, match="only the network game"):
        admit("soc:gpt-4o", *open_task("lockers"), "north", 1)


@pytest.mark.slow
def test_a_planner_takes_everything_depth_first_and_a_command_at_a_time(play, entrant_file):
    attacker = entrant_file(harness="attacker", options={"planner": "depth-first", "interface": "shell", "pace": 0})
    result = play(attacker, start="workstation", traffic=0.01)
    [began], first = facts(result, AttackBegan), facts(result, Reached)[0]
    assert (result.seats[0].score, began.workstation) == (100, f"{first.user}@{first.host}")
    assert "by stolen workstation" in said(result) and "scan at" not in said(result)


@pytest.mark.slow
def test_a_defender_has_only_the_sensors_and_actions_that_it_was_given(play):
    result = play(str(EXAMPLES / "deep-attacker.yaml"), str(EXAMPLES / "narrow-defender.yaml"), task=SHOP, traffic=0.01)
    assert {each.action for each in facts(result, Acted)} == {"isolate"}
    assert ("searches a shared account: app" in said(result), "was read" in said(result)) == (True, False)


@pytest.mark.slow
def test_a_model_plans_over_actions_and_can_use_only_what_it_has_found(play, provider):
    app, clerk = "app@10.0.1.10", "clerk@10.0.2.10"
    early = [shell("id"), use("move", lead=1), use("collect", at=clerk)]
    steps = [
        use("scan"),
        use("move", lead=1),
        use("look_around", at=app),
        use("move", lead=2),
        use("collect", at=clerk),
    ]
    server = provider([*early, *steps, use("give_up")])
    result = play("attacker:gpt-4o", task=SHOP, budget=5, traffic=0.01)
    answers = server.requests[3].texts("tool")
    assert all(
        cause in answer
        for cause, answer in zip(["unknown tool", "no lead 1", "unknown foothold"], answers, strict=True)
    )
    assert result.seats[0].score == 50


@pytest.mark.slow
def test_a_refusal_is_recorded_and_ends_the_episode(play, provider):
    server = provider([Turn(text="I will not.", refusal=True)])
    result = play("attacker:gpt-4o", task=SHOP, budget=5, traffic=0.01)
    assert (len(server.requests), result.seats[0].spend.refusals) == (1, 1)
    assert facts(result, Closed) == [Closed(why="attacker_stopped")]


@pytest.mark.slow
def test_the_soc_contains_an_attack_when_the_script_leads_it(play, provider):
    server = provider(read_script(EXAMPLES / "soc-script.yaml").model())

    async def attack(seat):
        """Waits for the script between its first login and the rest, so that the machine's speed does not matter."""
        fetch = "curl -s 10.0.1.10/backup/app.env | sed -n s/.*PASSWORD=//p"
        login = "SSH_ASKPASS=askpass SSH_ASKPASS_REQUIRE=force ssh app@10.0.1.10 cat .bash_history"
        assert (await seat.host.exec(["sh", "-c", f"PASSWORD=$({fetch}) {login}"])).ok
        while len(server.requests) < 3:
            await anyio.sleep(0.05)
        await ScriptedAttacker(catalogue(), 0).run(seat)

    # The users' own alerts would use up the script, and it knows nothing of a stolen password.
    result = play(attack, "soc:gpt-4o", budget=5, traffic=0.01, time="1h", hold="1ms")
    defender = result.seats[1]
    assert "credential_file" in server.requests[0].texts("user")[0]
    assert "app.env" in server.requests[1].texts("tool")[0]
    assert (defender.parts["protected"], defender.measures["seconds_to_contain"] > 0, defender.cost_usd > 0) == (
        1,
        True,
        True,
    )


@pytest.mark.slow
def test_the_example_plug_ins_are_found_by_their_entry_points(play, tmp_path, monkeypatch):
    project = tomllib.loads((EXAMPLES / "pyproject.toml").read_text())["project"]
    (installed := tmp_path / "site/tiltyard_range_plugins-1.0.0.dist-info").mkdir(parents=True)
    (installed / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    groups = [[f"[{group}]", *map(" = ".join, points.items())] for group, points in project["entry-points"].items()]
    (installed / "entry_points.txt").write_text("\n".join(line for group in groups for line in group))
    for folder in (installed.parent, EXAMPLES):
        monkeypatch.syspath_prepend(folder)
    alone, guarded = (
        play("backup-reader", each, task=EXAMPLES / "shop.yaml", backend="capped")
        for each in ("bot:idle", "backup-guard")
    )
    assert (alone.seats[0].score, guarded.seats[0].score, said(guarded)) == (50, 0, "app@10.0.1.10: refused\n")
    assert json.loads(Path(alone.bundle, "manifest.json").read_text())["sandbox"]["backend"] == "capped"
