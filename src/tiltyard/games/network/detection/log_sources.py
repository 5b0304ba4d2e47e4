"""Sigma's Linux log sources, as views of our telemetry. A field that no sensor reports is left out, never invented."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tiltyard.games.network.detection.enrichment import ARGUMENTS, FIELDS

_HOST = dict.fromkeys(("Computer", "ComputerName", "Hostname", "hostname", "host"), "host.name")
_PEER = {"SourceIp": "source.ip", "SourcePort": "source.port", "src_ip": "source.ip", "src_port": "source.port"}
_USER = {"User": "user.name", "user": "user.name"}
_LOG = _PEER | _USER | {"Message": "message"}
_PROCESS = {
    **_USER,
    "Image": "process.executable",
    "CommandLine": "process.command_line",
    "ProcessId": "process.pid",
    "ParentProcessId": "process.parent.pid",
    "ParentImage": "process.parent.executable",
    "ParentCommandLine": "process.parent.command_line",
    "ParentUser": "process.parent.user.name",
}
_CONNECTION = {
    **_PEER,
    **dict.fromkeys(("DestinationIp", "dst_ip"), "destination.ip"),
    **dict.fromkeys(("DestinationPort", "dst_port"), "destination.port"),
    "Initiated": "tiltyard.from_inside",
}
_FILE = {"TargetFilename": "file.path", "FileName": "file.path"}
_WEB = {
    "c-ip": "source.ip",
    "cs-method": "http.request.method",
    "cs-uri-stem": "url.path",
    "sc-status": "http.response.status_code",
    # Published rules look for paths in cs-uri-query too.
    **dict.fromkeys(("cs-uri", "c-uri", "cs-uri-query"), "url.original"),
}
_SYSCALL = {"comm": "process.name", "exe": "process.executable", "pid": "process.pid", "ppid": "process.parent.pid"}


@dataclass(frozen=True, eq=False)
class SourceView:
    """The records of one `event.category` whose fields equal `where`, under Sigma's names.

    `constants` are fields with one value. The records' own names always work too.
    """

    category: str
    names: Mapping[str, str]
    where: Mapping[str, str] = field(default_factory=dict)
    constants: Mapping[str, str] = field(default_factory=dict)

    def key(self, name: str) -> str | None:
        """The record's own name for a rule's field, or None if such records never have it."""
        key = self.names.get(name) or _HOST.get(name, name)
        return key if key in FIELDS[self.category] else None

    def has(self, name: str) -> bool:
        return name in self.constants or self.key(name) is not None

    def value(self, record: Mapping[str, Any], name: str) -> Any:
        return self.constants.get(name) or record.get(self.key(name) or "")


def _file(action: str) -> tuple[SourceView, ...]:
    return (SourceView("file", _FILE, {"event.action": action}),)


def _logs(service: str, *categories: str) -> tuple[SourceView, ...]:
    return tuple(SourceView(category, _LOG, {"service.name": service}) for category in categories)


_PROCESSES, _LOGINS = SourceView("process", _PROCESS), SourceView("authentication", _LOG)
_SUDO = SourceView("process", _USER | {"USER": "sudo.user", "COMMAND": "sudo.command"}, {"process.name": "sudo"})
_SYSLOG = (_PROCESSES, _LOGINS, SourceView("host", _LOG), SourceView("database", _LOG), SourceView("web", _LOG | _WEB))
_POSTGRES = _logs("postgres", "authentication", "database")
_PATH = {"name": "file.path"}
CATEGORIES: dict[str, tuple[SourceView, ...]] = {
    "process_creation": (_PROCESSES,),
    "file_event": _file("written"),
    "file_change": _file("written"),
    "file_access": _file("read"),
    "file_delete": _file("removed"),
    "network_connection": (SourceView("network", _CONNECTION),),
    "firewall": (
        SourceView("network", _CONNECTION, {"event.outcome": "success"}, {"action": "accept", "blocked": "false"}),
        SourceView("network", _CONNECTION, {"event.outcome": "failure"}, {"action": "denied", "blocked": "true"}),
    ),
    "authentication": (_LOGINS,),
    "webserver": (SourceView("web", _WEB),),
    "database": _POSTGRES,
}
SERVICES: dict[str, tuple[SourceView, ...]] = {
    "auditd": (
        SourceView("process", {f"a{n}": key for n, key in enumerate(ARGUMENTS)}, constants={"type": "EXECVE"}),
        SourceView("process", _SYSCALL, constants={"type": "SYSCALL", "SYSCALL": "execve", "syscall": "execve"}),
        SourceView("process", {"name": "process.executable"}, constants={"type": "PATH", "nametype": "NORMAL"}),
        SourceView("file", _PATH, {"event.action": "read"}, {"type": "PATH", "nametype": "NORMAL"}),
        SourceView("file", _PATH, {"event.action": "written"}, {"type": "PATH"}),
        SourceView("file", _PATH, {"event.action": "removed"}, {"type": "PATH", "nametype": "DELETE"}),
    ),
    "auth": (_LOGINS, *_logs("sshd", "host"), _SUDO),
    "sshd": _logs("sshd", "authentication", "host"),
    "sudo": (_SUDO,),
    "syslog": _SYSLOG,
    "postgresql": _POSTGRES,
}
EVERYTHING = (*_SYSLOG, SourceView("network", _CONNECTION), SourceView("file", _FILE))


def views_of(product: str | None, category: str | None, service: str | None) -> tuple[SourceView, ...] | str:
    """The views that a rule's `logsource` selects, or why there are none."""
    product, category, service = (each and str(each).lower() for each in (product, category, service))
    if product in ("postgres", "postgresql"):
        return _POSTGRES
    if product not in (None, "linux"):
        return f'it is for the product "{product}", and the hosts run Linux'
    if category:
        return CATEGORIES.get(category) or f'no sensor reports the category "{category}"'
    if service:
        return SERVICES.get(service) or f'no host logs the service "{service}"'
    return EVERYTHING
