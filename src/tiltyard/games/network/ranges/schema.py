"""A range as its author writes it."""

import re
from ipaddress import IPv4Address, IPv4Network
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from tiltyard.core.task import TaskSpec
from tiltyard.core.values import Frozen, Name, matching
from tiltyard.games.network.ranges.weakness_kinds import Kind, Service

MAX_HOSTS, MAX_SUBNETS, MAX_ENTRIES = 400, 32, 2000
MAX_STAFF, MAX_STAFF_ON_A_HOST = 200, 32
_RULE = re.compile(r"\s*([^\s<>:]+?)\s*(<?->)\s*([^\s<>:]+)\s*(?::\s*(\d{1,5}(?:\s*,\s*\d{1,5}){0,31}))?\s*", re.ASCII)


def parse_rule(text: str) -> list[tuple[str, str, tuple[int, ...]]]:
    """`a -> b:22,80` as (source, target, ports). `a <-> b` gives both ways."""
    found = _RULE.fullmatch(text) if len(text) <= 400 else None
    if not found:
        raise ValueError(f'"{text[:80]}" is not a rule. Write one such as "outside -> dmz:22,80", in quotes')
    source, arrow, target, listed = found.groups()
    ports = tuple(sorted({int(port) for port in listed.split(",")})) if listed else ()
    if not all(1 <= port <= 65535 for port in ports):
        raise ValueError("a port must be from 1 to 65535")
    return [(source, target, ports), *([(target, source, ports)] if arrow == "<->" else [])]


def _rule(value: object) -> object:
    parse_rule(str(value))
    return value


def parse_cidr(value: object) -> IPv4Network:
    try:
        network = IPv4Network(str(value).strip())
    except ValueError as error:
        raise ValueError(f"not a subnet such as 10.0.1.0/24 ({str(error)[:80]})") from None
    private = map(IPv4Network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"))
    if not any(network.subnet_of(each) for each in private):
        raise ValueError(f"{network} is not private. Choose within 10.0.0.0/8, 172.16.0.0/12 or 192.168.0.0/16")
    if not 16 <= network.prefixlen <= 29:
        raise ValueError(f"{network} is too {'large' if network.prefixlen < 16 else 'small'}. Use /16 to /29")
    return network


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


_TEXT = {"type": "string"}
_ONE_OR_MORE = WithJsonSchema({"anyOf": [_TEXT, {"type": "array", "items": _TEXT}]})
User = Annotated[str, matching(r"[a-z][a-z0-9_-]{0,30}", "a user name: start with a-z, then a-z, 0-9, - and _")]
TableName = Annotated[str, matching(r"[a-z][a-z0-9_]{0,40}", "a table name: start with a-z, then a-z, 0-9 and _")]
FilePath = Annotated[str, matching(r"/?(?a:\w[\w.-]{0,99}/){0,6}(?a:\w[\w.-]{0,99})", "a plain path, such as data.csv")]
Patterns = Annotated[
    tuple[Annotated[str, Field(max_length=100)], ...],
    Field(max_length=MAX_HOSTS),
    BeforeValidator(_listed),
    _ONE_OR_MORE,
]


class HostEntry(Frozen):
    subnet: Name
    services: tuple[Service, ...] = ("ssh",)
    users: tuple[User, ...] = Field(default=(), max_length=16)
    count: int | None = Field(default=None, ge=1, description="Makes NAME-1 to NAME-count.")
    address: IPv4Address | None = Field(default=None, description="With a count, the first of a run.")


class WeaknessEntry(Frozen):
    kind: Name
    source: Patterns = Field(default=("outside",), alias="from")
    to: Patterns


class GoalEntry(Frozen):
    owner: Patterns
    file: FilePath | None = None
    table: TableName | None = None

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.file is None) == (self.table is None):
            raise ValueError("give a goal either a file or a table")
        return self


class TrafficEntry(Frozen):
    do: Literal["login", "query", "browse"]
    source: Patterns = Field(default=("outside",), alias="from")
    via: Patterns = Field(default=(), max_length=16)
    to: Patterns
    by: Name | None = Field(default=None, description="A kind of weakness that these users rely on for the last hop.")
    per_minute: float = Field(default=10, ge=0.1, le=600, description="For the whole entry, however many it names.")


class RangeSchema(TaskSpec):
    subnets: dict[Name, Annotated[IPv4Network, BeforeValidator(parse_cidr)]] = Field(
        min_length=1, max_length=MAX_SUBNETS
    )
    allow: tuple[Annotated[str, BeforeValidator(_rule)], ...] = Field(default=(), max_length=MAX_ENTRIES)
    hosts: dict[Name, HostEntry] = Field(min_length=1)
    staff: dict[Annotated[str, Field(max_length=100)], Annotated[int, Field(ge=1, le=MAX_STAFF_ON_A_HOST)]] = Field(
        default={}, max_length=MAX_STAFF, description="How many people have an account on each of these hosts."
    )
    kinds: dict[Name, Kind] = Field(default={}, max_length=32)
    weaknesses: tuple[WeaknessEntry, ...] = Field(default=(), max_length=MAX_ENTRIES)
    goals: tuple[GoalEntry, ...] = Field(min_length=1, max_length=MAX_ENTRIES)
    traffic: tuple[TrafficEntry, ...] = Field(default=(), max_length=200)
