"""What `task import` prints, and its `--check`."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import partial

from tiltyard.cli.live_display import Terminal
from tiltyard.cli.output import print_checks, print_json, say, tell, wrapped
from tiltyard.cli.running import complete
from tiltyard.compose.tasks import open_task
from tiltyard.core.deployer import Check, Deployer
from tiltyard.core.errors import NotReady
from tiltyard.formats.importing import Failed, PassedOver
from tiltyard.formats.importing.run import Imported
from tiltyard.formats.importing.summary import by_kind
from tiltyard.formats.importing.writing import abridged
from tiltyard.workflows.task_check import TaskReport, Undecided, check_task

# Up to so many tasks are listed, and of those up to so many with their warnings.
MOST_LISTED, MOST_IN_FULL = 50, 5
_NOT_READY = "this machine has what the task needs"
_UNDECIDED = "the check reaches a verdict"


def finish(results: Iterable[Imported | Failed], deployer: Deployer | None, *, verbose: bool, as_json: bool) -> int:
    """Checks each task if there is a `deployer`, and returns the exit status."""
    imported, passed_over, failures = _gathered(results, every_failure=verbose or as_json)
    if not as_json and (verbose or len(imported) <= MOST_LISTED):
        _list(imported, in_full=verbose or len(imported) <= MOST_IN_FULL)
    reports = {task.name: _check(task, deployer, quiet=as_json) for task in imported} if deployer else {}
    if as_json:
        proofs = {name: report.model_dump(include={"ok", "checks", "bundles"}) for name, report in reports.items()}
        print_json([asdict(task) | proofs.get(task.name, {}) for task in imported])
    failed = [report for report in reports.values() if not report.ok]
    if len(imported) + failures > 1:
        _summarise(imported, failures)
        if reports:
            others = f" These do not: {abridged([report.task for report in failed], 20)}." * bool(failed)
            tell(wrapped(f"{len(reports) - len(failed)} of {len(reports)} pass the check.{others}"), "bold")
    for each in passed_over:
        tell(wrapped(str(each)), "yellow")
    if failures or not failed:
        return 2 if failures else 0
    return 3 if all(report.checks[0].name == _NOT_READY for report in failed) else 1


def _gathered(
    results: Iterable[Imported | Failed], *, every_failure: bool
) -> tuple[list[Imported], list[PassedOver], int]:
    """Failures are printed as they come, and counted."""
    imported, passed_over, failures = [], [], 0
    for result in results:
        if isinstance(result, Imported):
            imported.append(result)
        elif isinstance(result, PassedOver):
            passed_over.append(result)
        elif (failures := failures + 1) <= MOST_LISTED or every_failure:
            tell(str(result), "red")
        elif failures == MOST_LISTED + 1:
            tell("More tasks fail. --verbose lists them all.", "red")
    return imported, passed_over, failures


def _list(imported: Sequence[Imported], *, in_full: bool) -> None:
    for task in imported:
        say(f"{task.name}: a {task.game} task, in {task.path}", "bold")
        for warning in task.warnings if in_full else ():
            say(f"  warning: {warning}")


def _check(imported: Imported, deployer: Deployer, *, quiet: bool) -> TaskReport:
    """One task that cannot be built here does not stop the check of the rest."""
    try:
        with (terminal := Terminal()).showing():
            report = complete(partial(check_task, *open_task(imported.path), deployer, None, terminal, quick=True))
    except (NotReady, Undecided) as error:
        check = Check(name=_NOT_READY if isinstance(error, NotReady) else _UNDECIDED, ok=False, detail=str(error))
        report = TaskReport(task=imported.name, ok=False, unproved=False, checks=(check,), bundles=())
    if not quiet:
        failure = "is undecided, so check it again" if report.checks[0].name == _UNDECIDED else "does not play here"
        say(f"{report.task}: {'plays' if report.ok else failure}", "bold")
        print_checks(report.checks)
        for bundle in report.bundles:
            say(f"Bundle: {bundle}")
    return report


def _summarise(imported: Sequence[Imported], failures: int) -> None:
    tell(f"Imported {len(imported)} of {len(imported) + failures} tasks.", "bold")
    if kinds := by_kind(imported):
        tell("Tasks with each kind of warning, and an example. --verbose or --json gives every message.")
    for kind in kinds[:MOST_LISTED]:
        tell(wrapped(f"{len(kind.tasks):>6}  {kind.words}", 8))
        if len(imported) > MOST_IN_FULL and kind.example != f"{kind.words}.":
            tell(wrapped(f"{'':8}{kind.tasks[0]}: {kind.example}", 8), "dim")
    if rare := kinds[MOST_LISTED:]:
        tell(f"{'':8}and {len(rare)} rarer kinds")
    if marked := [task.name for task in imported if task.unpassable]:
        advice = "Seasons leave them out, unless they have `include_unpassable: true`."
        tell(wrapped(f"{len(marked)} task(s) are marked as unpassable: {abridged(marked)}. {advice}"), "yellow")
