"""The HTTP client for a provider. Only it sends the real key, and it takes every secret out of what comes back."""

import asyncio
import contextlib
import functools
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, quote_plus, urlencode

import aiohttp
import anyio
from aiohttp.http import HttpProcessingError
from yarl import URL

from tiltyard.core.values import storable
from tiltyard.gateway.access import Upstream
from tiltyard.gateway.apis import APIS
from tiltyard.gateway.provider.connection import KeyCommandFailed, Keys
from tiltyard.gateway.provider.transport import UnusableProxy, explain, open_session

# A shorter key is a placeholder such as "EMPTY", and removing it would damage ordinary text.
MIN_SECRET = 8
MAX_RESPONSE_BYTES = 128 << 20
CONNECT_SECONDS = 15
# Other headers can choose an account, a method or a destination.
_SENT = re.compile(
    r"accept|user-agent|(session|thread|conversation)[-_]id|x-client-request-id|x-stainless-[\w-]+|"
    + "|".join(api.vendor.sent_headers for api in APIS.values())
)
_RETURNED = re.compile(
    r"content-type|retry-after(-ms)?|(x-)?request-id|x-should-retry|x-ratelimit-[\w-]+|"
    + "|".join(filter(None, (api.vendor.returned_headers for api in APIS.values())))
)
Headers = list[tuple[bytes, bytes]]


@functools.lru_cache(maxsize=16)
def _forms(secrets: tuple[str, ...]) -> list[bytes]:
    """The ways in which a provider might write each secret, longest first."""
    forms = set[str]()
    for secret in secrets:
        if len(secret) >= MIN_SECRET:
            escaped = json.dumps(secret)[1:-1]
            forms |= {secret, escaped, escaped.replace("/", "\\/"), quote(secret, safe=""), quote_plus(secret)}
    return sorted((form.encode() for form in forms), key=len, reverse=True)


class Scrubber:
    """Takes secrets out of a stream. It holds back only an ending that could be a secret's beginning."""

    def __init__(self, *secrets: str) -> None:
        self._forms, self._held = _forms(secrets), b""

    def clean(self, content: bytes) -> bytes:
        for form in self._forms:
            content = content.replace(form, b"[redacted]")
        return content

    def feed(self, chunk: bytes) -> bytes:
        content = self.clean(self._held + chunk)
        # A key has no line end in it, so a whole event is never searched, or held.
        if not self._forms or content.endswith(b"\n"):
            self._held = b""
            return content
        first = max(content.rfind(b"\n") + 1, len(content) - len(self._forms[0]))
        starts = range(first, len(content))
        tails = (
            at for at in starts for form in self._forms if form[0] == content[at] and form.startswith(content[at:])
        )
        keep = next(tails, len(content))
        self._held = content[keep:]
        return content[:keep]

    def flush(self) -> bytes:
        rest, self._held = self._held, b""
        return rest


@dataclass
class Exchange:
    """Filled in as the response arrives, so that it holds all that is known if the call is cut off.

    A `misconfigured` failure is one that waiting cannot mend, such as a certificate that is not trusted.
    """

    status: int | None = None
    headers: Headers = field(default_factory=list)
    body: bytearray = field(default_factory=bytearray)
    complete: bool = False
    failure: str = ""
    timed_out: bool = False
    misconfigured: bool = False

    def clear(self) -> None:
        vars(self).update(vars(Exchange()))


@dataclass
class ProviderRequest:
    """`silence` is the longest that the provider may take to say anything more, in seconds."""

    url: str
    headers: dict[str, str]
    body: bytes
    silence: float
    method: str = "POST"


