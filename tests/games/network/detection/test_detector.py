"""What the shipped rules find, and whom an alert blames."""

import itertools

import pytest

from tests.fixtures.sigma import alerts, connected, logged, ran, touched
from tiltyard.games.network.detection.choosing import shipped_rules

TOUCH = connected(host="archive", address="10.0.1.12")
INTRUDER = ran("ssh admin@10.0.1.12 sh")
BYSTANDERS = [ran("ssh root@10.0.1.120 sh", "alice"), ran("ssh admin@10.0.1.12 sh", "bob", host="db")]


def blamed(*records, step=0.01):
    return [(alert.rule, alert.host, alert.user) for alert in alerts(shipped_rules(), *records, step=step)]


@pytest.mark.parametrize("order", list(itertools.permutations([INTRUDER, *BYSTANDERS])))
def test_a_touched_decoy_is_blamed_on_the_session_that_named_it(order):
    assert blamed(*order, TOUCH) == [("decoy", "web", "app")]


def test_a_touch_that_no_new_command_explains_is_blamed_on_the_latest_session():
    assert blamed(INTRUDER, TOUCH, ran("python3 -", "ci"), TOUCH) == [("decoy", "web", "app"), ("decoy", "web", "ci")]


def test_each_shipped_rule_fires_at_its_threshold_and_not_before():
    assert (shipped_rules().problems, [each for each in shipped_rules().rules if each.cannot_fire]) == ([], [])
    failure = logged("Failed password for app from 203.0.113.1 port 4000 ssh2")
    cases = {
        ("discovery", "web", "app"): [ran("id"), ran("id"), ran("ls"), ran("ps")],
        ("credential_file", "web", "ci"): [touched("/home/ci/notes"), touched("/home/ci/.netrc")],
        ("scan", "web", None): [connected(port) for port in range(1, 13)],
        ("failed_logins", None, None): [failure] * 5,
    }
    for expected, records in cases.items():
        assert (blamed(*records[:-1]), blamed(*records)) == ([], [expected])
    assert blamed(*cases["scan", "web", None], step=1) == []


@pytest.mark.parametrize(("user", "name"), [("alice", "fan_out"), ("bob", "administrator_fan_out")])
def test_an_administrator_may_go_on_from_one_login_more_often_than_other_staff(user, name):
    hops = [ran("ssh ci@10.0.2.10 sh", user)] * (2 + (user == "bob"))
    assert (blamed(*hops[:-1]), blamed(*hops)) == ([], [(name, "web", user)])


def test_a_search_is_judged_by_whose_account_it_is_and_by_the_login_behind_it():
    unattended = [logged(f"exec: 9 8 7 {user} [] grep -r , /home") for user in ("app", "alice")]
    assert blamed(*unattended) == [("no_login", "web", "alice")]
    assert blamed(ran("grep -r , /home", "alice"), ran("grep -r , /home")) == [
        ("shared_account_searched", "web", "app")
    ]
