"""The work of `tiltyard task approve`."""

import contextlib
import getpass
import os
import sys
from collections.abc import Sequence
from functools import partial

import typer

from tiltyard.cli.live_display import Terminal
from tiltyard.cli.output import plain, print_checks, print_json, say, stderr, tell
from tiltyard.cli.running import complete
from tiltyard.compose import plugins
from tiltyard.compose.tasks import open_task
from tiltyard.core.deployer import Check
from tiltyard.core.errors import BadInput
from tiltyard.core.text import decode
from tiltyard.core.values import storable
from tiltyard.store.tasks import TASK_FILE
from tiltyard.workflows.authoring.approval import OpenedDraft, open_draft
from tiltyard.workflows.authoring.briefing import quoted
from tiltyard.workflows.authoring.folder import ACCEPTED, PIN_FILE
from tiltyard.workflows.task_check import check_task


def approve(reference: str, by: str | None, yes: bool, backend: str, as_json: bool) -> None:
    is_run = os.path.isfile(os.path.join(reference, PIN_FILE))
    if is_run and not os.path.isdir(reference := os.path.join(reference, ACCEPTED)):
        raise BadInput(f"{os.path.dirname(reference)}: no draft has been accepted there, so there is none to approve.")
    game, task = open_task(reference)
    opened, person = open_draft(task), _person(by)
    checks: Sequence[Check] = opened.record.rounds[-1].evidence.checks
    if opened.edited:
        tell("The task was edited after its review, so it is checked again.", "yellow")
        with (terminal := Terminal()).showing():
            checks = complete(partial(check_task, game, task, plugins.deployer(backend), None, terminal)).checks
    with contextlib.redirect_stdout(sys.stderr) if as_json else contextlib.nullcontext():
        _show(opened, checks)
    passes = all(check.ok for check in checks)
    approval = opened.approve(person) if passes and (yes or _agreed(task.spec.name, person)) else None
    if as_json:
        shown = {"task": task.spec.name, "path": task.path, "digest": task.digest, "approved": approval is not None}
        evidence = {"edited": opened.edited, "checks": [check.model_dump() for check in checks]}
        print_json(shown | evidence | opened.record.model_dump(mode="json", include={"rounds"}))
    elif approval:
        say(f"Approved by {approval.by}: {approval.digest}. Any edit voids this.", "bold")
    if not approval:
        tell("Not approved." if passes else "Not approved: the task fails `task check`.", "yellow")
    raise typer.Exit(int(approval is None))


def _person(given: str | None) -> str:
    with contextlib.suppress(KeyError, OSError):
        given = getpass.getuser() if given is None else given
    if not given or not given.strip():
        raise BadInput("an approval names the person who gave it. Give a name with --by.")
    return storable(given).strip()


def _agreed(name: str, person: str) -> bool:
    stderr.print(plain(f"Approve {name} as {person}? [y/N] "), end="")
    if not (answer := sys.stdin.readline() if sys.stdin else ""):
        tell("\nThere is no one to ask. Run this in a terminal, or give --yes.")
    return answer.strip().lower() in ("y", "yes")


def _show(opened: OpenedDraft, checks: Sequence[Check]) -> None:
    """What agents wrote is quoted, so that it cannot pass for a heading or a verdict."""
    task, (*earlier, last) = opened.task, opened.record.rounds
    say(f"{task.spec.name}: a {task.spec.game} task, drafted by {last.author.entrant}", "bold")
    say(f"From: {opened.record.source}\nFolder: {task.path}\nDigest: {task.digest}")
    say(f"\n{TASK_FILE}", "bold")
    say(quoted(decode(task.files[TASK_FILE].content)))
    say("\nFiles. Read them before you approve.", "bold")
    for path, file in sorted(task.files.items()):
        say(f"{len(file.content):>10,}  {path}")
    for played in earlier:
        say(f"\nRound {played.number}: {played.outcome}{', by a model-written ruling' * bool(played.ruling)}", "bold")
        say(quoted(played.reason))
    say(f"\nEvidence: `task check`, executed {'just now' if opened.edited else f'in round {last.number}'}", "bold")
    print_checks(check.model_copy(update={"detail": " ".join(check.detail.split())}) for check in checks)
    mark = "model-written" + ", before the task was edited" * opened.edited
    for review in last.reviews:
        say(f"\nReview of {review.topic}: {review.verdict} ({mark}; {review.entrant})", "bold")
        say(quoted(review.findings))
    if last.ruling:
        say(f"\nRuling: {last.ruling.decision} ({mark}; {last.ruling.entrant})", "bold")
        say(quoted(last.ruling.reasons) + "\n")
