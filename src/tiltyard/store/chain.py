"""The bundle's hash chain: how a line of the log is written and checked.

A line ends with `,"hash":"sha256:..."}`, the digest of every byte before that comma. Each line's `prev` is the hash
of the line before, and the first line's is the digest of the manifest without its `status` and `seal`.
"""

import json
from collections.abc import Mapping
from typing import Any

from tiltyard.core.events import Event
from tiltyard.core.values import sha256

MANIFEST, EVENTS, BLOBS = "manifest.json", "events.jsonl", "blobs"
_MARK = b',"hash":"'


def pinned_part(manifest: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in manifest.items() if key not in ("status", "seal")}


def genesis(manifest: Mapping[str, Any]) -> str:
    return sha256(json.dumps(pinned_part(manifest), sort_keys=True, separators=(",", ":")).encode())


def encode(event: Event, previous: str) -> tuple[bytes, str]:
    """The line and its hash. It is ASCII, so an agent's text cannot act on a terminal that shows the file."""
    fact = event.fact
    fields = {"seq": event.seq, "t": event.t, "type": fact.type, "source": fact.source}
    body = json.dumps(fields | {"data": fact.model_dump(mode="json"), "prev": previous}, separators=(",", ":"))
    digest = sha256(opened := body[:-1].encode())
    return opened + _MARK + digest.encode() + b'"}\n', digest


def own_hash(line: bytes) -> str | None:
    """The hash that a line carries, if it is true of the line."""
    opened, _, rest = line.rpartition(_MARK)
    digest = sha256(opened)
    return digest if rest.rstrip(b"\r\n") == digest.encode() + b'"}' else None