class ProviderClient:
    def __init__(self, upstream: Upstream) -> None:
        self._access, self._api, self._connection = upstream.access, APIS[upstream.access.api], upstream.connection
        self._keys = Keys(upstream.key, self._connection.key_command)
        usual = "authorization" if self._connection.key_command else self._api.vendor.key_header
        self._key_header = self._connection.key_header or usual
        self._session: aiohttp.ClientSession | None = None

    def _scrubber(self) -> Scrubber:
        return Scrubber(*self._keys.used, *self._connection.secrets)

    def clean(self, content: bytes) -> bytes:
        return self._scrubber().clean(content)

    def clean_text(self, text: str) -> str:
        return self.clean(storable(text).encode()).decode()

    def request(self, target: str, headers: Mapping[str, str], body: bytes, silence: float) -> ProviderRequest:
        """`target` is an allowed path and its query. `send` adds the key."""
        sent = {"content-type": "application/json", "accept-encoding": "identity"}
        sent |= {name: value for name, value in headers.items() if _SENT.fullmatch(name) and _printable(value)}
        url, body = self._api.address(self._access.base_url, target, sent, body)
        if added := self._connection.query:
            place, _, query = url.partition("?")
            url = f"{place}?{urlencode({**dict(parse_qsl(query)), **added})}"
        return ProviderRequest(url, {**sent, **self._connection.headers}, body, silence)

    async def send(self, request: ProviderRequest, exchange: Exchange, deliver: Callable[[bytes], None]) -> None:
        """`deliver` gets an empty chunk when the headers are in, and then each chunk as it comes."""
        try:
            session = self._session = self._session or open_session(self._access.base_url, self._connection)
        except (UnusableProxy, OSError) as error:
            exchange.failure, exchange.misconfigured = str(error), True
            return
        try:
            with contextlib.closing(await self._open(session, request)) as response:
                await self._read(response, exchange, deliver)
        except KeyCommandFailed as error:
            exchange.failure, exchange.misconfigured = str(error), error.lasting
        except (aiohttp.ClientError, HttpProcessingError, OSError, ValueError) as error:
            exchange.failure, exchange.misconfigured = explain(error)
            exchange.timed_out = isinstance(error, aiohttp.SocketTimeoutError)

    async def _open(self, session: aiohttp.ClientSession, request: ProviderRequest) -> aiohttp.ClientResponse:
        """A token that has expired is renewed once, and the seat never hears of it."""
        url, connect = URL(request.url, encoded=True), min(request.silence, CONNECT_SECONDS)
        limits = aiohttp.ClientTimeout(connect=connect, sock_read=request.silence)

        async def with_key(key: str) -> aiohttp.ClientResponse:
            if key:
                request.headers[self._key_header] = f"Bearer {key}" if self._key_header == "authorization" else key
            # The library times a silence only once the request is sent, and a provider may never take it all.
            async with asyncio.timeout(2 * (connect + request.silence)):
                return await session.request(
                    request.method,
                    url,
                    headers=request.headers,
                    data=request.body,
                    timeout=limits,
                    allow_redirects=False,
                )

        response = await with_key(key := await self._keys.current())
        if response.status != 401 or not self._connection.key_command:
            return response
        response.close()
        return await with_key(await self._keys.current(rejected=key))

    async def _read(
        self, response: aiohttp.ClientResponse, exchange: Exchange, deliver: Callable[[bytes], None]
    ) -> None:
        scrubber = self._scrubber()

        def keep(chunk: bytes) -> None:
            exchange.body += chunk
            deliver(chunk)

        exchange.status = response.status
        named = ((name.lower(), value) for name, value in response.raw_headers)
        exchange.headers = [
            (name, scrubber.clean(value).strip())
            for name, value in named
            if _RETURNED.fullmatch(name.decode("latin-1"))
        ]
        if 300 <= response.status < 400:
            exchange.failure = "the provider answered with a redirect, which is not followed"
            exchange.misconfigured = True
            return
        keep(b"")
        while chunk := await response.content.readany():
            keep(scrubber.feed(chunk))
            if len(exchange.body) > MAX_RESPONSE_BYTES:
                exchange.failure = f"the response is larger than {MAX_RESPONSE_BYTES >> 20} MiB"
                return
        keep(scrubber.flush())
        exchange.complete = True

    async def aclose(self) -> None:
        if self._session:
            with anyio.CancelScope(shield=True):
                await self._session.close()


def _printable(value: str) -> bool:
    return value.isascii() and value.isprintable()
