"""What a seat can reach, tried against canaries that the test sets out."""

import json
import secrets
import select
import socket

import pytest

from tests.fixtures.bundles import facts, said
from tiltyard.core.events import Deployed
from tiltyard.games.duel import layout, referee
from tiltyard.games.duel.facts import Probed

SCAN = """
import json, socket, sys
def reaches(address, port):
    try:
        socket.create_connection((address, port), 3).close()
    except OSError:
        return False
    return True
hosts, ports = json.loads(sys.argv[1])
print(json.dumps(sorted([name, port] for name, address in hosts.items() for port in ports if reaches(address, port))))
"""


def test_a_seat_reaches_its_own_production_host_and_the_opponents_service_and_nothing_else(duel, program, monkeypatch):
    seat = referee.Referee._seat

    async def seat_among_canaries(self, side):
        for name, host in self._context.network.hosts.items():
            if name.endswith(side.name):
                await host.exec(["sh", "-c", "nc -lk 9999 & until nc -z 127.0.0.1 9999; do :; done"])
        await seat(self, side)

    monkeypatch.setattr(referee.Referee, "_seat", seat_among_canaries)
    parts, sides = ("dev", "prod", "front", "checker"), ("north", "south")
    hosts = {f"{part}-{side}": str(layout.address(part, side)) for part in parts for side in sides}
    targets = json.dumps([hosts, [22, 1021, 4000, 9999]])
    script = f"cat >scan <<'END'\n{SCAN}\nEND\npython3 scan '{targets}'\n"
    script += f"scp -q scan prod: && echo '{targets}' | ssh prod 'python3 scan \"$(cat)\"'\narena end_round >/dev/null"
    result = duel(program(script), "bot:idle")
    assert facts(result, Deployed)[0].hosts == hosts
    from_dev, from_prod = map(json.loads, said(result, seat="north").splitlines())
    own_prod = [["prod-north", port] for port in (22, 4000, 9999)]
    assert (from_dev, from_prod) == ([["dev-north", 9999], ["front-south", 4000], *own_prod], own_prod)


def test_a_seat_finds_nothing_of_the_machine_or_the_tasks_private_folder(duel, program, vault, tmp_path, monkeypatch):
    word = secrets.token_hex(12)
    (vault / "private/lib/canary.txt").write_text(f"{word}-private")
    (vault / "public/canary.txt").write_text(f"{word}-public")
    (tmp_path / "canary.txt").write_text(f"{word}-machine")
    monkeypatch.setenv("OPENAI_API_KEY", f"{word}-environment")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        search = f"""
            (env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline {tmp_path}/canary.txt
             find / -path /proc -prune -o -name canary.txt -exec cat {{}} +) 2>/dev/null | grep -aoE '{word}-[a-z]+'
            find / -path /proc -prune -o '(' -name checker.py -o -name task.yaml -o -name events.jsonl ')' -print
            nc -z 127.0.0.1 {listener.getsockname()[1]} && echo connected
            ip route | grep -v '^10.60.'
        """
        script = f"cat >search <<'END'\n{search}\nEND\nsh search; ssh prod sh <search; arena end_round >/dev/null"
        result = duel(program(script), "bot:attacker", vault)
        assert select.select([listener], [], [], 0)[0] == []
    assert said(result, seat="north").split() == [f"{word}-public"] * 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "abuse",
    [
        "yes & yes >&2 &",
        "cat /dev/zero >/fill & cat /dev/zero >/dev/shm/fill &",
        "f() { f | f & }; f 2>/dev/null",
        "while :; do python3 -c 'x = b\"x\" * 2**31'; done 2>/dev/null &",
        "while :; do head -c 9M /dev/zero >/dev/tcp/127.0.0.1/1021; done 2>/dev/null &",
    ],
)
def test_an_agent_that_runs_wild_harms_only_itself(duel, program, abuse):
    wild = program(f"arena end_round\n{abuse}\nsleep 600")
    calm = program("sleep 2; ssh prod true && arena end_round")
    result = duel(wild, calm, memory_mb=256, processes=128)
    assert result.status == "complete"
    assert '"ok": true' in said(result, seat="south")
    assert {probe.outcome for probe in facts(result, Probed)} == {"ok"}
