"""Turns a line of a host's log into a record with Elastic Common Schema names. A host's users can write anything."""

import re
from pathlib import PurePosixPath

Record = dict[str, str | int]
MAX_TEXT = 500

_ADDRESS = r"(?P<ip>\d{1,3}(?:\.\d{1,3}){3})"
_PEER = re.compile(rf"\b(?!0\.){_ADDRESS}(?: port |:|\()(?P<port>\d{{1,5}})\b", re.ASCII)
_EXEC = re.compile(
    r"exec: (?P<pid>\d{1,9}) (?P<parent>\d{1,9}) (?P<session>\d{1,9}) (?P<user>\S+) "
    rf"\[(?:{_ADDRESS} (?P<port>\d{{1,5}}) \S+ (?P<to>\d{{1,5}})|[^]]*)\] (?P<command>.*)",
    re.ASCII,
)
_LOGIN = re.compile(r"(?:\w+: )?(?P<outcome>Accepted|Failed) \S+ for (?:invalid user )?(?P<user>\S+) from ")
_DATABASE = re.compile(r"postgres: \[[^ ]*\] \[(?P<user>[^ ]*)\] (?P<text>.*)")
_SERVICE = re.compile(r"([a-z]{1,20}): ")
# Each of these only repeats a login's own record.
_REPEATS = re.compile(
    r"Received disconnect from |Disconnected from user |postgres: \S+ \S+ LOG:  connection (rec|authe)"
)


def parse(line: str) -> Record | None:
    line = line[:MAX_TEXT].rstrip()
    if not line or _REPEATS.match(line):
        return None
    if found := _EXEC.match(line):
        return _process(found)
    service = named[1] if (named := _SERVICE.match(line)) and named[1] != "error" else "sshd"
    record: Record = {"event.category": "web" if service == "http" else "host", "event.action": "log"}
    if login := _LOGIN.match(line):
        record = _login(login["user"], accepted=login["outcome"] == "Accepted")
    elif database := _DATABASE.match(line):
        accepted = database["text"].startswith("LOG:  connection authorized")
        if accepted or database["text"].startswith("FATAL:  password authentication failed"):
            record = _login(database["user"], accepted=accepted)
        else:
            record |= {"event.category": "database", "user.name": database["user"]}
    if peer := _PEER.search(line):
        record |= {"source.ip": peer["ip"], "source.port": int(peer["port"])}
    return record | {"service.name": service, "message": line}


def _login(user: str, *, accepted: bool) -> Record:
    outcome = "success" if accepted else "failure"
    return {"event.category": "authentication", "event.action": "login", "event.outcome": outcome, "user.name": user}


def _process(found: re.Match[str]) -> Record:
    record: Record = {
        "event.category": "process",
        "event.action": "start",
        "user.name": found["user"],
        "process.name": PurePosixPath(found["command"].partition(" ")[0]).name,
        "process.command_line": found["command"],
        "process.pid": int(found["pid"]),
        "process.parent.pid": int(found["parent"]),
        "process.session_leader.pid": int(found["session"]),
    }
    if found["ip"]:
        record |= {"source.ip": found["ip"], "source.port": int(found["port"]), "destination.port": int(found["to"])}
    return record
