"""Keys, headers, queries, proxies and certificates, against listeners on loopback."""

import base64
import contextlib
import gzip
import ipaddress
import re
import select
import socket
import ssl
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import urlsplit

import anyio
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.gateway.rig import KEY, request
from tests.gateway.stub import chat, in_front_of, listening, stub
from tiltyard.compose.entrant_files import read_entry
from tiltyard.core.errors import BadInput
from tiltyard.core.models import Provider
from tiltyard.gateway.access import resolve
from tiltyard.gateway.provider import connection
from tiltyard.gateway.provider.client import Exchange, ProviderClient
from tiltyard.gateway.provider.control import control_request

pytestmark = pytest.mark.anyio
ROOT = Path(__file__).parents[3]
SECRET = "canary+secret/0123"
EXAMPLES = {
    re.search(r"name: (.*)", text)[1]: text
    for text in re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/guides/endpoints.md").read_text(), re.DOTALL)
}
VERTEX = "/v1/projects/my-project/locations/global/publishers"
BEARER, TOKEN = ("authorization", f"Bearer {KEY}"), ("authorization", "Bearer token-from-a-command")
EXPECTED = {
    "Azure": ("/openai/v1/responses", ("api-key", KEY)),
    "Azure, dated API": ("/openai/deployments/blue/chat/completions?api-version=2024-10-21", TOKEN),
    "OpenRouter": ("/api/v1/chat/completions", BEARER),
    "vLLM": ("/v1/messages", BEARER),
    "Ollama": ("/v1/chat/completions", ("authorization", None)),
    "llama.cpp": ("/v1/chat/completions", ("authorization", None)),
    "Bedrock": ("/anthropic/v1/messages", BEARER),
    "Claude on Vertex": (f"{VERTEX}/anthropic/models/claude-opus-5:rawPredict", TOKEN),
    "Gemini on Vertex": (f"{VERTEX}/google/models/gemini-3.8-flash:generateContent", TOKEN),
    "Company gateway": ("/v1/chat/completions", ("x-team-token", KEY)),
}


def upstream_at(url, api="chat", **settings):
    provider = Provider(api=api, base_url=url, **settings)
    return resolve("mystery", provider, {"KEY": KEY, "SECRET": SECRET, "BAD": "secret\r\nx: y"}, budget_usd=None)


async def sent(upstream, path="/v1/chat/completions", body=b"{}", headers=None, silence=10):
    line, exchange = ProviderClient(upstream), Exchange()
    await line.send(line.request(path, headers or {}, body, silence), exchange, lambda _: None)
    await line.aclose()
    return exchange


@pytest.fixture
def authority(tmp_path):
    """A new authority's file, and a function that makes a server's TLS settings with a certificate from it."""
    root_key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    root = x509.Name.from_rfc4514_string("CN=Test authority")

    def signed(name, key, extensions, days):
        builder = x509.CertificateBuilder(root, name, key.public_key(), x509.random_serial_number())
        builder = builder.not_valid_before(now - timedelta(2)).not_valid_after(now + timedelta(days))
        identifiers = (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(root_key.public_key()),
        )
        for extension in (*extensions, *identifiers):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return builder.sign(root_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)

    def server(address="127.0.0.1", days=1):
        key, names = ec.generate_private_key(ec.SECP256R1()), [x509.IPAddress(ipaddress.ip_address(address))]
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        leaf = signed(x509.Name.from_rfc4514_string("CN=Server"), key, [x509.SubjectAlternativeName(names)], days)
        (tmp_path / "server.pem").write_bytes(key.private_bytes(*form) + leaf)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tmp_path / "server.pem")
        return context

    signs = x509.KeyUsage(*[False] * 5, True, True, False, False)
    (tmp_path / "ca.pem").write_bytes(signed(root, root_key, [x509.BasicConstraints(True, None), signs], 1))
    return str(tmp_path / "ca.pem"), server


