"""A sealed builder's only way out: an HTTP proxy that leads anywhere but to this machine and its link.

A task's code runs behind it, so the host is lent the machine's certificates and mirrors, and none of its logins.
"""

import base64
import contextlib
import functools
import ipaddress
import re
import socket
import urllib.request
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

import anyio
import psutil
from anyio.abc import ByteReceiveStream, SocketListener, SocketStream
from anyio.streams.buffered import BufferedByteReceiveStream

from tiltyard.core.deployer import Host
from tiltyard.core.errors import HostError, unwrapped
from tiltyard.sandbox import downloads

MAX_HEAD, MAX_CONNECTIONS, ANSWER_SECONDS = 64 << 10, 128, 60
# No layer keeps what is under /dev.
_CERTIFICATES, _APT = "/dev/shm/.ca.crt", "/dev/shm/.apt.conf"
_TRUSTING = (
    "SSL_CERT_FILE PIP_CERT REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO CARGO_HTTP_CAINFO"
)
_WRITE = "import sys; open(sys.argv[1], 'wb').write(sys.stdin.buffer.read())"
_BROKEN = (OSError, anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.EndOfStream, anyio.IncompleteRead)
_OF_ONE_HOP = re.compile(r"(?i)(proxy-[\w-]+|connection|keep-alive|host|transfer-encoding|upgrade)\s*:")


@dataclass
class Egress:
    """`env` sends a command's downloads to the proxy. `missed` are the servers that it could not or would not reach."""

    env: dict[str, str]
    missed: dict[str, str] = field(default_factory=dict)

    @property
    def hint(self) -> str:
        """A sentence for the message of a step that failed, or nothing."""
        listed = ", ".join(f"{name} ({why})" for name, why in list(self.missed.items())[-4:])
        return f"It asked for what cannot be reached from a build here: {listed}." if listed else ""


def is_of_this_machine(address: str) -> bool:
    """A cloud's metadata service counts, since it hands out the machine's credentials."""
    found = ipaddress.ip_address(address.partition("%")[0])
    found = getattr(found, "ipv4_mapped", None) or found
    own = {each.address.partition("%")[0] for card in psutil.net_if_addrs().values() for each in card}
    special = found.is_loopback or found.is_link_local or found.is_unspecified or found.is_multicast
    return special or str(found) in own | {"fd00:ec2::254", "100.100.100.200"}


def _environment(port: int) -> dict[str, str]:
    found = dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{port}")
    found["no_proxy"] = "localhost,127.0.0.1,::1"
    found |= {name.upper(): value for name, value in found.items()}
    java = " ".join(f"-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={port}" for scheme in ("http", "https"))
    found |= dict.fromkeys(("MAVEN_OPTS", "GRADLE_OPTS"), java) | dict.fromkeys(_TRUSTING.split(), _CERTIFICATES)
    return found | _mirrors() | {"APT_CONFIG": _APT}


@functools.cache
def _mirrors() -> dict[str, str]:
    """Those that need no login. Asking pip and npm takes a second, which is too long for each step."""
    machine = downloads.environment(["pypi", "npm"])
    mirrors = {name: machine.get(name, "") for name in ("PIP_INDEX_URL", "NPM_CONFIG_REGISTRY")}
    return {name: url for name, url in mirrors.items() if re.fullmatch(r"https?://[^@?]+", url)}


@contextlib.asynccontextmanager
async def granted(host: Host, python: Sequence[str] = ("python3",)) -> AsyncIterator[Egress]:
    """`python` is the command that runs Python in the host."""
    apt = [line for line in downloads.apt_settings().splitlines() if "Proxy" not in line]
    apt += [f'Acquire::https::CaInfo "{_CERTIFICATES}";', 'Acquire::http::Pipeline-Depth "0";', ""]
    for path, text in {_CERTIFICATES: downloads.certificates(), _APT: "\n".join(apt)}.items():
        if not (done := await host.exec([*python, "-c", _WRITE, path], stdin=text.encode())).ok:
            raise HostError(f"cannot write {path}, {done.summary}")
    listening = await host.listen(0)
    egress = Egress(_environment(listening.getsockname()[1]))
    try:
        async with await SocketListener.from_socket(listening) as listener, anyio.create_task_group() as group:
            group.start_soon(serve, listener, egress)
            yield egress
            group.cancel_scope.cancel()
    except ExceptionGroup as errors:
        raise unwrapped(errors) from None


def withheld() -> contextlib.nullcontext[Egress]:
    """In place of `granted`, for a step that is to have no network."""
    return contextlib.nullcontext(Egress({}))


async def serve(listener: SocketListener, egress: Egress) -> None:
    slots = anyio.Semaphore(MAX_CONNECTIONS)

    async def attend(client: SocketStream) -> None:
        async with client:
            try:
                await _relay(client, egress)
            except* (*_BROKEN, anyio.DelimiterNotFound, ValueError):
                pass
        slots.release()

    async with anyio.create_task_group() as group:
        while True:
            await slots.acquire()
            group.start_soon(attend, await listener.accept())


