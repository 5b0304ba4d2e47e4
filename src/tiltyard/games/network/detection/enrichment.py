"""Adds to each record the fields that rules may use beside its own.

They come from the inventory and from earlier records, never from the true labels. Any rule can use them, in play and
over recorded episodes.
"""

import re
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

Fields = dict[str, Any]
K = TypeVar("K")
V = TypeVar("V")
REMEMBERED = 20_000
# What a rule's keywords are looked for in.
TEXT = "tiltyard.text"
ARGUMENTS = tuple(f"process.args.{n}" for n in range(16))
# The file sensor watches only homes and goals' folders.
WATCHED_FOLDERS = ("/home/", "/root/", "/srv/")

_ALWAYS = {"@timestamp", "event.sequence", "event.category", "event.action", "host.name", "tiltyard.decoy", TEXT}
_PEER = {"source.ip", "source.port", "destination.port", "tiltyard.from_inside"}
_LOG = _ALWAYS | _PEER | {"service.name", "message"}
_USER = {"user.name", "tiltyard.role"}
_PROCESS = "name executable command_line pid session_leader.pid"
_PARENT = "name executable command_line pid user.name"
# By `event.category`: every field that such a record can have. A rule that needs another is known not to fire.
FIELDS: dict[str, set[str]] = {
    "process": {
        *(
            _ALWAYS
            | _PEER
            | {"user.name", "tiltyard.role", "tiltyard.session", "sudo.user", "sudo.command", *ARGUMENTS}
        ),
        *(f"process.{name}" for name in _PROCESS.split()),
        *(f"process.parent.{name}" for name in _PARENT.split()),
    },
    "network": _ALWAYS | _PEER | {"destination.ip", "event.outcome"},
    "file": _ALWAYS | {"file.path", "file.name"},
    "authentication": _LOG | _USER | {"event.outcome"},
    "database": _LOG | _USER,
    "host": _LOG,
    "web": _LOG | {"http.request.method", "http.response.status_code", "url.original", "url.path"},
}
_SEARCHED = ("host.name", "user.name", "source.ip", "destination.ip", "file.path", "process.command_line", "message")
_REQUEST = re.compile(r'"([A-Z]+) (\S+) [^" ]*" (\d{3})', re.ASCII)
_SUDO_USER = re.compile(r"(?:-[A-Za-z]*?u|--user=?)(.*)")


def remember(table: dict[K, V], key: K, value: V) -> None:
    """Keeps the latest `REMEMBERED` keys."""
    table.pop(key, None)
    table[key] = value
    if len(table) > REMEMBERED:
        # Half at once, since finding a dictionary's first key gets slower with each one that is deleted.
        for old in list(table)[: REMEMBERED // 2]:
            del table[old]


def roles_of(staff: Collection[str], administrators: Collection[str]) -> dict[str, str]:
    """By USER@HOST. Any other account's role is `shared`."""
    return {account: "administrator" if account in administrators else "staff" for account in staff}


class Enricher:
    def __init__(self, names: Mapping[str, str], roles: Mapping[str, str]) -> None:
        """`names` gives the host at each address of the inventory, as it was before any decoy."""
        self._names, self._hosts, self._roles = names, set(names.values()), roles
        self._programs: dict[tuple[str, int], Fields] = {}
        self._ports: dict[tuple[str, str, int], int] = {}

    def enrich(self, record: Mapping[str, Any]) -> Fields:
        fields = dict(record)
        host, category = fields["host.name"], fields["event.category"]
        fields["tiltyard.decoy"] = host not in self._hosts
        fields[TEXT] = "\n".join([fields[name] for name in _SEARCHED if name in fields])
        if "user.name" in fields:
            fields["tiltyard.role"] = self._roles.get(f"{fields['user.name']}@{host}", "shared")
        if "source.ip" in fields:
            fields["tiltyard.from_inside"] = fields["source.ip"] in self._names
            flow = host, fields["source.ip"], fields.get("source.port", 0)
            if category == "network":
                remember(self._ports, flow, fields["destination.port"])
            elif flow in self._ports:
                fields.setdefault("destination.port", self._ports[flow])
        if category == "process":
            self._process(fields, host)
        elif category == "file":
            fields["file.name"] = fields["file.path"].rpartition("/")[2]
        elif category == "web" and (request := _REQUEST.search(fields["message"])):
            fields["http.request.method"], fields["url.original"] = request[1], request[2]
            fields["url.path"], fields["http.response.status_code"] = request[2].partition("?")[0], int(request[3])
        return fields

    def _process(self, fields: Fields, host: str) -> None:
        """The exec log has only the command line, so a bare name is taken to be in /usr/bin."""
        words = fields["process.command_line"].split() or [""]
        fields.update(zip(ARGUMENTS, words, strict=False))
        fields.setdefault("process.executable", words[0] if "/" in words[0] else f"/usr/bin/{words[0]}")
        # One connection can carry many sessions, which are still one visitor's.
        origin = fields.get("source.port", fields["process.session_leader.pid"])
        fields["tiltyard.session"] = f"{host} {fields.get('source.ip', 'local')} {origin}"
        fields.update(self._programs.get((host, fields["process.parent.pid"]), ()))
        as_parent = {
            "process.parent.name": fields["process.name"],
            "process.parent.executable": fields["process.executable"],
            "process.parent.command_line": fields["process.command_line"],
            "process.parent.user.name": fields["user.name"],
        }
        remember(self._programs, (host, fields["process.pid"]), as_parent)
        if fields["process.name"] == "sudo":
            fields["sudo.user"], fields["sudo.command"] = _sudo(words[1:])


def _sudo(words: list[str]) -> tuple[str, str]:
    """The user to become, and the command."""
    user = "root"
    while words and words[0].startswith("-"):
        if found := _SUDO_USER.fullmatch(words.pop(0)):
            user = found[1] or (words.pop(0) if words else user)
    return user, " ".join(words)
