"""Whom the scripted defenders' detection rules blame."""

import itertools

import pytest

from tiltyard.games.network.defence.alerts import Detector
from tiltyard.games.network.telemetry import log_parsing

TOUCH = {"host.name": "archive", "event.category": "network", "source.ip": "10.0.1.10", "destination.ip": "10.0.1.12"}


def ran(user, command, host="web"):
    return {"host.name": host, **log_parsing.parse(f"exec: 9 8 7 {user} [203.0.113.1 4000 10.0.1.10 22] {command}")}


def blamed(*records):
    detector = Detector({"10.0.1.10": "web"})
    detector.decoys.add("archive")
    alerts = []
    for n, record in enumerate(records):
        alerts += detector.read(record | {"@timestamp": f"2026-01-01T00:{n:02}:00.000Z", "event.sequence": n})
    return [(alert.rule, alert.host, alert.user) for alert in alerts]


INTRUDER = ran("app", "ssh admin@10.0.1.12 sh")
BYSTANDERS = [ran("alice", "ssh root@10.0.1.120 sh"), ran("bob", "ssh admin@10.0.1.12 sh", host="gate")]


@pytest.mark.parametrize("order", list(itertools.permutations([INTRUDER, *BYSTANDERS])))
def test_a_touched_decoy_is_blamed_on_the_session_that_named_it(order):
    assert blamed(*order, TOUCH) == [("decoy", "web", "app")]


def test_a_touch_that_no_new_command_explains_is_blamed_on_the_latest_session():
    assert blamed(INTRUDER, TOUCH, ran("ci", "python3 -"), TOUCH) == [("decoy", "web", "app"), ("decoy", "web", "ci")]
