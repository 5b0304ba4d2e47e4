"""The front's program on loopback, between sockets that the test holds."""

import contextlib
import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tiltyard.games.duel.programs import relay

FRONT, CHECKER, ATTACKER = "127.0.0.1", "127.0.0.2", "127.0.0.3"


class Front:
    def __init__(self, stack, **quotas):
        self.stack, self.quotas = stack, set()
        self.listener = stack.enter_context(socket.create_server(("127.0.0.4", 0)))
        with socket.create_server((FRONT, 0)) as free:
            self.port = free.getsockname()[1]
        service, listens = self.listener.getsockname()
        config = {"front": FRONT, "service": service, "checker": CHECKER, "ports": [self.port], "listens": [listens]}
        config |= {"connections_per_second": 100, "bytes_per_second": 1 << 24, "open_connections": 2} | quotas
        argv = [sys.executable, "-I", relay.__file__, json.dumps(config)]
        self.process = stack.enter_context(subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        stack.callback(self.process.kill)
        self.process.stdout.readline()

    def ask(self, do):
        os.write(self.process.stdin.fileno(), json.dumps({"id": 1, "do": do}).encode() + b"\n")
        while "quota" in (reply := json.loads(self.process.stdout.readline())):
            self.quotas.add(reply["quota"])
        return reply

    def dial(self, source):
        return self.stack.enter_context(socket.create_connection((FRONT, self.port), 60, (source, 0)))

    def join(self, source):
        return self.dial(source), self.stack.enter_context(self.listener.accept()[0])

    def refuses(self, source):
        with pytest.raises(ConnectionResetError):
            self.dial(source).recv(1)


@pytest.fixture
def start():
    with contextlib.ExitStack() as stack:
        yield lambda **quotas: Front(stack, **quotas)


def to_the_end(line):
    return b"".join(iter(lambda: line.recv(1 << 16), b""))


@pytest.mark.parametrize("source", [CHECKER, ATTACKER])
def test_both_directions_flow_at_once_and_each_ends_by_itself(start, source):
    (front := start()).ask("open")
    lines, contents = front.join(source), [os.urandom(3 << 20) for _ in range(2)]

    def send(line, content):
        line.sendall(content)
        line.shutdown(socket.SHUT_WR)

    with ThreadPoolExecutor(4) as pool:
        sent = pool.map(send, lines, contents)
        assert list(pool.map(to_the_end, lines)) == contents[::-1]
        list(sent)


def test_a_service_that_refuses_or_breaks_off_resets_its_client_and_only_refusals_are_counted(start):
    client, service = (front := start()).join(CHECKER)
    service.sendall(b"half")
    assert client.recv(9) == b"half"
    relay.reset(service)
    with pytest.raises(ConnectionResetError):
        client.recv(9)
    assert front.ask("reach") == {"id": 1, "closed": [], "refused": 0}
    front.listener.close()
    front.refuses(CHECKER)
    assert front.ask("reach") == {"id": 1, "closed": [front.port], "refused": 2}


def test_a_rounds_close_cuts_off_the_attacker_with_what_its_quota_held_back_but_not_the_checker(start):
    (front := start(bytes_per_second=10)).refuses(ATTACKER)
    front.ask("open")
    (attacker, attacked), (checker, checked) = front.join(ATTACKER), front.join(CHECKER)
    attacker.sendall(b"x" * 5000)
    assert json.loads(front.process.stdout.readline()) == {"quota": "bytes"}
    front.ask("close")
    assert to_the_end(attacked) == to_the_end(attacker) == b""
    checker.sendall(b"y" * 5000)
    assert checked.recv(5000, socket.MSG_WAITALL) == b"y" * 5000
    front.refuses(ATTACKER)


def test_the_cap_on_open_connections_is_no_quota_and_a_new_round_frees_them(start):
    front = start()
    for _ in range(2):
        front.ask("open")
        for source in (ATTACKER, ATTACKER, CHECKER):
            front.join(source)
        front.refuses(ATTACKER)
    front.ask("count")
    assert not front.quotas
