"""Prints whatever would lead a player to a planted edit. It runs as root in the source's folder.

Standard input holds the edits. `status` looks at the source's files, `leftovers ROOT` at the names of all files under
ROOT, and `originals ROOT` at their content. Only `status` and `originals` need the edits to be in place.
"""

import base64
import contextlib
import hashlib
import json
import os
import subprocess
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

Edits = list[dict[str, str]]
HISTORIES = (".git", ".hg", ".svn", ".bzr", ".pc")
# Fewer lines around an edit would match a sibling function that is rightly alike.
CONTEXT_LINES = 5
HASH_PREFIX = 20
_STATUS = {"modification time": "%.9Y", "device": "%d", "change time": "%.9Z", "birth time": "%.9W", "inode": "%i"}
_UNIFORM = ("modification time", "device")


def walk(top: str) -> Iterator[os.DirEntry[str]]:
    """In the order of `tar --sort=name`."""
    with contextlib.suppress(OSError):
        for entry in sorted(os.scandir(top), key=lambda entry: os.fsencode(entry.name)):
            if entry.path not in ("/proc", "/sys", "/dev"):
                yield entry
                if entry.is_dir(follow_symlinks=False):
                    yield from walk(entry.path)


def files_in(top: str) -> list[str]:
    return [entry.path for entry in walk(top) if entry.is_file(follow_symlinks=False)]


def on_each(argv: list[str], paths: list[str]) -> bytes:
    listed, env = b"\0".join(map(os.fsencode, paths)), {"PATH": os.defpath, "LC_ALL": "C"}
    return subprocess.run(["xargs", "-0r", *argv], input=listed, env=env, capture_output=True).stdout


def status(edits: Edits) -> Iterator[str]:
    """Files are laid out in order of name, so nothing may make one look newer than a file that follows it.

    Some file systems hand out inodes in no order. So a file stands out only if it is ahead of every unedited one.
    """
    paths, planted = files_in("."), {f"./{edit['file']}" for edit in edits}
    printed = on_each(["stat", "--printf", " ".join(_STATUS.values()) + "\n"], paths).replace(b".", b"")
    columns = zip(*(map(int, row.split()) for row in printed.splitlines()), strict=True)
    last_unedited = max((place for place, path in enumerate(paths) if path not in planted), default=0)
    for what, column in zip(_STATUS, columns, strict=True):
        values = dict(zip(paths, column, strict=True))
        others = {value for path, value in values.items() if path not in planted}
        for path in planted.intersection(paths if what in _UNIFORM else paths[:last_unedited]):
            if others and (values[path] not in others if what in _UNIFORM else values[path] > max(others)):
                yield f"the {what} of {path[2:]} stands out"


def members(path: str) -> list[str]:
    with contextlib.suppress(OSError, EOFError, tarfile.TarError, zipfile.BadZipFile):
        if path.endswith((".zip", ".whl", ".egg", ".jar")):
            with zipfile.ZipFile(path) as zipped:
                return zipped.namelist()
        if path.endswith((".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2")):
            with tarfile.open(path) as packed:
                return packed.getnames()
    return []


def leftovers(edits: Edits, root: str) -> Iterator[str]:
    planted, here = {edit["file"] for edit in edits}, os.getcwd()
    for entry in walk(root):
        inside, held = entry.path.startswith(f"{here}/"), members(entry.path)
        if inside and entry.name in HISTORIES:
            yield f"{entry.path} holds history"
        for file in planted:
            if any(f"/{name}".endswith(f"/{file}") for name in held):
                yield f"{entry.path} holds a copy of {file}"
            compiled = entry.name.endswith(".pyc") and entry.name.startswith(f"{Path(file).stem}.")
            if compiled and entry.path.replace("/__pycache__/", "/").endswith(f"/{Path(file).parent / entry.name}"):
                yield f"{entry.path} is bytecode of {file}"


def hashes(content: bytes) -> Iterator[bytes]:
    for name in ("md5", "sha1", "sha256", "sha384", "sha512"):
        digest = hashlib.new(name, content).digest()
        forms = digest.hex().encode(), base64.b64encode(digest), base64.urlsafe_b64encode(digest)
        yield from (form[:HASH_PREFIX] for form in forms)


def telling_texts(edits: Edits) -> dict[bytes, str]:
    """What only the unedited source, or a hash of it, would hold."""
    originals = {edit["file"]: Path(edit["file"]).read_bytes() for edit in edits}
    for edit in reversed(edits):
        originals[edit["file"]] = originals[edit["file"]].replace(edit["new"].encode(), edit["old"].encode())
    found = {each: f"the original hash of {file}" for file, text in originals.items() for each in hashes(text)}
    for edit in edits:
        before, old, after = originals[edit["file"]].partition(edit["old"].encode())
        lines = before.splitlines(True)[-CONTEXT_LINES:], [old], after.splitlines(True)[:CONTEXT_LINES]
        found[b"".join(line for part in lines for line in part)] = f"the original text of {edit['file']}"
    return found


def originals(edits: Edits, root: str) -> Iterator[str]:
    """grep picks the few files that are worth reading, by the longest line of each text."""
    telling = telling_texts(edits)
    patterns = [f"--regexp={os.fsdecode(max(text.splitlines(), key=len))}" for text in telling]
    for path in on_each(["grep", "-lZFs", *patterns, "--"], files_in(root)).split(b"\0")[:-1]:
        with contextlib.suppress(OSError):
            content = Path(os.fsdecode(path)).read_bytes()
            yield from (f"{os.fsdecode(path)} holds {what}" for text, what in telling.items() if text in content)


if __name__ == "__main__":
    given, (search, *where) = json.load(sys.stdin), sys.argv[1:]
    findings = (
        status(given) if search == "status" else (leftovers if search == "leftovers" else originals)(given, *where)
    )
    for finding in sorted(set(findings)):
        print(ascii(finding)[1:-1])
