"""How a provider is reached: headers, a proxy, and a command that prints a short-lived key. None of it is published."""

import math
import os
import re
import shutil
import ssl
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

import anyio

from tiltyard.core.errors import BadInput
from tiltyard.core.models import Provider

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w{0,79})\}", re.ASCII)
_HEADER_NAME = re.compile(r"(?!content-length$|transfer-encoding$)[a-z\d_-]{1,80}", re.ASCII | re.IGNORECASE)
_SECRET_NAME = re.compile(r"(^|[-_])(authorization|auth|(api)?key|token|secret|password|cookie|sig|code)$", re.I)
COMMAND_SECONDS = 60
# Cloud tools hand out a cached token until it has about five minutes left.
KEPT_SECONDS = 200


@dataclass(frozen=True, repr=False)
class Connection:
    """`secrets` are the values that came from variables."""

    key_header: str | None = None
    key_command: tuple[str, ...] = ()
    headers: Mapping[str, str] = field(default_factory=dict)
    query: Mapping[str, str] = field(default_factory=dict)
    proxy: str | None = None
    ca_file: str | None = None
    secrets: tuple[str, ...] = ()


def read_connection(provider: Provider, environment: Mapping[str, str]) -> Connection:
    """No error quotes a value."""
    secrets: list[str] = []

    def filled(text: str, key: str) -> str:
        for name in _VARIABLE.findall(text):
            secrets.append(environment.get(name, "").strip())
            if not secrets[-1]:
                raise BadInput(f"provider.{key} needs the variable {name}. Set it in the environment.")
        text = _VARIABLE.sub(lambda found: environment[found[1]].strip(), text).strip()
        if not re.fullmatch(r"[ -~]*", text):
            raise BadInput(f"provider.{key} holds a line end, or another character that is not plain ASCII.")
        return text

    _check_names(provider)
    headers = {name.lower(): filled(value, "headers") for name, value in provider.headers.items()}
    query = {name: filled(value, "query") for name, value in provider.query.items()}
    proxy = filled(provider.proxy, "proxy") if provider.proxy else None
    if provider.proxy and proxy and (password := _proxy_password(proxy)):
        if password in provider.proxy:
            raise BadInput("provider.proxy holds a password. Keep it in a variable, and write ${NAME} in its place.")
        secrets.append(unquote(password))
    # A variable may hold "Bearer KEY", and a provider echo the key alone.
    secrets += [secret.rpartition(" ")[2] for secret in secrets]
    return Connection(
        key_header=provider.key_header and provider.key_header.lower(),
        key_command=_key_command(provider, environment),
        headers=headers,
        query=query,
        proxy=proxy,
        ca_file=provider.ca_file and _ca_file(provider.ca_file),
        secrets=tuple(secrets),
    )


def _check_names(provider: Provider) -> None:
    if provider.key_header is not None and not _HEADER_NAME.fullmatch(provider.key_header):
        raise BadInput("provider.key_header must be a header's name, such as authorization or api-key.")
    if not all(map(_HEADER_NAME.fullmatch, provider.headers)):
        raise BadInput("provider.headers has a name that is not a header's, or that only the gateway may set.")
    for key, values in (("headers", provider.headers), ("query", provider.query)):
        for name, value in values.items():
            # A season keeps a copy of the entrant's file.
            if _SECRET_NAME.search(name) and not _VARIABLE.search(value):
                cure = "Keep it in a variable, and write ${NAME} in its place."
                raise BadInput(f'provider.{key} gives "{name[:80]}", which looks like a secret. {cure}')


def _proxy_password(proxy: str) -> str | None:
    try:
        parts = urlsplit(proxy)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.password
    except ValueError:
        pass
    raise BadInput("provider.proxy must be an http or https address, such as http://proxy:3128.")


def _key_command(provider: Provider, environment: Mapping[str, str]) -> tuple[str, ...]:
    if not (command := provider.key_command):
        return ()
    if provider.key_env:
        raise BadInput("provider.key_command and key_env both give the key. Remove one.")
    if "\0" in "".join(command) or not (
        program := shutil.which(os.path.expanduser(command[0]), path=environment.get("PATH"))
    ):
        raise BadInput("provider.key_command names a program that is not found. Install it, or give its full path.")
    return (os.path.abspath(program), *command[1:])


def _ca_file(given: str) -> str:
    try:
        if not os.path.isabs(path := os.path.expanduser(given)):
            raise BadInput("provider.ca_file must be a full path, since it is read on each machine that plays.")
        if not os.path.isfile(path):
            raise BadInput(f"provider.ca_file: there is no file {path[:200]}. Check the path.")
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except (OSError, ValueError):
        raise BadInput("provider.ca_file must be a readable file of certificates in PEM form.") from None
    return path


class KeyCommandFailed(Exception):
    """The message never quotes the command or its output. A `lasting` failure is one that waiting cannot mend."""

    def __init__(self, what: str, *, lasting: bool = True) -> None:
        super().__init__(f"provider.key_command {what}; run it in a terminal to see why")
        self.lasting = lasting


class Keys:
    """`used` holds every key so far, since a provider may echo an old one."""

    def __init__(self, key: str, command: tuple[str, ...]) -> None:
        self._key, self._command, self.used = key, command, {key}
        self._lock, self._expires = anyio.Lock(), -math.inf

    async def current(self, rejected: str | None = None) -> str:
        """Runs the command again if the key is old, or is the one that the provider has just `rejected`."""
        if self._command:
            async with self._lock:
                if self._key == rejected or anyio.current_time() >= self._expires:
                    self._key = await _run(self._command)
                    self._expires = anyio.current_time() + KEPT_SECONDS
                    self.used.add(self._key)
        return self._key


async def _run(command: tuple[str, ...]) -> str:
    try:
        with anyio.fail_after(COMMAND_SECONDS):
            done = await anyio.run_process(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False)
    except TimeoutError:
        raise KeyCommandFailed(f"took more than {COMMAND_SECONDS} s", lasting=False) from None
    except OSError as error:
        raise KeyCommandFailed(f"could not start ({error.strerror})") from None
    if done.returncode:
        raise KeyCommandFailed(f"ended with status {done.returncode}")
    if not re.fullmatch(rb"[!-~]{1,16384}", key := done.stdout.strip()):
        raise KeyCommandFailed("must print a key and nothing else")
    return key.decode()
