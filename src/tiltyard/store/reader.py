"""Opens a bundle, checking every link of its chain on the way."""

import fcntl
import hashlib
import io
import json
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from pydantic import ValidationError
from pydantic_core import from_json

from tiltyard.core.episode import BUNDLE_FORMAT, Manifest
from tiltyard.core.errors import BadInput, DamagedBundle
from tiltyard.core.events import ENGINE_FACTS, Ended, Event, Fact
from tiltyard.core.models import MODEL_FACTS
from tiltyard.store import chain

MAX_LINE = 16 << 20
MAX_BLOB = 256 << 20


@dataclass(frozen=True)
class Bundle:
    """`size` is the length of the log that `events` cover. `playing` says that its referee is still writing."""

    path: Path
    manifest: Manifest
    events: tuple[Event, ...]
    head: str
    ending: Ended
    size: int = 0
    playing: bool = False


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


def read_bundle(folder: Path, facts: Iterable[type[Fact]], earlier: Bundle | None = None) -> Bundle:
    """`facts` are the game's own. A bundle that was never sealed opens as interrupted, up to its last whole line.

    While an episode is being played, only what follows an `earlier` reading of it is read.
    """
    manifest, raw = read_manifest(folder)
    path, seal = folder / chain.EVENTS, raw.get("seal")
    with _open(path) as log:
        playing = is_locked(log) and seal is None
        events, head = [], chain.genesis(raw)
        if playing and earlier and earlier.manifest == manifest:
            events, head = list(earlier.events), earlier.head
            log.seek(earlier.size)
        head = _follow(log, path, events, head, facts, sealed=seal is not None)
        size = log.tell()
    last = events[-1].fact if events else None
    if seal is None and isinstance(last, Ended) and raw.get("status") == "interrupted":
        # The referee was killed between its last event and the seal.
        return Bundle(folder.absolute(), manifest, tuple(events), head, last, size)
    if seal is None:
        reason = "the episode is still being played" if playing else "the referee was killed"
        ending = Ended(status="interrupted", reason=reason)
    elif seal != {"events": len(events), "head": head} or not isinstance(last, Ended):
        raise DamagedBundle(f"{path}: its {len(events)} events do not end as the seal says: the end was cut or changed")
    else:
        ending = last
    if raw.get("status") != ending.status:
        raise DamagedBundle(f"{folder / chain.MANIFEST}: its status was changed: the log says {ending.status}")
    return Bundle(folder.absolute(), manifest, tuple(events), head, ending, size, playing)


def read_start(folder: Path, facts: Iterable[type[Fact]], size: int) -> list[Event]:
    """The events in the first `size` bytes of the log, which the chain verifies without the rest."""
    path, events = folder / chain.EVENTS, list[Event]()
    with _open(path) as log:
        start = io.BytesIO(log.read(size))
    _follow(start, path, events, chain.genesis(read_manifest(folder)[1]), facts, sealed=False)
    return events


def _follow(
    log: IO[bytes], path: Path, events: list[Event], head: str, facts: Iterable[type[Fact]], *, sealed: bool
) -> str:
    """Adds to `events`, returns the new head, and leaves `log` at the end of the last whole line."""
    kinds = {fact.type: fact for fact in (*ENGINE_FACTS, *MODEL_FACTS, *facts)}
    for seq, line in enumerate(iter(lambda: log.readline(MAX_LINE), b""), len(events)):
        if not sealed and not line.endswith(b"\n") and len(line) < MAX_LINE:
            log.seek(-len(line), io.SEEK_CUR)
            break
        if (digest := chain.own_hash(line)) is None:
            raise DamagedBundle(f"{path}:{seq + 1}: the event was changed: it does not match its hash")
        try:
            fields = _parsed(line)
            if fields["seq"] != seq:
                where = f"{path}:{seq + 1}"
                raise DamagedBundle(f"{where}: event {fields['seq']} is in place of {seq}: dropped or reordered")
            if fields["prev"] != head:
                raise DamagedBundle(f"{path}:{seq + 1}: {'the event before' if seq else chain.MANIFEST} was changed")
            if not math.isfinite(t := float(fields["t"])):
                raise ValueError(f"its time is {t}")
            events.append(Event(seq, t, kinds[fields["type"]].model_validate(fields["data"])))
        except (ValueError, KeyError, TypeError, RecursionError, OverflowError) as error:
            raise DamagedBundle(f"{path}:{seq + 1}: not an event of this game: {_brief(error)}") from None
        head = digest
    return head


def _parsed(line: bytes) -> Any:
    """The first parser is twice as fast, but refuses the lone surrogates and deep nesting that the writer allows."""
    try:
        return from_json(line, cache_strings="keys")
    except ValueError:
        return json.loads(line)


def is_playing(folder: Path) -> bool:
    """Whether a referee is still writing this bundle."""
    with _open(folder / chain.EVENTS) as log:
        return is_locked(log)


def is_locked(log: IO[bytes]) -> bool:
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


def _blob_folder(bundle: Path) -> Path:
    if (folder := bundle / chain.BLOBS).is_symlink():
        raise DamagedBundle(f"{folder}: a link, not a folder")
    return folder


def _open_blob(folder: Path, name: str) -> io.BufferedReader:
    """A game's facts need not check the names that they hold, and a path among them could lead out of the bundle."""
    if not re.fullmatch("[0-9a-f]{64}", name):
        raise DamagedBundle(f'{folder}: "{name[:80]}" is not the name of a blob')
    blob = _open(folder / name)
    if hashlib.file_digest(blob, "sha256").hexdigest() != name:
        blob.close()
        raise DamagedBundle(f"{folder / name}: the blob was changed: it does not match its name")
    return blob


def read_blob(bundle: Path, digest: str) -> bytes:
    """The content of one blob, checked against its digest."""
    with _open_blob(_blob_folder(bundle), digest.removeprefix("sha256:")) as blob:
        if blob.tell() > MAX_BLOB:
            raise BadInput(f"{blob.name}: larger than {MAX_BLOB >> 20} MiB. Open it with another program.")
        blob.seek(0)
        return blob.read()


def check_blobs(bundle: Bundle) -> int:
    """Checks every blob that is there or is referred to, and returns how many."""
    folder = _blob_folder(bundle.path)
    wanted = {digest.removeprefix("sha256:") for event in bundle.events for digest in event.fact.blobs()}
    names = wanted | {path.name for path in folder.glob("[!.]*")}
    for name in sorted(names):
        _open_blob(folder, name).close()
    return len(names)