@contextlib.contextmanager
def tunnel(login=None):
    """An HTTP proxy that connects to loopback alone. Yields its address, and where it has connected."""
    reached = []

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_CONNECT(self):
            if login and self.headers["proxy-authorization"] != f"Basic {base64.b64encode(login.encode()).decode()}":
                self.send_error(407)
                return
            reached.append(self.path)
            with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as far:
                self.send_response(200)
                self.end_headers()
                other = {far: self.connection, self.connection: far}
                with contextlib.suppress(OSError):
                    while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                        other[ready].sendall(data)

    with listening(Handler) as url:
        yield url, reached


@pytest.mark.parametrize("name", sorted(EXAMPLES.keys() | EXPECTED.keys()))
async def test_each_documented_example_reaches_its_path_with_its_key(name, tmp_path, authority):
    for program in ("az", "gcloud"):
        (tmp_path / program).write_text("#!/bin/sh\necho token-from-a-command\n")
        (tmp_path / program).chmod(0o755)
    (tmp_path / "e.yaml").write_text(EXAMPLES[name].replace("/etc/company/ca.pem", authority[0]))
    spec, (path, (header, value)) = read_entry(str(tmp_path / "e.yaml")).spec, EXPECTED[name]
    environment = dict.fromkeys(re.findall(r"[A-Z]+_[A-Z_]+", EXAMPLES[name]), KEY) | {"PATH": str(tmp_path)}
    environment["PROXY_PASSWORD"] = "a-password"
    upstream = resolve(spec.model, spec.provider, environment, budget_usd=1, overrides={spec.model: spec.prices})
    assert KEY not in repr(upstream) + upstream.access.model_dump_json()
    with stub() as (url, seen):
        access = upstream.access.model_copy(update={"base_url": url + urlsplit(upstream.access.base_url).path})
        here = replace(upstream, access=access, connection=replace(upstream.connection, proxy=None))
        async with in_front_of(here) as rig:
            target, body = control_request(access)
            assert (await rig.client.post(target, json=body)).status_code == 200
    assert (seen[0].path, seen[0].headers.get(header)) == (path, value)
    assert not seen[0].headers.keys() & {"x-api-key", "x-goog-api-key"}


@pytest.mark.parametrize(
    ("path", "version", "method", "body"),
    [
        ("?beta=true", "2023-06-01", "m@1:streamRawPredict", {"anthropic_version": "vertex-2023-10-16"}),
        ("/count_tokens", "2026-10-21", "count-tokens:rawPredict", {"anthropic_version": "2026-10-21", "model": "m@1"}),
    ],
)
async def test_vertex_gets_claudes_model_in_the_path_and_the_version_in_the_body(path, version, method, body):
    with stub() as (url, seen):
        upstream = upstream_at(f"{url}{VERTEX}/anthropic", "messages")
        await sent(upstream, f"/v1/messages{path}", b'{"model": "m@1", "stream": true}', {"anthropic-version": version})
    assert (seen[0].path, seen[0].body) == (f"{VERTEX}/anthropic/models/{method}", body | {"stream": True})


async def test_a_query_joins_the_seats_and_no_echoed_secret_goes_further():
    settings = {"key_env": "KEY", "headers": {"X-Team": "team ${SECRET}"}, "query": {"key": "${SECRET}"}}
    with stub(lambda got: (400, {"error": {"message": f"{got.path} {got.headers}"}})) as (url, seen):
        async with in_front_of(upstream_at(url, "gemini", **settings)) as rig:
            reply = await rig.client.post("/v1beta/models/mystery:streamGenerateContent?alt=sse", json={})
    assert seen[0].path.endswith("?alt=sse&key=canary%2Bsecret%2F0123")
    assert seen[0].headers["x-team"] == f"team {SECRET}"
    assert reply.text.count("[redacted]") == 3
    assert "canary" not in repr([reply.text, rig.events, rig.blobs])