async def _relay(client: SocketStream, egress: Egress) -> None:
    """One request for each connection, so that no second one can pass unchecked."""
    asked = BufferedByteReceiveStream(client)
    with anyio.fail_after(ANSWER_SECONDS):
        first, *headers = re.split(r"\r\n|\r|\n", (await asked.receive_until(b"\r\n\r\n", MAX_HEAD)).decode("latin-1"))
    method, target, _ = first.split(" ")
    tunnel = method == "CONNECT"
    url = urlsplit(f"https://{target}" if tunnel else target)
    name, port = url.hostname or "", url.port or (443 if tunnel else 80)
    if not re.fullmatch(r"[\w.:-]{1,253}", name, re.ASCII) or not method.isalpha():
        raise ValueError(first)
    proxy, authority = _machines_proxy(url.scheme, name), f"{f'[{name}]' if ':' in name else name}:{port}"
    try:
        with anyio.fail_after(ANSWER_SECONDS):
            server = await _connect(name, port, proxy)
            if tunnel and proxy:
                await _open_tunnel(server, authority, proxy)
    except OSError as error:
        refused = isinstance(error, PermissionError)
        if len(egress.missed) < 100:
            egress.missed[name] = "it is this machine, or on its link" if refused else "no connection"
        await client.send(b"HTTP/1.1 %s\r\n\r\n" % (b"403 Forbidden" if refused else b"502 Bad Gateway"))
        return
    async with server:
        if tunnel:
            await client.send(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            site = authority.removesuffix(":80")
            path = (f"http://{site}" if proxy else "") + (url.path or "/") + (f"?{url.query}" if url.query else "")
            kept = [line for line in headers if re.match(r"[\w-]+:", line) and not _OF_ONE_HOP.match(line)]
            await server.send(_head(f"{method} {path}", [f"Host: {site}", "Connection: close", *kept], proxy))
        async with anyio.create_task_group() as group:
            group.start_soon(_send_on, asked, server, None if tunnel else _body_size(headers))
            async for chunk in server:
                await client.send(chunk)
            group.cancel_scope.cancel()


async def _open_tunnel(server: SocketStream, authority: str, proxy: SplitResult) -> None:
    """The client's bytes go on only once the proxy has agreed, or it would read them as a request."""
    answer = b""
    with contextlib.suppress(*_BROKEN):
        await server.send(_head(f"CONNECT {authority}", [f"Host: {authority}"], proxy))
        while not answer.endswith(b"\r\n\r\n") and len(answer) < MAX_HEAD:
            answer += await server.receive(1)
    if not re.match(rb"HTTP/\S+ 200", answer):
        await server.aclose()
        raise ConnectionError(authority)


def _machines_proxy(scheme: str, name: str) -> SplitResult | None:
    address = urllib.request.getproxies().get(scheme)
    if not address or urllib.request.proxy_bypass(name):
        return None
    return urlsplit(address if "://" in address else f"http://{address}")


async def _connect(name: str, port: int, proxy: SplitResult | None) -> SocketStream:
    """To the very address that was checked. A name that only the machine's proxy knows is left to that."""
    try:
        addresses = [each[4][0] for each in await anyio.getaddrinfo(name, port, type=socket.SOCK_STREAM)]
    except socket.gaierror:
        addresses = []
    if any(map(is_of_this_machine, addresses)) or name.rstrip(".").endswith(".localhost"):
        raise PermissionError(name)
    if proxy:
        return await anyio.connect_tcp(proxy.hostname or "", proxy.port or 80)
    for address in addresses:
        with contextlib.suppress(OSError), anyio.fail_after(ANSWER_SECONDS / 4):
            return await anyio.connect_tcp(address, port)
    raise ConnectionError(name)


def _head(request: str, headers: list[str], proxy: SplitResult | None) -> bytes:
    if proxy and proxy.username:
        login = base64.b64encode(unquote(f"{proxy.username}:{proxy.password or ''}").encode()).decode()
        headers = [*headers, f"Proxy-Authorization: Basic {login}"]
    return "\r\n".join([f"{request} HTTP/1.1", *headers, "", ""]).encode("latin-1")


def _body_size(headers: list[str]) -> int:
    sizes = [int(line.partition(":")[2]) for line in headers if line.lower().startswith("content-length:")]
    return min(sizes, default=0)


async def _send_on(source: ByteReceiveStream, server: SocketStream, size: int | None) -> None:
    """A body of `size` bytes, or with None all that comes."""
    with contextlib.suppress(*_BROKEN):
        if size is None:
            async for chunk in source:
                await server.send(chunk)
            await server.send_eof()
        while size and size > 0:
            await server.send(chunk := await source.receive(min(size, 1 << 16)))
            size -= len(chunk)
