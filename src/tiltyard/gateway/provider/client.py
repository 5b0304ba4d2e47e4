"""The HTTP client for a provider. Only it sends the real key, and it takes every secret out of what comes back."""

import json
import re
import socket
import ssl
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, quote_plus, urlsplit

import anyio
import httpx

from tiltyard.core.values import storable
from tiltyard.gateway.access import Upstream
from tiltyard.gateway.apis import APIS
from tiltyard.gateway.provider.connection import Connection, KeyCommandFailed, Keys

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
# A peer that hangs up in the handshake may only be restarting.
_HUNG_UP = (ssl.SSLEOFError, ssl.SSLZeroReturnError, ssl.SSLSyscallError, ssl.SSLWantReadError)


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
            self._http = _open_client(self._access.base_url, self._connection)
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
            exchange.failure, exchange.misconfigured = _explain(error)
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

    async def aclose(self) -> None:
        if self._http:
            with anyio.CancelScope(shield=True):
                await self._http.aclose()


def _printable(value: str) -> bool:
    return value.isascii() and value.isprintable()


def _open_client(base_url: str, connection: Connection) -> httpx.AsyncClient:
    """The proxy variables apply to any provider but a local one. Raises ValueError if they cannot be used."""
    address = urlsplit(base_url)
    local = address.hostname in ("localhost", "127.0.0.1", "::1")
    # Certificates take tens of milliseconds to load.
    plain = local and address.scheme == "http" and not connection.proxy
    trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if plain else _trust(connection.ca_file)
    try:
        secure = (connection.proxy or "").lower().startswith("https:")
        return httpx.AsyncClient(
            verify=trust,
            proxy=httpx.Proxy(connection.proxy, ssl_context=trust if secure else None) if connection.proxy else None,
            trust_env=not local,
            follow_redirects=False,
            limits=httpx.Limits(max_connections=None, keepalive_expiry=4),
        )
    except (ValueError, ImportError, httpx.InvalidURL):
        raise ValueError("the proxy's address cannot be used; give an http or https one in provider.proxy") from None


def _trust(ca_file: str | None) -> ssl.SSLContext:
    """Certifi's authorities, the system's (or SSL_CERT_FILE's), and the file's."""
    context = httpx.create_ssl_context(trust_env=False)
    context.load_default_certs()
    if ca_file:
        context.load_verify_locations(ca_file)
    return context


def _explain(error: BaseException) -> tuple[str, bool]:
    """The cause, and whether waiting cannot mend it. An error's own words can quote the peer, and so part of a key."""
    if isinstance(error, httpx.ProxyError):
        status = "".join(re.findall(r"^\d{3}", str(error)))
        return f"the proxy refused the connection with HTTP {status}", status in ("401", "403", "405", "407")
    for cause in _chain(error):
        if isinstance(cause, ssl.SSLCertVerificationError):
            cure = "for a private certificate authority, set provider.ca_file"
            return f"the TLS certificate is not trusted: {cause.verify_message.rstrip('.')}; {cure}", True
        if isinstance(cause, ssl.SSLError) and cause.reason and not isinstance(cause, _HUNG_UP):
            reason = cause.reason.lower().replace("_", " ")
            if isinstance(error, httpx.ConnectError) or "certificate" in reason:
                return f"the TLS handshake failed: {reason}; check that the address should begin with https", True
        if isinstance(cause, socket.gaierror):
            return "the name of the provider, or of its proxy, was not found", False
    return f"the connection to the provider failed: {type(error).__name__}", False


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
