"""The HTTP client for a provider, and plain words for a connection that failed."""

import re
import socket
import ssl
from collections.abc import Iterator
from urllib.parse import urlsplit

import httpx

from tiltyard.gateway.provider.connection import Connection

# A peer that hangs up in the handshake may only be restarting.
_HUNG_UP = (ssl.SSLEOFError, ssl.SSLZeroReturnError, ssl.SSLSyscallError, ssl.SSLWantReadError)


def open_client(base_url: str, connection: Connection) -> httpx.AsyncClient:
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


def explain(error: BaseException) -> tuple[str, bool]:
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
