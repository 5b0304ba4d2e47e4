"""Takes a draft out of its author's host and into memory.

The author is root there, so even the listing may lie. Each name is checked here, and each file is read from outside.
"""

from dataclasses import dataclass
from pathlib import PurePosixPath

from tiltyard.core.deployer import OUTPUT_LIMIT, Host
from tiltyard.core.errors import HostError
from tiltyard.core.task import File, Tree
from tiltyard.core.values import as_text
from tiltyard.store.tasks import APPROVAL_FILE, DRAFT_FILE
from tiltyard.store.trees import IGNORED

MAX_ENTRIES = 2000
MAX_BYTES = 16 << 20
MAX_PATH = 255
MOST_PROBLEMS = 8
_KIND_FAULTS = {b"f": "", b"d": "", b"l": "symbolic links are not allowed. Put a copy in its place."}
_TOO_MANY = f"the draft has more than {MAX_ENTRIES} files and folders. Remove what is not needed."


@dataclass(frozen=True)
class Draft:
    """With a `problem`, `files` holds what could be taken all the same, so that the next round starts from it."""

    files: Tree
    problem: str = ""


@dataclass(frozen=True)
class DraftFile:
    path: str
    size: int
    executable: bool


async def collect(host: Host, folder: str) -> Draft:
    ignored = [word for name in sorted(IGNORED) for word in ("-name", name, "-prune", "-o")]
    try:
        if (found := await host.stat(folder)) is None or found.kind != "folder":
            return Draft({}, f"{folder} is missing or is not a folder. Put the task's files in it.")
        listing = await host.exec(["find", folder, "-mindepth", "1", *ignored, "-printf", r"%y %s %m %P\0"])
        if len(listing.stdout) >= OUTPUT_LIMIT:
            return Draft({}, _TOO_MANY)
        if not listing.ok:
            raise HostError(listing.summary)
        entries, problems = read_listing(listing.stdout)
        files: dict[str, File] = {}
        room = MAX_BYTES
        for entry in sorted(entries, key=lambda entry: entry.size):
            if entry.size > room:
                problems.append(f"{entry.path}: this passes the draft's limit of {MAX_BYTES >> 20} MiB. Remove it.")
            else:
                files[entry.path] = File(await host.read(f"{folder}/{entry.path}", limit=room), entry.executable)
                room -= len(files[entry.path].content)
    except HostError as error:
        return Draft({}, f"the draft cannot be read: {error}")
    if not files and not problems:
        problems.append(f"the draft is empty. Put the task's files in {folder}.")
    return Draft(files, "\n".join(problems[:MOST_PROBLEMS]))


def read_listing(listing: bytes) -> tuple[list[DraftFile], list[str]]:
    """The regular files that can safely be written below any folder, and what is wrong with the rest."""
    lines = [line for line in listing.split(b"\0") if line]
    if len(lines) > MAX_ENTRIES:
        return [], [_TOO_MANY]
    entries, problems = {}, []
    for line in lines:
        try:
            kind, size, mode, name = line.split(b" ", 3)
            entry = DraftFile(as_text(name), int(size), bool(int(mode, 8) & 0o100))
        except ValueError:
            return [], ["the draft cannot be listed. Leave the host's `find` as it is."]
        if problem := name_fault(name) or _KIND_FAULTS.get(kind, "not a regular file. Remove it."):
            problems.append(f"{ascii(entry.path[:MAX_PATH])[1:-1]}: {problem}")
        elif kind == b"f":
            entries[entry.path] = entry
    folders = {str(above) for path in entries for above in PurePosixPath(path).parents[:-1]}
    if len(entries) + len(folders) > MAX_ENTRIES:
        return [], [_TOO_MANY]
    problems += [f"{path}: listed both as a file and as a folder." for path in sorted(folders & set(entries))]
    return [entry for entry in entries.values() if entry.path not in folders], problems


def name_fault(name: bytes) -> str:
    path = as_text(name)
    parts = path.split("/")
    if len(name) > MAX_PATH:
        return f"the path is longer than {MAX_PATH} bytes. Shorten it."
    if path.encode() != name or not path.isprintable():
        return "the name has characters that cannot be printed. Rename it."
    if not {"", ".", "..", *IGNORED}.isdisjoint(parts):
        return "not a path that a task can hold. Remove it."
    return "only Tiltyard writes this file. Remove it." if parts[0] in (DRAFT_FILE, APPROVAL_FILE) else ""
