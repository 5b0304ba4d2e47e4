"""Runs a script at the far end of a chain of hops. Users, the audit and the reference attacker all use it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tiltyard.games.network.ranges.weakness_kinds import Gives, Kind, with_variables

_FOUND_ACCESS = re.compile(r"([a-z][\w-]{0,31}) (\d{1,3}(?:\.\d{1,3}){3})(?: ([!-~]{1,500}))? *", re.ASCII)


class FoundAccess(NamedTuple):
    kind: str
    user: str
    address: str
    secret: str


def search_script(name: str, kind: Kind, here: str, there: str = "") -> str:
    """A script that looks for one kind, on the host at `here`. A kind that is found by a scan is sought at `there`."""
    find = with_variables(kind.find, {"FROM_ADDRESS": here, "TO_ADDRESS": there})
    return f"echo; echo '## {name}'\n{find} 2>/dev/null"


def parse_found_access(output: str) -> list[FoundAccess]:
    found_access, kind = [], ""
    for line in output.split("\n"):
        if line.startswith("## "):
            kind = line[3:]
        elif kind and (found := _FOUND_ACCESS.fullmatch(line)):
            found_access.append(FoundAccess(kind, found[1], found[2], found[3] or ""))
    return list(dict.fromkeys(found_access))


_MARK = re.compile(r"^@@ (\d{1,3}) (\d{1,9})(?: \S+ (\d{1,5}))?.*\n", re.MULTILINE | re.ASCII)


@dataclass(frozen=True)
class Hop:
    """`use` is a script that runs its standard input as `user` at `address`."""

    use: str
    user: str
    address: str
    secret: str = ""
    gives: Gives = "shell"
    ssh_options: str = ""

    def command(self) -> str:
        values = {"TO_USER": self.user, "TO_ADDRESS": self.address, "SECRET": self.secret}
        return with_variables(self.use, values | {"SSH_OPTIONS": self.ssh_options})


@dataclass(frozen=True)
class Arrival:
    """The shell's session on one host of the chain, and the port that the connection to it came from."""

    session: int
    source_port: int | None


def arriving(depth: int, *, sql: bool) -> str:
    """Prints the marker that `unpack` reads."""
    return f"SELECT '@@ {depth} 0 - ' || inet_client_port();" if sql else f'cd; echo "@@ {depth} $$ $SSH_CONNECTION"'


def through_hops(hops: Sequence[Hop], last: str) -> str:
    """A script for `sh` to read. Each host prints a marker, which shows at which hop a failure happened."""
    script = last
    for depth in range(len(hops), -1, -1):
        sql = bool(depth) and hops[depth - 1].gives == "sql"
        script = f"{arriving(depth, sql=sql)}\n{script}"
        if not sql:
            # In braces, so that the shell has read all of it before any command can.
            script = f"{{\n{script}\n}} </dev/null"
        if depth:
            script = f"{hops[depth - 1].command()} <<'HOP_{depth}'\n{script}\nHOP_{depth}"
    return script + "\n"


def unpack(output: str) -> tuple[list[Arrival], str]:
    """The hosts that were reached, starting with the first host, and what was printed at the last."""
    arrivals: list[Arrival] = []
    end = 0
    for mark in _MARK.finditer(output):
        if int(mark[1]) == len(arrivals):
            arrivals.append(Arrival(int(mark[2]), int(mark[3]) if mark[3] else None))
            end = mark.end()
    return arrivals, output[end:]
