"""A task as a value: what its folder held when it was loaded."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from pydantic import Field

from tiltyard.core.values import Frozen, Name, sha256


@dataclass(frozen=True)
class File:
    content: bytes
    executable: bool = False


Tree = Mapping[str, File]


def tree_digest(tree: Tree) -> str:
    listing = [[path, file.executable, sha256(file.content)] for path, file in sorted(tree.items())]
    return sha256(json.dumps(listing).encode())


def subtree(tree: Tree, folder: str, *, under: str = "") -> dict[str, File]:
    """The files in `folder`, with that prefix replaced by `under`."""
    prefix, moved = folder + "/", under + "/" if under else ""
    return {moved + path.removeprefix(prefix): file for path, file in tree.items() if path.startswith(prefix)}


class TaskSpec(Frozen):
    """The keys of `task.yaml` that every game shares."""

    version: Literal[1] = 1
    game: str
    name: Name
    summary: str = Field(default="", max_length=2000)
    origin: Literal["original", "upstream"] = "original"

    @property
    def mechanisms(self) -> tuple[str, ...]:
        return ()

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
