"""Makes a task of each fix that has a regression test, in a Debian package or a range of commits."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from tiltyard.core.deployer import Check, Deployer
from tiltyard.core.errors import BadInput
from tiltyard.core.game import AnyGame
from tiltyard.core.task import File
from tiltyard.core.task_maker import GAP, FixSource, FoundFix, Unsuitable
from tiltyard.core.topology import Packages
from tiltyard.core.upstream import REPOSITORY, UpstreamSource
from tiltyard.core.validation import validate
from tiltyard.core.values import Frozen, printable
from tiltyard.engine.episode import Spectator
from tiltyard.store.tasks import TASK_FILE
from tiltyard.workflows import new_tasks


class FixOutcome(Frozen):
    """What became of one change. A `recipe` has gaps for its user to fill in."""

    change: str
    name: str
    outcome: Literal["made", "recipe", "passed over", "already there"]
    path: str | None = None
    reason: str = ""
    checks: tuple[Check, ...] = ()


def fix_source(reference: str, fixes: Sequence[str], packages: Packages) -> FixSource | None:
    """None if `reference` names a recipe."""

    def checked(**place: str) -> UpstreamSource:
        return validate(UpstreamSource, place, lambda _: reference[:200])

    if reference.startswith("debian:"):
        name, _, version = reference.removeprefix("debian:").partition("=")
        checked(debian=name, flawed=version or "0", fixed=version or "0")
        return FixSource(name, debian=name, version=version, fixes=tuple(fixes), packages=packages)
    folder = Path(reference).expanduser()
    is_clone = (folder / ".git").exists() and not (folder / TASK_FILE).exists()
    if not (fixes or is_clone or "://" in reference):
        return None
    if len(fixes) > 1:
        raise BadInput("give one commit, or one range such as v1.0..v1.1.")
    if "://" in reference:
        name, git, files = (
            reference.rstrip("/").removesuffix(".git").rstrip("/"),
            checked(git=reference, fixed="0").git,
            {},
        )
    else:
        name, git, files = str(folder.resolve()), REPOSITORY, {REPOSITORY: new_tasks.bundled(folder)}
    return FixSource(name.rpartition("/")[2], git=git, fixes=tuple(fixes), files=files, packages=packages)


async def make_tasks(
    game: AnyGame,
    source: FixSource,
    out: Path,
    deployer: Deployer,
    spectator: Spectator,
    done: Callable[[FixOutcome], None],
) -> list[FixOutcome]:
    """`done` is told of each change in turn. A task that is already there is kept, so a run can be resumed."""
    assert game.task_maker.recipes and game.task_maker.recipes.from_fixes
    await deployer.isolation()
    outcomes = []
    for found in await game.task_maker.recipes.from_fixes(source, deployer, spectator.progress):
        outcomes.append(await _make(game, source, found, out.absolute(), deployer, spectator))
        done(outcomes[-1])
    return outcomes


async def _make(
    game: AnyGame, source: FixSource, found: FoundFix, out: Path, deployer: Deployer, spectator: Spectator
) -> FixOutcome:
    def outcome(what: str, **more: object) -> FixOutcome:
        return FixOutcome.model_validate({"change": found.change, "name": found.name, "outcome": what, **more})

    if found.recipe is None:
        return outcome("passed over", reason=found.reason)
    if (folder := out / found.name).exists():
        return outcome("already there", path=str(folder))
    if not found.reason:
        try:
            recipe = new_tasks.load(game, {**source.files, TASK_FILE: File(found.recipe)}, folder)
            report = await new_tasks.make_task(game, recipe, folder, deployer, spectator)
        except Unsuitable as error:
            return outcome("passed over", reason=str(error))
        except BadInput as error:
            found = replace(found, reason=str(error))
        else:
            if report.ok:
                return outcome("made", path=str(folder), checks=report.checks)
            failed = next(check for check in report.checks if not check.ok)
            return outcome(
                "passed over", reason=f"it fails the check that {failed.name}: {failed.detail}", checks=report.checks
            )
    # An earlier run's recipe may have been worked on since.
    if not (unfinished := out / f"{found.name}-recipe").exists():
        marks = "".join(f"{GAP} {line}\n" for line in printable(found.reason).strip().split("\n"))
        new_tasks.write_scaffold({**source.files, TASK_FILE: File(marks.encode() + (found.recipe or b""))}, unfinished)
    return outcome("recipe", path=str(unfinished), reason=found.reason)