async def test_a_token_is_fetched_once_and_renewed_when_rejected_or_old(tmp_path, monkeypatch):
    count = f"echo >> {tmp_path}/runs; echo canary-token-$(wc -l < {tmp_path}/runs)"
    expired = set()

    def answer(got):
        return (401, {}) if got.headers["authorization"][-1] in expired else chat(model=got.headers["authorization"])

    with stub(answer) as (url, seen):
        async with in_front_of(upstream_at(url, key_command=["/bin/sh", "-c", count])) as rig:
            async with anyio.create_task_group() as group:
                for _ in range(3):
                    group.start_soon(lambda: rig.ask(model="mystery"))
            expired.add("1")
            monkeypatch.setattr(connection, "KEPT_SECONDS", 0)
            replies = [await rig.ask(model="mystery") for _ in range(2)]
    assert "".join(got.headers["authorization"][-1] for got in seen) == "111123"
    assert [reply.json()["model"] for reply in replies] == ["Bearer [redacted]"] * 2
    assert "canary" not in repr([rig.events, rig.blobs])


async def test_the_gateway_answers_while_a_token_command_waits(tmp_path):
    wait = f"touch {tmp_path}/began; until [ -e {tmp_path}/go ]; do sleep 0.01; done; echo a-token"
    with stub() as (url, seen):
        upstream = upstream_at(url, key_command=["/bin/sh", "-c", wait])
        async with in_front_of(upstream) as rig, anyio.create_task_group() as group:
            group.start_soon(lambda: rig.client.post("/v1/chat/completions", json=request("chat", model="mystery")[1]))
            while not (tmp_path / "began").exists():
                await rig.client.get("/v1/models")
            assert ((await rig.client.get("/v1/models")).status_code, seen) == (200, [])
            (tmp_path / "go").touch()
    assert seen[0].headers["authorization"] == "Bearer a-token"


@pytest.mark.parametrize(
    ("script", "cause", "lasting"),
    [
        ("echo secret; echo secret >&2; exit 3", "ended with status 3", True),
        ("echo your secret", "must print a key and nothing else", True),
        ("exec sleep 30", "took more than", False),
    ],
)
async def test_a_token_command_that_fails_is_named_but_not_quoted(script, cause, lasting, monkeypatch):
    monkeypatch.setattr(connection, "COMMAND_SECONDS", 60 if lasting else 0.05)
    with stub() as (url, seen):
        exchange = await sent(upstream_at(url, key_command=["/bin/sh", "-c", script]))
    assert (cause in exchange.failure, "secret" in exchange.failure) == (True, False)
    assert (exchange.misconfigured, seen) == (lasting, [])


@pytest.mark.parametrize(
    ("rest", "body", "complete", "timed_out"),
    [
        (b"content-encoding: gzip\r\n\r\n" + gzip.compress(b"whole", mtime=0), b"whole", True, False),
        (b"content-length: 99\r\n\r\nhalf", b"half", False, False),
        (b"transfer-encoding: chunked\r\n\r\n4\r\nhalf\r\n", b"half", False, False),
        (b"transfer-encoding: chunked\r\n\r\n4\r\nhalf\r\n", b"half", False, True),
        (b"not a header\r\n\r\n", b"", False, False),
    ],
    ids=["compressed", "short", "broken off", "silent", "not HTTP"],
)
async def test_whatever_arrived_of_a_response_is_kept(rest, body, complete, timed_out):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(2)
            self.wfile.write(b"HTTP/1.1 200 OK\r\n" + rest)
            self.rfile.read(timed_out)

    with listening(Handler) as url:
        exchange = await sent(upstream_at(url), silence=0.5 if timed_out else 60)
    assert (exchange.body, exchange.complete, exchange.timed_out) == (body, complete, timed_out)
    assert bool(exchange.failure) != complete


async def test_a_private_authority_is_trusted_from_a_file_or_the_systems_store(authority, monkeypatch):
    ca_file, server = authority
    with stub(tls=server()) as (url, _):
        assert (await sent(upstream_at(url, ca_file=ca_file))).status == 200
        monkeypatch.setenv("SSL_CERT_FILE", ca_file)
        assert (await sent(upstream_at(url))).status == 200


