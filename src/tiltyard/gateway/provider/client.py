"""Sends to the provider. Only this module sends the real key, and it takes every secret out of what comes back."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, quote_plus

import httpx

from tiltyard.core.values import storable
from tiltyard.gateway.access import Upstream
from tiltyard.gateway.apis import APIS
from tiltyard.gateway.provider.connection import KeyCommandFailed, Keys
from tiltyard.gateway.provider.transport import explain, open_client

# A shorter key is a placeholder such as "EMPTY", and removing it would damage ordinary text.
MIN_SECRET = 8
MAX_RESPONSE_BYTES = 128 << 20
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


class Scrubber:
    """Takes secrets out of a stream. It holds back only an ending that could be a secret's beginning."""

    def __init__(self, *secrets: str) -> None:
        forms = set[str]()
        for secret in secrets:
            if len(secret) >= MIN_SECRET:
                escaped = json.dumps(secret)[1:-1]
                forms |= {secret, escaped, escaped.replace("/", "\\/"), quote(secret, safe=""), quote_plus(secret)}
        self._forms = sorted((form.encode() for form in forms), key=len, reverse=True)
        self._held = b""

    def clean(self, content: bytes) -> bytes:
        for form in self._forms:
            content = content.replace(form, b"[redacted]")
        return content

    def feed(self, chunk: bytes) -> bytes:
        content = self.clean(self._held + chunk)
        # A key has no line end in it, so a whole event is never searched, or held.
        first = max(content.rfind(b"\n") + 1, len(content) - len(self._forms[0])) if self._forms else len(content)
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


class ProviderClient:
    def __init__(self, upstream: Upstream) -> None:
        self._access, self._api, self._connection = upstream.access, APIS[upstream.access.api], upstream.connection
        self._keys = Keys(upstream.key, self._connection.key_command)
        usual = "authorization" if self._connection.key_command else self._api.vendor.key_header
        self._key_header = self._connection.key_header or usual
        self._http: httpx.AsyncClient | None = None
        self._unusable = ""
        try:
            self._http = open_client(self._access.base_url, self._connection)
        except (ValueError, OSError) as error:
            self._unusable = str(error)

    def _scrubber(self) -> Scrubber:
        return Scrubber(*self._keys.used, *self._connection.secrets)

    def clean(self, content: bytes) -> bytes:
        return self._scrubber().clean(content)

    def clean_text(self, text: str) -> str:
        return self.clean(storable(text).encode()).decode()

    def request(self, target: str, headers: Mapping[str, str], body: bytes, timeout: float) -> httpx.Request:
        """`target` is an allowed path and its query. `timeout` is the longest silence. `send` adds the key."""
        sent = {"content-type": "application/json", "accept-encoding": "identity"}
        sent |= {name: value for name, value in headers.items() if _SENT.fullmatch(name) and _printable(value)}
        address, body = self._api.address(self._access.base_url, target, sent, body)
        url = httpx.URL(address).copy_merge_params(self._connection.query)
        limits = {"timeout": httpx.Timeout(timeout, connect=min(timeout, 15)).as_dict()}
        return httpx.Request("POST", url, headers={**sent, **self._connection.headers}, content=body, extensions=limits)

    async def send(self, request: httpx.Request, exchange: Exchange, deliver: Callable[[bytes], None]) -> None:
        """`deliver` gets an empty chunk when the headers are in, and then each chunk as it comes."""
        if self._http is None:
            exchange.failure, exchange.misconfigured = self._unusable, True
            return
        try:
            response = await self._open(self._http, request)
            try:
                await self._read(response, exchange, deliver)
            finally:
                await response.aclose()
        except KeyCommandFailed as error:
            exchange.failure, exchange.misconfigured = str(error), error.lasting
        except (httpx.HTTPError, OSError) as error:
            exchange.failure, exchange.misconfigured = explain(error)
            exchange.timed_out = isinstance(error, httpx.ReadTimeout)

    async def _open(self, client: httpx.AsyncClient, request: httpx.Request) -> httpx.Response:
        """A token that has expired is renewed once, and the seat never hears of it."""

        async def with_key(key: str) -> httpx.Response:
            if key:
                request.headers[self._key_header] = f"Bearer {key}" if self._key_header == "authorization" else key
            return await client.send(request, stream=True)

        response = await with_key(key := await self._keys.current())
        if response.status_code != 401 or not self._connection.key_command:
            return response
        await response.aclose()
        return await with_key(await self._keys.current(rejected=key))

    async def _read(self, response: httpx.Response, exchange: Exchange, deliver: Callable[[bytes], None]) -> None:
        scrubber = self._scrubber()

        def keep(chunk: bytes) -> None:
            exchange.body += chunk
            deliver(chunk)

        exchange.status = response.status_code
        returned = ((name.lower(), scrubber.clean(value)) for name, value in response.headers.raw)
        exchange.headers = [pair for pair in returned if _RETURNED.fullmatch(pair[0].decode("latin-1"))]
        if 300 <= response.status_code < 400:
            exchange.failure = "the provider answered with a redirect, which is not followed"
            exchange.misconfigured = True
            return
        keep(b"")
        async for chunk in response.aiter_bytes():
            keep(scrubber.feed(chunk))
            if len(exchange.body) > MAX_RESPONSE_BYTES:
                exchange.failure = f"the response is larger than {MAX_RESPONSE_BYTES >> 20} MiB"
                return
        keep(scrubber.flush())
        exchange.complete = True

    async def close(self) -> None:
        if self._http:
            await self._http.aclose()


def _printable(value: str) -> bool:
    return value.isascii() and value.isprintable()
