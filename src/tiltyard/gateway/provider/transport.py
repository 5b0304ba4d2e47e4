"""The connections to a provider: its proxy, the authorities that are trusted, and what a failure means."""

import functools
import os
import socket
import ssl
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import certifi

from tiltyard.gateway.provider.connection import Connection

# A peer that hangs up in the handshake may only be restarting.
_HUNG_UP = (ssl.SSLEOFError, ssl.SSLZeroReturnError, ssl.SSLSyscallError, ssl.SSLWantReadError)
# Shorter than servers keep an idle connection, so that a call is not sent on one that is being closed.
_IDLE_SECONDS = 4
_LONGEST_HEADER = 64 << 10


class UnusableProxy(Exception):
    def __init__(self) -> None:
        super().__init__("the proxy's address cannot be used; give an http or https one in provider.proxy")


def open_session(base_url: str, connection: Connection) -> aiohttp.ClientSession:
    """It adds no header of its own choosing, keeps no cookie, and reads no .netrc."""
    proxy = connection.proxy or _proxy_in_environment(base_url)
    secure = any(urlsplit(url).scheme == "https" for url in (base_url, proxy or ""))
    connector = aiohttp.TCPConnector(
        ssl=_trust(connection.ca_file) if secure else True, limit=0, keepalive_timeout=_IDLE_SECONDS
    )
    return aiohttp.ClientSession(
        connector=connector,
        proxy=proxy,
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("accept", "user-agent"),
        max_line_size=_LONGEST_HEADER,
        max_field_size=_LONGEST_HEADER,
    )


def _proxy_in_environment(base_url: str) -> str | None:
    """The variables apply to any provider but a local one."""
    address = urlsplit(base_url)
    if address.hostname in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(address.netloc):
        return None
    proxies = urllib.request.getproxies()
    if not (proxy := proxies.get(address.scheme) or proxies.get("all")):
        return None
    try:
        parts = urlsplit(proxy := proxy if "://" in proxy else f"http://{proxy}")
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return proxy
    except ValueError:
        pass
    raise UnusableProxy


def _trust(ca_file: str | None) -> ssl.SSLContext:
    """Certifi's authorities, the system's (or SSL_CERT_FILE's), and the file's."""
    sources = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"), ca_file and Path(ca_file).read_bytes()
    return _loaded(ca_file, sources)


@functools.lru_cache(maxsize=8)
def _loaded(ca_file: str | None, _sources: object) -> ssl.SSLContext:
    """Certificates take tens of milliseconds to load, so a process loads them again only if their sources change."""
    context = ssl.create_default_context(cafile=certifi.where())
    context.load_default_certs()
    context.set_alpn_protocols(["http/1.1"])
    if ca_file:
        context.load_verify_locations(ca_file)
    return context


def explain(error: BaseException) -> tuple[str, bool]:
    """The cause, and whether waiting cannot mend it. An error's own words can quote the peer, and so part of a key."""
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy refused the connection with HTTP {error.status}", error.status in (401, 403, 405, 407)
    # The library's errors inherit from those that they wrap, but lack their details.
    for cause in (each for each in _chain(error) if not isinstance(each, aiohttp.ClientError)):
        if isinstance(cause, ssl.SSLCertVerificationError):
            cure = "for a private certificate authority, set provider.ca_file"
            return f"the TLS certificate is not trusted: {cause.verify_message.rstrip('.')}; {cure}", True
        if isinstance(cause, ssl.SSLError) and cause.reason and not isinstance(cause, _HUNG_UP):
            reason = cause.reason.lower().replace("_", " ")
            if isinstance(error, aiohttp.ClientConnectorError) or "certificate" in reason:
                return f"the TLS handshake failed: {reason}; check that the address should begin with https", True
        if isinstance(cause, socket.gaierror):
            return "the name of the provider, or of its proxy, was not found", False
    return f"the connection to the provider failed: {type(error).__name__}", False


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
