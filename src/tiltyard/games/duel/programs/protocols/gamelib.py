"""Stands in for saarCTF's `gamelib`, for a checker that comes without a copy. It is in no package registry.

It has the names that checkers use. The protocol's adapter supplies flags, the key and the store. Checkers take
everything with `from gamelib import *`, and some count on getting the modules that it imports too.
"""

import base64  # noqa: F401
import contextlib
import hmac
import importlib
import inspect
import json
import os  # noqa: F401
import random
import re
import string
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from types import ModuleType
from typing import Any, Self

requests: Any = importlib.import_module("requests")
_server: Any = importlib.import_module("saarctf_commons.config")

TIMEOUT, MAC_LENGTH, FLAG_LENGTH = 7, 16, 24
FLAG_REGEX = re.compile(r"SAAR\{[A-Za-z0-9_-]{32}\}")
_LETTERS = string.ascii_letters + string.digits


class CheckerException(Exception):
    def __init__(self, message: str = "") -> None:
        super().__init__(message)
        self.message = message


class FlagMissingException(CheckerException):
    pass


class MumbleException(CheckerException):
    pass


class OfflineException(CheckerException):
    pass


@dataclass
class Team:
    id: int
    name: str
    ip: str


@dataclass
class ServiceConfig:
    name: str = ""
    flag_ids: list[str] = field(default_factory=list)
    ports: list[str] = field(default_factory=list)
    num_payloads: int = 1
    flags_per_tick: float = 1
    service_id: int = 1

    @classmethod
    def from_file(cls, filename: str | Path) -> Self:
        table = tomllib.loads(Path(filename).read_text())
        return cls(**{each.name: table[each.name] for each in fields(cls) if each.name in table})


class ServiceInterface:
    flag_id_types: list[str] = []

    def __init__(self, config: ServiceConfig | int | None = None) -> None:
        if config is None:
            config = ServiceConfig.from_file(Path(inspect.getfile(type(self))).with_name("config.toml"))
        self.config = ServiceConfig(flag_ids=self.flag_id_types) if isinstance(config, int) else config
        self.id = self.config.service_id

    def initialize_team(self, team: Team) -> None:
        pass

    def finalize_team(self, team: Team) -> None:
        pass

    def store(self, team: Team, tick: int, key: str, value: object) -> None:
        _server.get_redis_connection().set(f"{tick}:{key}", json.dumps(value))

    def load(self, team: Team, tick: int, key: str) -> Any:
        return json.loads(_server.get_redis_connection().get(f"{tick}:{key}") or "null")

    def load_or_flagmissing(self, team: Team, tick: int, key: str) -> Any:
        if (value := self.load(team, tick, key)) is None:
            raise FlagMissingException("the flag was never stored")
        return value

    def search_flags(self, text: str) -> set[str]:
        return set(FLAG_REGEX.findall(text))

    def set_flag_id(self, team: Team, tick: int, index: int, value: str) -> None:
        _server.get_redis_connection().set(f"custom_flag_ids:{self.id}:{tick}:{team.id}:{index}", value)

    def get_flag_id(self, team: Team, tick: int, index: int = 0, **options: Any) -> str:
        if (kind := (self.flag_id_types or self.config.flag_ids)[index]) != "custom":
            seed = hmac.digest(_server.SECRET_FLAG_KEY, f"{tick} {index}".encode(), "sha256")
            return _flag_id(kind, random.Random(seed), options)
        if not (found := _server.get_redis_connection().get(f"custom_flag_ids:{self.id}:{tick}:{team.id}:{index}")):
            raise FlagMissingException("the flag was never given an id")
        return str(found.decode())


def _flag_id(kind: str, chance: random.Random, options: dict[str, Any]) -> str:
    if kind == "username":
        return _username(generator=chance, **options)
    if kind == "email":
        return "{}@{}.com".format(*(_username(camelcase=False, generator=chance) for _ in range(2)))
    if kind.startswith("pattern:"):
        return re.sub(r"\$\{(.*?)\}", lambda inner: _flag_id(inner[1], chance, options), kind.partition(":")[2])
    if not (found := re.fullmatch(r"(hex|alphanum|choose_k_from:)(\d+)(?::(.+))?", kind)):
        raise RuntimeError(f"there is no kind of flag id called {kind}")
    alphabet = found[3] or ("0123456789abcdef" if found[1] == "hex" else _LETTERS)
    return "".join(chance.choices(alphabet, k=int(found[2])))


def _name(words: int = 2, camelcase: bool = True, alphanum: bool = True, generator: Any = random, sep: str = "") -> str:
    made = ("".join(map(generator.choice, ["bdfgklmnprstvz", "aeiou"] * 3)) for _ in range(words))
    return sep.join(word.title() if camelcase else word for word in made)


def _username(camelcase: bool = True, alphanum: bool = True, generator: Any = random) -> str:
    return f"{_name(2, camelcase, alphanum, generator)}{generator.randrange(1, 10_000)}"


def _text(l: int = 8, alphanum: bool = True) -> str:  # noqa: E741 - the library's name
    return "".join(random.SystemRandom().choices(_LETTERS, k=l))


def _module(name: str, **members: object) -> ModuleType:
    module = sys.modules[f"gamelib.{name}"] = ModuleType(f"gamelib.{name}")
    vars(module).update(members)
    return module


class GameLogger:
    log = staticmethod(print)


class Session(requests.Session):  # type: ignore[misc]
    def request(self, method: str, url: str, *arguments: Any, silent: bool = False, **options: Any) -> Any:
        return super().request(method, url, *arguments, **{"timeout": TIMEOUT, **options})


@contextlib.contextmanager
def remote_connection(host: str, port: int, **options: Any) -> Iterator[Any]:
    remote = importlib.import_module("pwnlib.tubes.remote").remote
    with contextlib.closing(remote(host, port, **{"timeout": TIMEOUT, **options})) as connection:
        yield connection


def assert_equals(expected: object, result: object) -> None:
    if expected != result:
        raise AssertionError(f"got {result!r} in place of {expected!r}")


def assert_requests_response(resp: Any, contenttype: str = "application/json; charset=utf-8") -> Any:
    if resp.status_code != 200:
        raise AssertionError(f"got status {resp.status_code}")
    assert_equals(contenttype.lower(), resp.headers.get("Content-Type", "").lower())
    return resp


usernames = _module(
    "usernames",
    generate_name=_name,
    generate_username=_username,
    generate_password=lambda min_length=8, max_length=12: _text(random.randint(min_length, max_length)),
    generate_random_string=_text,
    generate_dummy_flag=lambda size=32: f"SAAR{{{_text(size)}}}",
    USERNAME_ADJECTIVES=[_name(1, False) for _ in range(500)],
    USERNAME_NOUNS=[_name(1, False) for _ in range(500)],
)
gamelogger = _module("gamelogger", GameLogger=GameLogger)
sys.modules.update({f"gamelib.{name}": sys.modules[__name__] for name in ("gamelib", "exceptions", "connections")})
# Once, before the jobs are forked, since it takes a second.
with contextlib.suppress(ImportError):
    importlib.import_module("pwnlib.tubes.remote")
