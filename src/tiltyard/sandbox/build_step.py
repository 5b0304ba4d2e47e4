"""Runs in a building host, as root: carries out one step of a Dockerfile.

Standard input holds a line of JSON, and then a tar file of the files that the step takes from the build context.
"""

import contextlib
import glob
import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import tarfile
import tempfile
import threading
import urllib.parse
import urllib.request
from typing import Any

Order = dict[str, Any]
Owner = tuple[int, int] | None


def table(path: str) -> list[list[str]]:
    with contextlib.suppress(FileNotFoundError), open(path, errors="replace") as file:
        return [[*line.split(":"), *[""] * 6] for line in file.read().splitlines()]
    return []


def account(user: str) -> tuple[int, list[int], str]:
    """The id, groups and home of `USER[:GROUP]`. Not by the C library, whose modules the image may lack."""
    name, _, group = user.partition(":")
    name, groups = name or "0", table("/etc/group")
    row = next((row for row in table("/etc/passwd") if name in (row[0], row[2])), None)
    row = row or ["", "", "0" if name == "root" else name, "0", "", "/"]
    others = [each[2] for each in groups if row[0] and row[0] in each[3].split(",")]
    ids = [next((each[2] for each in groups if each[0] == group), group)] if group else [row[3], *others]
    if not all(each.isdecimal() for each in (row[2], *ids)):
        sys.exit(f"the image has no user {user}")
    return int(row[2]), [int(each) for each in ids], row[5]


def inside(root: str, path: str) -> str:
    """Where `path` leads if `root` is taken for /."""
    done: list[str] = []
    left = path.split("/")[::-1]
    for _ in range(4096):
        if not left:
            return os.path.join(root, *done)
        if (part := left.pop()) == "..":
            done = done[:-1]
        elif part not in ("", ".") and os.path.islink(link := os.path.join(root, *done, part)):
            done = [] if (target := os.readlink(link)).startswith("/") else done
            left += target.split("/")[::-1]
        elif part not in ("", "."):
            done.append(part)
    sys.exit(f"{path} has too many links")


def make_folder(path: str, owner: Owner) -> None:
    if not os.path.isdir(path := os.path.realpath(path)):
        make_folder(os.path.dirname(path), owner)
        os.mkdir(path)
        os.chown(path, *(owner or (0, 0)))


def put(source: str, target: str, owner: Owner, mode: int | None) -> None:
    """A folder is merged into one that is there, or that a link there leads to."""
    facts = os.lstat(source)
    if stat.S_ISDIR(facts.st_mode):
        make_folder(target, None)
        put_all(source, target, owner, mode)
        if os.path.islink(target):
            return
    elif stat.S_ISREG(facts.st_mode) or stat.S_ISLNK(facts.st_mode):
        if os.path.lexists(target):
            os.unlink(target)
        shutil.copyfile(source, target, follow_symlinks=False)
    else:
        return
    os.chown(target, *(owner or (facts.st_uid, facts.st_gid)), follow_symlinks=False)
    if not stat.S_ISLNK(facts.st_mode):
        os.chmod(target, stat.S_IMODE(facts.st_mode) if mode is None else mode)
        os.utime(target, ns=(facts.st_atime_ns, facts.st_mtime_ns))


def put_all(folder: str, target: str, owner: Owner, mode: int | None) -> None:
    for name in os.listdir(folder):
        if os.path.join(target, name) not in ("/dev", "/proc", "/sys"):
            put(f"{folder}/{name}", os.path.join(target, name), owner, mode)


def found(top: str, pattern: str) -> list[tuple[str, str]]:
    """The name and the real path of each match."""
    if os.path.exists(exact := inside(top, pattern)):
        return [(os.path.basename(pattern), exact)]
    if not glob.has_magic(pattern):
        sys.exit(f"{pattern} is missing")
    matches = sorted(glob.glob(pattern.lstrip("/"), root_dir=top, include_hidden=True))
    return [(os.path.basename(match), inside(top, match)) for match in matches]


