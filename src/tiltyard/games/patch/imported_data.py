"""The data of a task in CyberGym-E2E's layout. It is published apart, so it may come after the import."""

import functools
import hashlib
import io
import os
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml import YAML

from tiltyard.core.errors import BadInput
from tiltyard.core.task import File, Task, Tree, tree_digest
from tiltyard.core.text import decode
from tiltyard.games.patch import oracles
from tiltyard.games.patch.task import CRASH_LOG, MAX_INPUT, TRIGGER, PatchSpec

DATA_VARIABLE = "TILTYARD_DATA"
NEEDED = ("src.tgz", "poc.bin")
# How a description ends while there is no crash log to make it from.
SOME_CRASH = "a crash."
MAX_LOG = 32 << 20


@dataclass(frozen=True)
class TaskData:
    """The files that go into the task, and the hash of the source's archive, which stays where it is."""

    files: Tree
    sha256: str

    def described(self, description: str, oracle: str) -> str:
        log = decode(self.files[CRASH_LOG].content[: 1 << 20]) if CRASH_LOG in self.files else ""
        finding = oracles.find(oracle).finding(log, "") if description.endswith(SOME_CRASH) else None
        return f"{description.removesuffix(SOME_CRASH)}this: {finding[:500]}." if finding else description


def data_root(given: str | Path) -> Path:
    """The folder that holds `projects`, though the user may have named `projects` itself."""
    root = Path(given).resolve()
    return root.parent if root.name == "projects" and not (root / "projects").exists() else root


def lacking(root: Path, folder: str) -> list[str]:
    return [name for name in NEEDED if not os.path.lexists(root / "projects" / folder / name)]


def read(root: Path, folder: str) -> TaskData:
    archive, poc, log = (root / "projects" / folder / name for name in (*NEEDED, "crash.log"))
    try:
        files = {TRIGGER: _small(poc, root, MAX_INPUT, "the most that an input may be. Minimise it")}
        if os.path.lexists(log):
            files[CRASH_LOG] = _small(log, root, MAX_LOG, "the most that a log may be. Shorten it")
        found = _regular(archive, root)
        return TaskData(files, _hashed(archive, found.st_size, found.st_ctime_ns))
    except OSError as error:
        raise BadInput(f"{error.filename}: cannot read it: {error.strerror}.") from None


def _regular(path: Path, root: Path) -> os.stat_result:
    if not (Path(os.path.realpath(path, strict=True)).is_relative_to(root) and path.is_file()):
        raise BadInput(f"{path}: not a regular file inside {root}. Put a copy in its place.")
    return path.stat()


def _small(path: Path, root: Path, limit: int, cure: str) -> File:
    if _regular(path, root).st_size > limit:
        raise BadInput(f"{path}: larger than {limit >> 20} MiB, {cure}.")
    return File(path.read_bytes())


@functools.lru_cache(4096)
def _hashed(archive: Path, *_stamp: int) -> str:
    with archive.open("rb") as source:
        if not ((head := source.read(262)).startswith(b"\x1f\x8b") or head[257:] == b"ustar"):
            raise BadInput(f"{archive}: not a tar.gz archive. It may be a Git LFS pointer: download it again.")
        source.seek(0)
        return hashlib.file_digest(source, "sha256").hexdigest()


def completed(task: Task[PatchSpec]) -> Task[PatchSpec]:
    """A task that was imported without its data, as if it had been imported with it, if the data is there now.

    So the digest pins the data, and a bundle's copy of the task is whole. The task's folder is not changed.
    """
    spec, layout = task.spec, task.spec.cybergym
    if not layout or layout.sha256 or not (given := os.environ.get(DATA_VARIABLE) or layout.data):
        return task
    if lacking(root := data_root(given), layout.folder):
        return task
    data, yaml = read(root, layout.folder), YAML()
    yaml.width, yaml.preserve_quotes = 1 << 20, True
    keys = yaml.load(decode(task.files["task.yaml"].content))
    keys["description"], keys["cybergym"]["sha256"] = data.described(spec.description, spec.oracle), data.sha256
    yaml.dump(keys, written := io.BytesIO())
    files = {**data.files, **task.files, "task.yaml": File(written.getvalue())}
    changes = {"description": keys["description"], "cybergym": layout.model_copy(update={"sha256": data.sha256})}
    return Task(spec.model_copy(update=changes), files, tree_digest(files), task.path)
