import contextlib

import anyio
import pytest
from anyio.abc import SocketAttribute

from tiltyard.sandbox import egress

pytestmark = pytest.mark.anyio


@contextlib.asynccontextmanager
async def proxied(monkeypatch):
    """A proxy, and a server on loopback that keeps what it is sent."""
    for name in ("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    heard, state = [], egress.Egress({})

    async def answer(stream):
        async with stream:
            heard.append(await stream.receive())
            await stream.send(b"HTTP/1.1 200 OK\r\n\r\n")

    async def ask(request):
        async with await anyio.connect_tcp(*proxy.extra(SocketAttribute.local_address)) as stream:
            await stream.send(request.encode())
            return b"".join([chunk async for chunk in stream])

    async with (
        await anyio.create_tcp_listener(local_host="127.0.0.1") as proxy,
        await anyio.create_tcp_listener(local_host="127.0.0.1") as server,
        anyio.create_task_group() as group,
    ):
        group.start_soon(egress.serve, proxy.listeners[0], state)
        group.start_soon(server.serve, answer)
        yield ask, server.extra(SocketAttribute.local_port), heard, state
        group.cancel_scope.cancel()


async def test_a_build_cannot_reach_a_service_on_the_machines_loopback(monkeypatch):
    async with proxied(monkeypatch) as (ask, port, heard, state):
        for name in ("127.0.0.1", "localhost", "2130706433", "0.0.0.0", "[::ffff:127.0.0.1]"):
            assert b" 403 " in await ask(f"GET http://{name}:{port}/ HTTP/1.1\r\n\r\n")
            assert b" 403 " in await ask(f"CONNECT {name}:{port} HTTP/1.1\r\n\r\n")
        assert await ask("nonsense\r\n\r\n") == b""
    assert not heard
    assert "localhost (it is this machine" in state.hint


async def test_other_servers_get_one_request_and_only_the_machines_proxy_gets_its_login(monkeypatch):
    monkeypatch.setattr(egress, "is_of_this_machine", lambda _: False)
    async with proxied(monkeypatch) as (ask, port, heard, _):
        request = f"GET http://127.0.0.1:{port}/a?b HTTP/1.1\r\nAccept: x\r\nConnection: keep-alive\r\n\r\n"
        assert await ask(request * 2) == b"HTTP/1.1 200 OK\r\n\r\n"
        assert (await ask(f"CONNECT 127.0.0.1:{port} HTTP/1.1\r\n\r\nhello")).count(b"200 OK") == 2
        monkeypatch.setenv("https_proxy", f"http://me:secret@127.0.0.1:{port}")
        assert await ask("CONNECT 127.0.0.2:443 HTTP/1.1\r\n\r\n") == b"HTTP/1.1 200 OK\r\n\r\n"
    assert heard == [
        f"GET /a?b HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nConnection: close\r\nAccept: x\r\n\r\n".encode(),
        b"hello",
        b"CONNECT 127.0.0.2:443 HTTP/1.1\r\nHost: 127.0.0.2:443\r\nProxy-Authorization: Basic bWU6c2VjcmV0\r\n\r\n",
    ]


def test_link_local_addresses_count_as_the_machines():
    assert egress.is_of_this_machine("169.254.7.7") and egress.is_of_this_machine("fe80::7%eth0")
    assert not egress.is_of_this_machine("198.51.100.7")


def test_a_mirror_is_lent_only_if_it_needs_no_login(monkeypatch):
    monkeypatch.setattr(egress.downloads.system, "output_of", lambda *_: "")
    monkeypatch.setenv("PIP_INDEX_URL", "https://me:secret@mirror.example/simple")
    monkeypatch.setenv("NPM_CONFIG_REGISTRY", "https://mirror.example/npm")
    monkeypatch.setenv("https_proxy", "http://me:secret@proxy.example")
    monkeypatch.setattr(egress, "_mirrors", egress._mirrors.__wrapped__)
    lent = egress._environment(3128)
    assert "secret" not in str(lent) and lent["NPM_CONFIG_REGISTRY"] == "https://mirror.example/npm"
