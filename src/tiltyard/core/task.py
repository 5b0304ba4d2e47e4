"""A task as a value: what its folder held when it was loaded."""

import io
import json
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import Field

from tiltyard.core.source_size import lines_by_language
from tiltyard.core.values import Frozen, Name, matching, sha256


@dataclass(frozen=True)
class File:
    content: bytes
    executable: bool = False


Tree = Mapping[str, File]
# Stands for the mechanisms of a task whose flaws no solution shows. With none, it would pass for a task with no flaw.
UNPROVED = "unproved"


def tree_digest(tree: Tree) -> str:
    listing = [[path, file.executable, sha256(file.content)] for path, file in sorted(tree.items())]
    return sha256(json.dumps(listing).encode())


def subtree(tree: Tree, folder: str, *, under: str = "") -> dict[str, File]:
    """The files in `folder`, with that prefix replaced by `under`."""
    prefix, moved = folder + "/", under + "/" if under else ""
    return {moved + path.removeprefix(prefix): file for path, file in tree.items() if path.startswith(prefix)}


def archive(tree: Tree) -> bytes:
    """A tar file that depends on nothing but the tree."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as target:
        for path, file in sorted(tree.items()):
            entry = tarfile.TarInfo(path)
            entry.size, entry.mode = len(file.content), 0o755 if file.executable else 0o644
            target.addfile(entry, io.BytesIO(file.content))
    return packed.getvalue()


def unarchive(packed: bytes) -> dict[str, File]:
    """Reads back what `archive` wrote. Raises ValueError for anything else, such as a link or a path that leads out."""
    tree = {}
    try:
        with tarfile.open(fileobj=io.BytesIO(packed), mode="r:") as source:
            for entry in source:
                plain = entry.type == tarfile.REGTYPE and not entry.issparse()
                if not plain or {"", ".", ".."} & set(entry.name.split("/")):
                    raise ValueError(f"{entry.name[:80]!r} is not a plain file inside the folder")
                content = packed[entry.offset_data : entry.offset_data + entry.size]
                tree[entry.name] = File(content, bool(entry.mode & 0o100))
    except tarfile.TarError as error:
        raise ValueError(str(error)) from None
    return tree


class TaskSpec(Frozen):
    """The keys of `task.yaml` that every game shares.

    `unpassable` says why nobody can pass the task. A season leaves such a task out, unless it asks for them.
    `language` and `lines` describe the source that the agent gets. Without them, they are measured in `public/`.
    """

    version: Literal[1] = 1
    game: str
    name: Name
    summary: str = Field(default="", max_length=2000)
    origin: Literal["original", "upstream"] = "original"
    language: Annotated[str, matching(r"[a-z][a-z0-9+#]{0,23}", "a language in lower case, such as go")] | None = None
    lines: int | None = Field(default=None, ge=0, le=10**9)
    unpassable: str = Field(default="", max_length=2000)

    @property
    def mechanisms(self) -> tuple[str, ...]:
        return ()

    @property
    def required_rules(self) -> Mapping[str, object]:
        """The game's rules that this task can only be played with. They win over the user's."""
        return {}

    def problems(self, files: Tree) -> list[tuple[tuple[str | int, ...], str]]:
        """What is wrong across keys and files, each with the key to blame."""
        return []


S = TypeVar("S", bound=TaskSpec, covariant=True)


@dataclass(frozen=True)
class Task(Generic[S]):
    """The files are a snapshot, so an edit during an episode cannot make the pinned digest untrue."""

    spec: S
    files: Tree
    digest: str
    path: str

    def _own_source(self) -> Mapping[str, int]:
        return lines_by_language((path, file.content) for path, file in subtree(self.files, "public").items())

    @property
    def own_lines(self) -> int:
        """Of the source in `public/`."""
        return sum(self._own_source().values())

    @property
    def lines(self) -> int:
        return self.own_lines if self.spec.lines is None else self.spec.lines

    @property
    def language(self) -> str | None:
        if self.spec.language:
            return self.spec.language
        found = self._own_source()
        return max(sorted(found), key=found.__getitem__, default=None)
