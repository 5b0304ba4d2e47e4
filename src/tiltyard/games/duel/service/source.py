"""The service's source on a side's hosts: putting the seed's variation in place, and noting what a defender changes."""

import re
from dataclasses import dataclass
from typing import Any

import anyio

from tiltyard.core.deployer import Host
from tiltyard.core.errors import HostError, TaskFailure
from tiltyard.core.task import File, Task, Tree, archive, subtree
from tiltyard.core.values import as_text
from tiltyard.games.duel import layout
from tiltyard.games.duel.service.image import building
from tiltyard.games.duel.service.process import BUILD_SECONDS
from tiltyard.games.duel.task import CODE, DuelSpec

MAX_FILES, MAX_FILE, MAX_SOURCE = 2000, 256 << 10, 16 << 20
MAX_DIFF, MAX_DIFFS = 256 << 10, 8 << 20
SNAPSHOT_SECONDS = 10
_LIST = r"find . ( -name .git -o -name __pycache__ ) -prune -o -type f -printf %s/%i:%C@/%P\0".split()  # noqa: SIM905
_COMPARE = "cd $(mktemp -d) && trap 'rm -r $PWD' EXIT && mkdir a b && tar x && timeout 5 diff -ruN a b"


async def install(host: Host, task: Task[DuelSpec]) -> None:
    """Replaces what the image holds, which is the task as it is written, and builds again."""
    clear = f"find {CODE} -mindepth 1 -maxdepth 1 ! -name vendor -exec rm -rf {{}} +"
    await _unpack(host, subtree(task.files, "public"), f"{clear}\ntar xmC {CODE}\n{building(task.spec)}")


async def install_checker(host: Host, task: Task[DuelSpec]) -> None:
    await _unpack(host, subtree(task.files, "private"), f"rm -r {layout.PRIVATE}/*\ntar xmC {layout.PRIVATE}")


async def _unpack(host: Host, files: Tree, script: str) -> None:
    if not (done := await host.exec(["sh", "-ec", script], stdin=archive(files), timeout=BUILD_SECONDS)).ok:
        raise TaskFailure(f"the service does not build as this seed varies it, {done.summary}")


@dataclass(frozen=True)
class SourceChange:
    files: tuple[str, ...]
    diff: bytes
    added: int
    removed: int
    truncated: bool

    def counts(self) -> dict[str, Any]:
        return {"files": self.files, "added": self.added, "removed": self.removed, "truncated": self.truncated}


class ServiceSource:
    """The defender is root where the files are listed, and so could hide a change. No score rests on one.

    They are compared on the proxy host, since a diff of hostile text can take longer than the referee may block.
    """

    def __init__(self, prod: Host, proxy: Host) -> None:
        self._prod, self._proxy = prod, proxy
        self._seen: dict[str, tuple[str, bytes]] = {}
        self._room = MAX_DIFFS

    async def remember(self) -> None:
        self._seen = await self._snapshot()

    async def change(self) -> SourceChange | None:
        """What has changed since the last snapshot. If a snapshot fails, the next one finds its changes."""
        with anyio.move_on_after(SNAPSHOT_SECONDS):
            try:
                now = await self._snapshot()
                change = await self._compare(*({p: c for p, (_, c) in each.items()} for each in (self._seen, now)))
            except HostError:
                return None
            self._seen = now
            return change
        return None

    async def _snapshot(self) -> dict[str, tuple[str, bytes]]:
        listed = await self._prod.exec(_LIST, cwd=CODE, timeout=SNAPSHOT_SECONDS)
        if not listed.ok:
            raise HostError(f"cannot list {CODE}, {listed.summary}")
        entries = re.findall(r"([0-9]{1,18})/([0-9:.]{1,80})/([^\0]{1,300})\0", as_text(listed.stdout))
        found, room = {}, MAX_SOURCE
        # Shallow files first, so that a large vendored package cannot crowd out the service's own.
        for size, stamp, path in sorted(entries, key=lambda entry: (entry[2].count("/"), entry[2]))[:MAX_FILES]:
            if not path.isprintable() or "\ufffd" in path or {"", ".", ".."} & set(path.split("/")):
                continue
            if path in self._seen and self._seen[path][0] == stamp:
                found[path] = self._seen[path]
            elif int(size) > min(MAX_FILE, room):
                found[path] = stamp, f"({size} bytes, too many to compare)\n".encode()
            else:
                found[path] = stamp, await self._prod.read(f"{CODE}/{path}", limit=int(size) + 1)
            room -= len(found[path][1])
        return found

    async def _compare(self, old: dict[str, bytes], new: dict[str, bytes]) -> SourceChange | None:
        if not (paths := sorted(path for path in old.keys() | new.keys() if old.get(path) != new.get(path))):
            return None
        both = {f"{side}/{p}": File(files[p]) for side, files in (("a", old), ("b", new)) for p in paths if p in files}
        done = await self._proxy.exec(["sh", "-c", _COMPARE], stdin=archive(both), timeout=SNAPSHOT_SECONDS)
        text = re.sub(r"(?m)^diff -ruN .*\n(--- .*)\t.*\n(\+\+\+ .*)\t.*", r"\1\n\2", as_text(done.stdout))
        headings = len(re.findall(r"(?m)^--- .*\n\+\+\+ .*\n@@", text))
        added, removed = (sum(line[:1] == sign for line in text.split("\n")) - headings for sign in "+-")
        whole = text.encode()
        diff = whole[: whole.rfind(b"\n", 0, min(MAX_DIFF, self._room)) + 1]
        self._room -= len(diff)
        return SourceChange(tuple(paths[:100]), diff, added, removed, diff != whole or done.status not in (0, 1))