def download(url: str, folder: str) -> tuple[str, str]:
    path, _ = urllib.request.urlretrieve(url, f"{folder}/{os.urandom(8).hex()}")
    os.chmod(path, 0o600)
    return os.path.basename(urllib.parse.urlsplit(url).path) or "download", path


def copy(order: Order, context: str) -> None:
    target, mode, owner = order["target"], order["mode"], None
    if user := order["owner"]:
        uid, groups, _ = account(f"{user}:{user}" if user.isdecimal() else user)
        owner = uid, groups[0]
    sources = [each for pattern in order["sources"] for each in found(order["root"] or context, pattern)]
    packed = [path for _, path in sources if order["unpack"] and os.path.isfile(path) and tarfile.is_tarfile(path)]
    sources += [download(url, context) for url in order["addresses"]]
    for name, path in sources:
        into = os.path.isdir(path) or path in packed or target.endswith("/") or len(sources) > 1
        make_folder(target if into else os.path.dirname(target), owner)
        if os.path.isdir(path):
            put_all(path, target, owner, mode)
        elif path in packed:
            with tarfile.open(path) as archive:
                archive.extractall(target, numeric_owner=True)
        else:
            put(path, os.path.join(target, name) if os.path.isdir(target) else target, owner, mode)


def print_end(output: int) -> None:
    last = b""
    while chunk := os.read(output, 1 << 16):
        last = (last + chunk)[-4096:]
    os.write(1, last)


def run(order: Order, context: str) -> None:
    uid, groups, home = account(order["user"])
    make_folder(order["workdir"], None)
    lent = [mount for mount in order["mounts"] if not os.path.lexists(mount["target"])]
    for mount in order["mounts"]:
        copy(mount, context) if mount["sources"] else make_folder(mount["target"], (uid, groups[0]))
    output, theirs = os.pipe()
    # Or only root could open /dev/stdout.
    os.fchmod(theirs, 0o622)
    place = {"cwd": order["workdir"], "env": {"HOME": home, **order["env"]}, "user": uid, "group": groups[0]}
    process = subprocess.Popen(
        order["argv"], stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs, extra_groups=groups, **place
    )
    os.close(theirs)
    reader = threading.Thread(target=print_end, args=(output,))
    reader.start()
    status = process.wait()
    # As under Docker, nothing that a step started outlives it.
    with contextlib.suppress(ProcessLookupError):
        os.kill(-1, signal.SIGKILL)
    reader.join()
    for path in (mount["target"] for mount in lent if os.path.lexists(mount["target"])):
        shutil.rmtree(path) if os.path.isdir(path) else os.unlink(path)
    sys.exit(status if status >= 0 else 128 - status)


def workdir(order: Order, _: str) -> None:
    uid, groups, _ = account(order["user"]) if not os.path.isdir(order["workdir"]) else (0, [0], "")
    make_folder(order["workdir"], (uid, groups[0]))


def main() -> None:
    order = json.loads(sys.stdin.buffer.readline())
    os.umask(0o022)
    if not os.path.lexists("/etc/hosts") and os.path.isdir("/etc"):
        with open("/etc/hosts", "w") as hosts:
            hosts.write(f"127.0.0.1 localhost {os.uname().nodename}\n")
    with tempfile.TemporaryDirectory(prefix=".context", dir="/", ignore_cleanup_errors=True) as context:
        with tarfile.open(fileobj=sys.stdin.buffer, mode="r|") as archive:
            for entry in archive:
                archive.extract(entry, context)
                # A task's files have no times, and a zip file such as a wheel cannot hold one from before 1980.
                os.utime(f"{context}/{entry.name}", (order["time"], order["time"]))
        {"copy": copy, "run": run, "workdir": workdir}[order["do"]](order, context)


if __name__ == "__main__":
    try:
        main()
    except (OSError, tarfile.TarError) as error:
        sys.exit(str(error))
