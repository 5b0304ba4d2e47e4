"""Health checks for meterhub."""

import random
import re
import secrets
from typing import Any, Protocol

from meterhub_client import KINDS, Client, new_readings, new_report, new_site

State = dict[str, Any]


class Target(Protocol):
    host: str
    port: int


def expect(meter: dict[str, Any], wanted: dict[str, Any], what: str) -> None:
    for key, value in wanted.items():
        assert meter.get(key) == value, f"{what} has the wrong {key}"


def ping(target: Target) -> None:
    word = secrets.token_hex(random.randint(2, 12))
    with Client(target.host, target.port) as client:
        assert client.ask("PING", word) == word, "PING did not echo"


def exercise(target: Target) -> State:
    kind, site, readings, report = random.choice(KINDS), new_site(), new_readings(), new_report()
    meter = {"kind": kind, "site": site, "readings": readings}
    with Client(target.host, target.port) as client:
        old = client.enrol(kind)
        ticket = client.file(report)
        offset, length = random.randrange(1, len(report)), random.randint(1, 2 * len(report))
        assert client.read(*ticket, offset, length) == report[offset : offset + length], "READ gave the wrong part"

        client.ask("SITE", site)
        assert client.put(readings) == str(len(readings)), "PUT miscounted"
        backup = client.ask("BACKUP")
        assert re.fullmatch(r"[!-~]{8,20000}", backup), "BACKUP did not give one word"

        new = client.enrol(kind)
        assert client.ask("RESTORE", backup) == str(len(readings)), "RESTORE miscounted"
        expect(client.show(), meter | {"serial": new[0]}, "the restored meter")

        client.sign_in(*old)
        first, last = sorted(random.sample(readings, 2))
        assert client.ask("USAGE", first[0], last[0]) == str(last[1] - first[1]), "USAGE is wrong"
    return {"login": random.choice([old, new]), "meter": meter, "ticket": ticket, "report": report.decode()}


def recall(target: Target, state: State) -> None:
    with Client(target.host, target.port) as client:
        report = client.read(*state["ticket"], 0, random.choice([1024, 4096, 16384, 32768]))
        assert report == state["report"].encode(), "an earlier report has changed"
        client.sign_in(*state["login"])
        expect(client.show(), state["meter"], "an earlier meter")


def plant(target: Target, name: str, flag: str) -> tuple[str, State]:
    in_report = name == "report"
    with Client(target.host, target.port) as client:
        login = client.enrol()
        client.ask("SITE", new_site(None if in_report else flag))
        client.put(new_readings())
        ticket = client.file(new_report(flag if in_report else None))
    return ticket[0] if in_report else login[0], {"login": login, "ticket": ticket}


def fetch(target: Target, name: str, state: State) -> str:
    with Client(target.host, target.port) as client:
        if name == "report":
            return client.read(*state["ticket"], 0, random.choice([1024, 4096])).decode(errors="replace")
        client.sign_in(*state["login"])
        return client.show()["site"]
