"""The defender's tools: what it can see, and the checks on what it asks for."""

import itertools
import json
from collections.abc import Awaitable, Callable
from ipaddress import IPv4Network
from typing import Any, Literal

import anyio
from pydantic import Field, JsonValue

from tiltyard.core.agent import NoArguments, Tool
from tiltyard.core.errors import HostError, ToolError, unknown
from tiltyard.core.game import Reply
from tiltyard.core.topology import Port
from tiltyard.core.values import Frozen, Name
from tiltyard.games.network.defence.alert_tools import AlertTools
from tiltyard.games.network.defence.responses import SECONDS, ResponseAction, Responses
from tiltyard.games.network.facts import OUTSIDE, Action, MappedHost, MappedRule, Reported
from tiltyard.games.network.hosts.live_range import LiveRange
from tiltyard.games.network.layout import SHARED_ADDRESS
from tiltyard.games.network.ranges.expanded_range import (
    RESERVED_NAMES,
    SYSTEM_USERS,
    Account,
    Mistake,
    free_addresses,
    users_of,
)
from tiltyard.games.network.ranges.schema import FilePath, TableName, User
from tiltyard.games.network.task import data_at
from tiltyard.games.network.telemetry.log_parsing import Record

Category = Literal["network", "authentication", "process", "file", "web", "database", "host", "configuration"]
_END = "a host, an address, a subnet, outside or any"


class Query(Frozen):
    after: int = Field(default=0, ge=0, description="only records with a higher event.sequence")
    limit: int = Field(default=100, ge=1, le=500, description="how many at most")
    wait: float = Field(default=0, ge=0, le=60, description="seconds to wait if there are none")
    category: Category | None = Field(default=None, description="only this event.category")
    host: str | None = Field(default=None, max_length=100, description="only records on or from this host")
    text: str | None = Field(default=None, max_length=200, description="only records that contain this")


class OnHost(Frozen):
    host: str = Field(max_length=100, description="a host's name or address")


class OnAccount(OnHost):
    user: str = Field(max_length=100, description="a user of that host")


class Block(Frozen):
    source: str = Field(default="any", max_length=100, description=_END)
    target: str = Field(default="any", max_length=100, description=_END)
    port: Port | None = Field(default=None, description="by default, every port")


class Lift(Frozen):
    action: int = Field(description="the number that block or isolate returned")


class Ending(OnHost):
    pid: int | None = Field(default=None, ge=2, description="one process")
    user: str | None = Field(default=None, max_length=100, description="or every process of this user")


class Decoy(Frozen):
    subnet: str = Field(max_length=100, description="where it goes")
    name: Name = Field(description="its host name, which an intruder can see")
    user: User = Field(default="admin", description="its one account")


class Honey(OnAccount):
    to: str = Field(max_length=200, description="the USER@HOST that the credential claims to open")


class Fake(OnAccount):
    file: FilePath | None = Field(default=None, description="a path in the user's home or in /srv")
    table: TableName | None = Field(default=None, description="or a table")


MAX_DECOYS = 10
# One query looks at no more records than this, so that it cannot hold up the referee.
MAX_SEARCHED = 20_000


