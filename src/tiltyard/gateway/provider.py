"""The line to the provider. Only this module holds the real key, and it takes the key out of all that comes back."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, urlsplit

import httpx

from tiltyard.gateway.access import Upstream

# A shorter key is a placeholder such as "EMPTY", and removing it would damage ordinary text.
MIN_SECRET = 8
MAX_RESPONSE_BYTES = 128 << 20
# Other headers can choose an account, a method or a destination.
_SENT = re.compile(
    r"accept|user-agent|anthropic-(version|beta)|openai-beta|originator|(session|thread|conversation)[-_]id"
    r"|x-app|x-client-request-id|x-goog-api-client|x-(stainless|codex|openai|claude-code)-[\w-]+"
)
_RETURNED = re.compile(
    r"content-type|retry-after(-ms)?|(x-)?request-id|x-should-retry|openai-model|x-reasoning-included"
    r"|x-(ratelimit|codex)-[\w-]+|anthropic-ratelimit-[\w-]+"
)
Headers = list[tuple[bytes, bytes]]


class Scrubber:
    """Takes a secret out of a stream. It holds back only an ending that could be the secret's beginning."""

    def __init__(self, secret: str) -> None:
        escaped = json.dumps(secret)[1:-1]
        forms = {secret, escaped, escaped.replace("/", "\\/"), quote(secret, safe="")}
        self._forms = sorted((form.encode() for form in forms if len(secret) >= MIN_SECRET), key=len, reverse=True)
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


class ProviderLine:
    def __init__(self, upstream: Upstream) -> None:
        self._api, self._base, self._key = upstream.access.api, upstream.access.base_url, upstream.key
        self._scrubber = Scrubber(upstream.key)
        address = urlsplit(self._base)
        local = address.hostname in ("localhost", "127.0.0.1", "::1")
        # Certificates take tens of milliseconds to load. The proxy variables apply to any provider but a local one.
        self._client = httpx.AsyncClient(
            verify=not (local and address.scheme == "http"),
            trust_env=not local,
            follow_redirects=False,
            limits=httpx.Limits(max_connections=None, keepalive_expiry=4),
        )

    def clean(self, content: bytes) -> bytes:
        return self._scrubber.clean(content)

    def request(self, target: str, headers: Mapping[str, str], body: bytes, timeout: float) -> httpx.Request:
        """`target` is an allowed path and its query. `timeout` is the longest silence."""
        sent = {"content-type": "application/json", "accept-encoding": "identity"}
        sent |= {name: value for name, value in headers.items() if _SENT.fullmatch(name) and _printable(value)}
        if self._api in ("responses", "chat"):
            url, credential = self._base + target.removeprefix("/v1"), {"authorization": f"Bearer {self._key}"}
        else:
            url = re.sub(r"/v1(beta)?$", "", self._base) + target
            credential = {"x-api-key" if self._api == "messages" else "x-goog-api-key": self._key}
        limits = {"timeout": httpx.Timeout(timeout, connect=min(timeout, 15)).as_dict()}
        return httpx.Request(
            "POST", url, headers=sent | (credential if self._key else {}), content=body, extensions=limits
        )

    async def send(self, request: httpx.Request, exchange: Exchange, deliver: Callable[[bytes], None]) -> None:
        """`deliver` gets an empty chunk when the headers are in, and then each chunk as it comes."""
        scrubber = Scrubber(self._key)

        def keep(chunk: bytes) -> None:
            exchange.body += chunk
            deliver(chunk)

        try:
            response = await self._client.send(request, stream=True)
            try:
                exchange.status = response.status_code
                returned = ((name.lower(), self.clean(value)) for name, value in response.headers.raw)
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
            finally:
                await response.aclose()
        except (httpx.HTTPError, OSError) as error:
            # The error's own words can quote the provider's bytes, and so part of a key.
            exchange.failure = f"the connection to the provider failed: {type(error).__name__}"
            exchange.timed_out = isinstance(error, httpx.ReadTimeout)

    async def close(self) -> None:
        await self._client.aclose()


def _printable(value: str) -> bool:
    return value.isascii() and value.isprintable()
