"""The verifier: `task check`, on a draft that is still only in memory."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import anyio

from tiltyard.core.deployer import Check, Deployer, Progress
from tiltyard.core.errors import BadInput
from tiltyard.core.game import AnyGame
from tiltyard.core.task import UNPROVED, File, Task, TaskSpec, Tree, tree_digest
from tiltyard.core.topology import Source
from tiltyard.core.upstream import REPOSITORY, UpstreamSource
from tiltyard.core.values import Digest, Frozen, format_duration, sha256, storable
from tiltyard.engine.episode import Spectator
from tiltyard.store.tasks import TASK_FILE, from_files
from tiltyard.store.writer import prepare_folder
from tiltyard.workflows import new_tasks
from tiltyard.workflows.authoring.draft_files import Draft
from tiltyard.workflows.authoring.folder import CheckEvidence, encode, read_stored, write_file
from tiltyard.workflows.task_check import check_task

CHECK_SECONDS = 3600
MAX_DETAIL = 4000


class Verified(Frozen):
    """`drafted` pins what was handed in. `completed` is the `task.yaml` that a recipe became."""

    version: Literal[1] = 1
    drafted: Digest
    completed: str | None = None
    evidence: CheckEvidence

    def files(self, draft: Draft) -> Tree:
        """The files as they were checked."""
        return {**draft.files, TASK_FILE: File(self.completed.encode())} if self.completed else draft.files


class _ProgressOnly(Spectator):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def progress(self, step: str) -> None:
        self._progress(step)


def load(draft: Draft, game: AnyGame, releases: Mapping[str, Source]) -> Task[Any]:
    """`releases` are those that the user named, if any."""

    def schema_of(name: str) -> type[TaskSpec]:
        if name != game.name:
            raise BadInput(f"a {game.name} task was asked for. Write `game: {game.name}`.")
        schema: type[TaskSpec] = game.task_schema
        return schema

    if draft.problem:
        raise BadInput(draft.problem)
    task: Task[Any] = from_files(draft.files, Path(), schema_of)
    if set(task.spec.mechanisms) <= {UNPROVED}:
        raise BadInput(f"{TASK_FILE}: the task has no flaw, so there is nothing to prove. Add one.")
    if game.task_maker.recipes:
        _check_upstream(task.spec.source, releases)
    return task


def _check_upstream(upstream: UpstreamSource | None, releases: Mapping[str, Source]) -> None:
    """A repository is any address, or a folder on the user's machine, so only the user may choose one."""

    def identity(sources: Iterable[Source]) -> set[tuple[str, str, str]]:
        # Completing a recipe narrows a repository's two commits.
        return {(each.registry, each.name, "" if each.registry == "git" else each.version) for each in sources}

    named = identity(map(upstream.source, upstream.releases)) if upstream else set()
    if releases and named != identity(releases.values()):
        raise BadInput(f'{TASK_FILE}: "source" is not the one that was asked for. Copy it from the request.')
    if not releases and upstream and upstream.git not in (None, REPOSITORY):
        raise BadInput(f"{TASK_FILE}: a draft may name only a repository that the request names. Remove it.")


class Verifier:
    def __init__(
        self, game: AnyGame, releases: Mapping[str, Source], deployer: Deployer, out: Path, progress: Progress
    ) -> None:
        self._game, self._releases, self._deployer, self._out = game, releases, deployer, out
        self._spectator = _ProgressOnly(progress)

    def load(self, draft: Draft) -> Task[Any]:
        return load(draft, self._game, self._releases)

    async def verify(self, draft: Draft, folder: Path) -> Verified:
        """The episodes' bundles go into `folder`. Raises Undecided if the machine or the disk failed."""
        failure = Check(name="the checks end", ok=False, detail=f"they took over {format_duration(CHECK_SECONDS)}")
        with anyio.move_on_after(CHECK_SECONDS):
            try:
                task = await new_tasks.finish(self._game, self.load(draft), self._deployer, self._spectator)
            except BadInput as error:
                failure = Check(name="the draft is a task", ok=False, detail=str(error))
            else:
                report = await check_task(self._game, task, self._deployer, folder, self._spectator)
                bundles = tuple(os.path.relpath(bundle, self._out) for bundle in report.bundles)
                evidence = CheckEvidence(digest=task.digest, checks=_bounded(report.checks), bundles=bundles)
                written = task.files[TASK_FILE]
                completed = None if written == draft.files[TASK_FILE] else written.content.decode()
                return Verified(drafted=_pin(draft), completed=completed, evidence=evidence)
        return Verified(drafted=_pin(draft), evidence=CheckEvidence(digest=None, checks=_bounded([failure])))

    async def verify_once(self, draft: Draft, folder: Path) -> Verified:
        """A resumed run takes the verdict that the same files got before, so that no draft gets a second chance."""
        if os.path.lexists(path := folder / "verdict.json"):
            before = read_stored(path, Verified, "Remove it, to check the draft again.")
            if before.drafted == _pin(draft):
                return before
        verified = await self.verify(draft, folder)
        prepare_folder(folder)
        write_file(path, encode(verified))
        return verified


def _pin(draft: Draft) -> str:
    return sha256(f"{tree_digest(draft.files)}{draft.problem}".encode())


def _bounded(checks: Iterable[Check]) -> tuple[Check, ...]:
    return tuple(check.model_copy(update={"detail": storable(check.detail)[:MAX_DETAIL]}) for check in checks)
