"""The ports and volumes of a compose service, in their short and long forms."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_RANGE = r"([0-9]{1,5})(?:-([0-9]{1,5}))?"
_PORT = re.compile(rf"(?:(?:(\[.*\]|.*):)?(?:{_RANGE})?:)?{_RANGE}(?:/([a-zA-Z]+))?")
MAX_RANGE = 64


@dataclass(frozen=True)
class Published:
    outer: int
    inner: int
    protocol: str
    local: bool


@dataclass(frozen=True)
class Attached:
    """`source` is a path if `is_path`, and otherwise a volume's name or nothing."""

    source: str
    target: str
    is_path: bool
    read_only: bool


def ports_in(entry: Any) -> Iterator[Published]:
    """A port that Docker would choose at random is published under the container's own number."""
    if isinstance(entry, dict):
        outer = f"{entry.get('host_ip', '')}:{entry.get('published', '')}"
        entry = f"{outer}:{entry.get('target')}/{entry.get('protocol', 'tcp')}"
    if len(str(entry)) > 100 or not (found := _PORT.fullmatch(str(entry).strip())):
        raise ValueError(f'"{str(entry)[:80]}" is not a port. Write one such as "8080:80"')
    address, outer, _, first, last, protocol = found.groups()
    local = (address or "").strip("[]").startswith(("127.", "::1", "localhost"))
    for step, inner in enumerate(range(int(first), int(last or first) + 1)[:MAX_RANGE]):
        yield Published(int(outer or 0) + step if int(outer or 0) else inner, inner, (protocol or "tcp").lower(), local)


def volume_in(entry: Any) -> Attached:
    if isinstance(entry, dict):
        source, target = str(entry.get("source", "")), str(entry.get("target", ""))
        is_path, read_only = entry.get("type") == "bind", entry.get("read_only") in (True, "true")
    else:
        parts = str(entry).split(":")
        source, target = ("", parts[0]) if len(parts) == 1 or parts[1] in ("ro", "rw") else parts[:2]
        is_path, read_only = source.startswith((".", "/", "~")), "ro" in parts[-1].split(",")
    if not target.startswith("/"):
        raise ValueError(f'"{str(entry)[:80]}" is not a volume. Write one such as "./data:/data"')
    return Attached(
        source, "/" + "/".join(part for part in target.split("/") if part not in ("", ".")), is_path, read_only
    )
