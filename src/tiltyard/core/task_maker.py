"""What a game gives the commands that make tasks. They read and write the files, and run the episodes."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tiltyard.core.deployer import Check, Deployer, Progress
from tiltyard.core.errors import BadInput
from tiltyard.core.task import Task, Tree
from tiltyard.core.topology import Packages

# Begins each line at the top of a recipe that says what its user must fill in.
GAP = "# GAP:"


class Unsuitable(BadInput):
    """No task can be made of this fix, whatever its recipe says."""


@dataclass(frozen=True)
class FixSource:
    """A Debian source package and patterns for its patches, or a git repository and one commit or range.

    `files` go into every task, and `packages` are installed besides those that the project asks for.
    """

    name: str
    debian: str | None = None
    git: str | None = None
    version: str = ""
    fixes: tuple[str, ...] = ()
    files: Tree = field(default_factory=dict)
    packages: Packages = field(default_factory=Packages)


@dataclass(frozen=True)
class FoundFix:
    """`reason` says why there is no `recipe`, or what gap it has. `name` is for the task."""

    change: str
    name: str
    recipe: bytes | None
    reason: str = ""


@dataclass(frozen=True)
class RecipeSteps:
    """A recipe is an unfinished task, whose spec has `source: UpstreamSource | None`.

    `complete` returns the finished spec. `rewrite` puts a spec into the text of the recipe's own `task.yaml`.
    `from_fixes` writes the recipes for a project's history.
    """

    complete: Callable[[Task[Any], Deployer, Progress], Awaitable[Any]]
    rewrite: Callable[[str, Any], bytes]
    from_fixes: Callable[[FixSource, Deployer, Progress], Awaitable[list[FoundFix]]] | None = None


@dataclass(frozen=True)
class DraftingMaterial:
    """What agents are given when they draft a task.

    `summary` goes into their briefs, and `guide` names a page of the manual. `example` names a shipped task, and
    without one they get the template. `files` go into their working folder.
    """

    summary: Path
    guide: str
    example: str | None = None
    files: tuple[Path, ...] = ()


@dataclass(frozen=True)
class TaskMaker:
    """`template` is the folder of a task called `my-task`. `generate` takes a seed, a size, a depth and a name.

    `quick_check` takes what `Game.check` does, and proves only that the task plays. It is for `task import --check`.
    `on_opening` adds to a loaded task whatever its folder leaves to be found on this machine.
    `enter_source` is a shell command that, in the first seat's host, changes into the folder of the agent's source.
    """

    template: Path | None = None
    generate: Callable[[int, int, int, str], str] | None = None
    recipes: RecipeSteps | None = None
    drafting: DraftingMaterial | None = None
    on_opening: Callable[[Task[Any]], Task[Any]] | None = None
    quick_check: Callable[[Task[Any], Any], Awaitable[list[Check]]] | None = None
    enter_source: str = ""