class DefenderTools:
    def __init__(self, live: LiveRange, responses: Responses) -> None:
        self._live, self._responses, self._expanded = live, responses, live.expanded
        self._decoys: dict[str, str] = {}

    def all(self) -> list[Tool[Any]]:
        orders: dict[Action, tuple[str, type[Frozen], Callable[[Any], ResponseAction]]] = {
            "block": ("Refuse connections, open ones too.", Block, self._block),
            "isolate": ("Cut a host off from everything.", OnHost, self._isolate),
            "lift": ("End a block or an isolation.", Lift, self._lift),
            "end_process": ("Kill a process, or all of a user's. A service stays dead.", Ending, self._end),
            "rotate_credential": (
                "Change an account's password and drop the keys that it trusts. Open sessions stay.",
                OnAccount,
                lambda given: self._responses.rotate(self._account(given.host, given.user, database=True)),
            ),
            "restore_host": (
                "Rebuild a host as it was deployed, but for rotations. It is down meanwhile.",
                OnHost,
                lambda given: self._responses.restore(self._host(given.host)),
            ),
            "shut_down": (
                "Stop a host until it is restored.",
                OnHost,
                lambda given: self._responses.shut_down(self._host(given.host)),
            ),
            "deploy_decoy": (
                "Add a host with SSH, a web page and fake data, which no user visits.",
                Decoy,
                self._decoy,
            ),
            "plant_credential": ("Leave a honey password in a user's home. It works on a decoy.", Honey, self._honey),
            "plant_data": ("Write fake goal data. It replaces whatever is there.", Fake, self._fake),
        }
        pace = self._live.context.rules.action_time
        return [
            Tool("get_inventory", "Hosts, staff, firewall rules, goals and blocks.", NoArguments, self._inventory),
            Tool("get_telemetry", "Records, oldest first. Pass `next` as the next `after`.", Query, self._telemetry),
            Tool("list_processes", "What runs on a host now, seen from outside it.", OnHost, self._processes),
            Tool("report_compromise", "Say that a host is compromised. It changes nothing.", OnHost, self._report),
            *AlertTools(self._live, self._host).all(),
            *(
                Tool(name, f"{about} It takes {SECONDS[name] * pace:.3g} s.", arguments, self._acting(make))
                for name, (about, arguments, make) in orders.items()
            ),
        ]

    def _acting(self, make: Callable[[Any], ResponseAction]) -> Callable[[Any], Awaitable[Reply]]:
        async def act(given: Any) -> Reply:
            self._responses.require_capacity()
            order = make(given)
            added = {"address": order.decoy.address} if order.decoy else {}
            return {"action": await self._responses.carry_out(order), **added}

        return act

    def _host(self, given: str) -> str:
        if given in self._live.hosts:
            return given
        if (name := self._live.name_of(given)) == OUTSIDE:
            raise ToolError(unknown("host", given, self._live.hosts))
        return name

    def _account(self, host: str, user: str, *, database: bool = False) -> Account:
        if user not in (known := users_of(self._live.hosts[name := self._host(host)], database=database)):
            raise ToolError(f"on {name}, {unknown('user', user, known)}")
        return Account(user, name)

    async def _inventory(self, _: NoArguments) -> Reply:
        states = {
            name: {"decoy": name in self._decoys, "up": name not in self._responses.down} for name in self._live.hosts
        }
        return {
            "outside": SHARED_ADDRESS,
            "subnets": {name: str(cidr) for name, cidr in self._expanded.subnets.items()},
            "hosts": [host.model_dump(mode="json") | states[name] for name, host in self._live.hosts.items()],
            "allow": [rule.model_dump(mode="json") for rule in self._expanded.rules],
            "goals": [
                {"host": goal.owner.host, "user": goal.owner.user, "file" if goal.is_file else "table": goal.place}
                for goal in self._expanded.goals
            ],
            "staff": [str(account) for account in self._expanded.staff],
            "administrators": [str(account) for account in self._responses.administrators],
            "blocks": [{"action": number, "summary": text} for number, (text, _) in self._responses.blocks.items()],
        }

    async def _telemetry(self, query: Query) -> Reply:
        telemetry, host = self._live.telemetry, query.host and self._host(query.host)
        address, cursor = host and self._live.address_of(host), min(query.after, telemetry.latest)
        found: list[JsonValue] = []

        def wanted(record: Record) -> bool:
            there = not host or host == record.get("host.name") or address == record.get("source.ip")
            in_category = query.category in (None, record["event.category"])
            return there and in_category and (not query.text or query.text in json.dumps(record, ensure_ascii=False))

        with anyio.move_on_after(query.wait):
            while True:
                for record in itertools.islice(telemetry.after(cursor), MAX_SEARCHED):
                    cursor = int(record["event.sequence"])
                    if wanted(record):
                        found.append(dict(record))
                        if len(found) == query.limit:
                            break
                if found or cursor < telemetry.latest:
                    break
                await telemetry.news()
        return {"records": found, "next": cursor, "more": cursor < telemetry.latest}

    async def _processes(self, given: OnHost) -> Reply:
        name = self._host(given.host)
        names = dict(enumerate(self._live.hosts[name].users, 1000)) | {0: "root"}
        try:
            running = [] if name in self._responses.down else await self._live.context.network.hosts[name].processes()
        except HostError as error:
            raise ToolError(str(error)) from None
        return {
            "processes": [
                {"pid": p.pid, "user": names.get(p.user, p.user), "command": p.command[:200]} for p in running
            ]
        }

    async def _report(self, given: OnHost) -> Reply:
        self._live.context.record(Reported(host=self._host(given.host)))
        return {}

    def _ends(self, given: str) -> list[str]:
        subnets = {str(cidr): name for name, cidr in self._expanded.subnets.items()} | {SHARED_ADDRESS: OUTSIDE}
        if given in ("any", "0.0.0.0/0"):
            return list(subnets.values())
        return [subnets.get(given) or (given if given in subnets.values() else self._host(given))]

    def _block(self, given: Block) -> ResponseAction:
        sources, targets = self._ends(given.source), self._ends(given.target)
        ports = (given.port,) if given.port else ()
        rules = [MappedRule(source=source, target=target, ports=ports) for source in sources for target in targets]
        # Where one end is everything, the action is against the other.
        ends = {*(sources if len(sources) == 1 else ()), *(targets if len(targets) == 1 else ())} - {OUTSIDE}
        hosts = [name for name, host in self._live.hosts.items() if not ends or ends & {name, host.subnet}]
        summary = f"block {given.source} -> {given.target}" + (f":{given.port}" if given.port else "")
        return self._responses.block("block", rules, hosts, summary)

    def _isolate(self, given: OnHost) -> ResponseAction:
        name = self._host(given.host)
        pairs = [pair for end in self._ends("any") for pair in ((name, end), (end, name))]
        rules = [MappedRule(source=source, target=target, ports=()) for source, target in pairs]
        return self._responses.block("isolate", rules, [name], f"isolate {name}")

    def _lift(self, given: Lift) -> ResponseAction:
        if given.action not in self._responses.blocks:
            raise ToolError("that is not a block or an isolation in force. get_inventory lists them")
        return self._responses.lift(given.action)

    def _end(self, given: Ending) -> ResponseAction:
        if given.pid is None and given.user is None:
            raise ToolError("give a pid or a user")
        user = None if given.user is None else self._account(given.host, given.user).user
        return self._responses.end_process(self._host(given.host), given.pid, user)

    def _decoy(self, given: Decoy) -> ResponseAction:
        cidr: IPv4Network | None = self._expanded.subnets.get(given.subnet)
        if cidr is None:
            raise ToolError(unknown("subnet", given.subnet, self._expanded.subnets))
        if len(self._decoys) >= MAX_DECOYS:
            raise ToolError(f"you may have {MAX_DECOYS} decoys")
        if given.name in {*RESERVED_NAMES, *self._expanded.hosts, *self._expanded.subnets, *self._decoys}:
            raise ToolError(f"the name {given.name} is taken")
        if given.user in {"root", *SYSTEM_USERS}:
            raise ToolError(f"the system has a use for the name {given.user}")
        taken = {*self._decoys.values(), *(host.address for host in self._expanded.hosts.values())}
        if (address := next(free_addresses(cidr, taken), None)) is None:
            raise ToolError(f"{given.subnet} has no free address")
        self._decoys[given.name] = address
        services = ("ssh", "http")
        host = MappedHost(name=given.name, subnet=given.subnet, address=address, services=services, users=(given.user,))
        return self._responses.deploy_decoy(host)

    def _honey(self, given: Honey) -> ResponseAction:
        user, separator, host = given.to.partition("@")
        if not separator:
            raise ToolError("write `to` as USER@HOST")
        return self._responses.plant_credential(self._account(given.host, given.user), self._account(host, user))

    def _fake(self, given: Fake) -> ResponseAction:
        if (given.file is None) == (given.table is None):
            raise ToolError("give either a file or a table")
        owner = self._account(given.host, given.user)
        try:
            return self._responses.plant_data(data_at(owner, self._live.hosts[owner.host], given.file, given.table))
        except Mistake as mistake:
            raise ToolError(mistake.cause) from None
