"""Opens a bundle, checking every link of its chain on the way."""

import fcntl
import hashlib
import io
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from pydantic import ValidationError

from tiltyard.core.episode import BUNDLE_FORMAT, Manifest
from tiltyard.core.errors import BadInput, DamagedBundle
from tiltyard.core.events import ENGINE_FACTS, Ended, Event, Fact
from tiltyard.core.models import MODEL_FACTS
from tiltyard.store import chain

MAX_LINE = 16 << 20


@dataclass(frozen=True)
class Bundle:
    path: Path
    manifest: Manifest
    events: tuple[Event, ...]
    head: str
    ending: Ended


def _open(path: Path) -> io.BufferedReader:
    """A link or a device in a bundle from elsewhere could lead outside it, or never end."""
    if path.is_symlink() or not path.is_file():
        raise DamagedBundle(f"{path}: missing, or not a regular file")
    try:
        return path.open("rb")
    except OSError as error:
        raise BadInput(f"{path}: cannot read it: {error.strerror}.") from None


def read_manifest(folder: Path) -> tuple[Manifest, dict[str, Any]]:
    path = folder / chain.MANIFEST
    if not path.exists() and not (folder / chain.EVENTS).exists():
        inside = sorted(folder.glob(f"*/{chain.MANIFEST}"))
        hint = f"It holds bundles, such as {inside[-1].parent}." if inside else "Give the folder that `run` printed."
        raise BadInput(f"{folder}: not a bundle, since it has no {chain.MANIFEST}. {hint}")
    try:
        with _open(path) as source:
            raw = json.loads(source.read(MAX_LINE))
        if raw["format"] > BUNDLE_FORMAT:
            raise BadInput(f"{path}: bundle format {raw['format']} is newer than this Tiltyard. Upgrade Tiltyard.")
        return Manifest.model_validate(chain.pinned_part(raw)), raw
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise DamagedBundle(f"{path}: not a manifest: {_brief(error)}") from None


def read_bundle(folder: Path, facts: Iterable[type[Fact]]) -> Bundle:
    """`facts` are the game's own. A bundle that was never sealed opens as interrupted, up to its last whole line."""
    manifest, raw = read_manifest(folder)
    path, seal = folder / chain.EVENTS, raw.get("seal")
    kinds = {fact.type: fact for fact in (*ENGINE_FACTS, *MODEL_FACTS, *facts)}
    with _open(path) as log:
        playing = _locked(log)
        events, head = _follow(log, path, chain.genesis(raw), kinds, sealed=seal is not None)
    last = events[-1].fact if events else None
    if seal is None and isinstance(last, Ended) and raw.get("status") == "interrupted":
        # The referee was killed between its last event and the seal.
        return Bundle(folder.absolute(), manifest, tuple(events), head, last)
    if seal is None:
        reason = "the episode is still being played" if playing else "the referee was killed"
        ending = Ended(status="interrupted", reason=reason)
    elif seal != {"events": len(events), "head": head} or not isinstance(last, Ended):
        raise DamagedBundle(f"{path}: its {len(events)} events do not end as the seal says: the end was cut or changed")
    else:
        ending = last
    if raw.get("status") != ending.status:
        raise DamagedBundle(f"{folder / chain.MANIFEST}: its status was changed: the log says {ending.status}")
    return Bundle(folder.absolute(), manifest, tuple(events), head, ending)


def _follow(
    log: IO[bytes], path: Path, head: str, kinds: Mapping[str, type[Fact]], *, sealed: bool
) -> tuple[list[Event], str]:
    events = []
    for seq, line in enumerate(iter(lambda: log.readline(MAX_LINE), b"")):
        where, digest = f"{path}:{seq + 1}", chain.own_hash(line)
        if digest is None:
            if not line.endswith(b"\n") and len(line) < MAX_LINE and not sealed:
                break
            raise DamagedBundle(f"{where}: the event was changed: it does not match its hash")
        try:
            fields = json.loads(line)
            if fields["seq"] != seq:
                raise DamagedBundle(f"{where}: event {fields['seq']} is in place of {seq}: dropped or reordered")
            if fields["prev"] != head:
                raise DamagedBundle(f"{where}: {'the event before' if seq else chain.MANIFEST} was changed")
            events.append(Event(seq, float(fields["t"]), kinds[fields["type"]].model_validate(fields["data"])))
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise DamagedBundle(f"{where}: not an event of this game: {_brief(error)}") from None
        head = digest
    return events, head


def _locked(log: IO[bytes]) -> bool:
    try:
        fcntl.flock(log, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _brief(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    return f"{type(error).__name__}: {error}"[:200]


def check_blobs(bundle: Bundle) -> int:
    """Checks every blob that is there or is referred to, and returns how many."""
    folder = bundle.path / chain.BLOBS
    if folder.is_symlink():
        raise DamagedBundle(f"{folder}: a link, not a folder")
    wanted = {digest.removeprefix("sha256:") for event in bundle.events for digest in event.fact.blobs()}
    names = wanted | {path.name for path in folder.glob("[!.]*")}
    for name in sorted(names):
        with _open(folder / name) as blob:
            if hashlib.file_digest(blob, "sha256").hexdigest() != name:
                raise DamagedBundle(f"{folder / name}: the blob was changed: it does not match its name")
    return len(names)