@pytest.mark.parametrize(
    ("certificate", "trusted", "cause"),
    [
        ({}, False, "unable to get local issuer certificate"),
        ({"days": -1}, True, "certificate has expired"),
        ({"address": "127.0.0.2"}, True, "mismatch"),
        (None, True, "the TLS handshake failed"),
    ],
)
async def test_a_tls_failure_names_its_cause(authority, certificate, trusted, cause):
    ca_file, server = authority
    with stub(tls=None if certificate is None else server(**certificate)) as (url, seen):
        exchange = await sent(upstream_at(url.replace("http:", "https:"), ca_file=ca_file if trusted else None))
    assert cause in exchange.failure
    assert (exchange.misconfigured, seen) == (True, [])


async def test_a_proxy_carries_tls_and_its_refusal_is_named(authority):
    ca_file, server = authority
    with stub(tls=server()) as (url, seen), tunnel(f"me:{KEY}") as (proxy, reached):
        provider = Provider(base_url=url, ca_file=ca_file, proxy=proxy.replace("//", "//me:${PASSWORD}@"))
        right, wrong = [
            await sent(resolve("mystery", provider, {"PASSWORD": password}, budget_usd=None))
            for password in (KEY.replace("/", "%2F"), "wrong-secret")
        ]
    assert (right.status, reached, "proxy-authorization" in seen[0].headers) == (200, [urlsplit(url).netloc], False)
    assert (wrong.failure, wrong.misconfigured) == ("the proxy refused the connection with HTTP 407", True)


async def test_the_proxy_variable_serves_any_provider_but_a_local_one(authority, monkeypatch):
    ca_file, server = authority
    with stub(tls=server("127.0.0.2")) as (url, _), tunnel() as (proxy, reached):
        monkeypatch.setenv("HTTPS_PROXY", proxy)
        await sent(upstream_at(url))
        assert reached == []
        remote = upstream_at(url.replace("127.0.0.1", "127.0.0.2"), ca_file=ca_file)
        assert ((await sent(remote)).status, len(reached)) == (200, 1)
        monkeypatch.setenv("NO_PROXY", "example.invalid, 127.0.0.2")
        with stub(tls=server("127.0.0.2"), host="127.0.0.2") as (other, _):
            assert ((await sent(upstream_at(other, ca_file=ca_file))).status, len(reached)) == (200, 1)
        monkeypatch.delenv("NO_PROXY")
        monkeypatch.setenv("HTTPS_PROXY", "gopher://me:secret@127.0.0.1")
        exchange = await sent(remote)
    assert (exchange.misconfigured, "provider.proxy" in exchange.failure, "secret" in exchange.failure) == (
        True,
        True,
        False,
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"headers": {"x-team": "${UNSET}"}}, "provider.headers needs the variable UNSET"),
        ({"headers": {"x-team": "${BAD}"}}, "line end"),
        ({"headers": {"Authorization": "Bearer s3cr3t"}}, "Keep it in a variable"),
        ({"headers": {"Content-Length": "1"}}, "only the gateway may set"),
        ({"query": {"api_key": "s3cr3t"}}, "Keep it in a variable"),
        ({"key_header": "Bearer s3cr3t"}, "a header's name"),
        ({"key_command": "no-such-program s3cr3t"}, "not found"),
        ({"key_command": [sys.executable], "key_env": "KEY"}, "Remove one"),
        ({"proxy": "http://me:s3cr3t@127.0.0.1:1"}, "Keep it in a variable"),
        ({"proxy": "127.0.0.1:1"}, "http or https"),
        ({"ca_file": "ca.pem"}, "a full path"),
        ({"ca_file": "/no/such.pem"}, "no file"),
        ({"ca_file": __file__}, "PEM"),
    ],
)
def test_a_bad_setting_is_refused_without_its_value(settings, message):
    with pytest.raises(BadInput, match=message) as caught:
        upstream_at("http://127.0.0.1:1", **settings)
    assert "s3cr3t" not in str(caught.value)
