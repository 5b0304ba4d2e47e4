"""The work of `tiltyard task author` and `task approve`: agents draft a task, and a person approves it."""

import contextlib
import getpass
import os
import shlex
import sys
from collections.abc import Sequence
from functools import partial
from typing import get_args

import typer

from tiltyard.cli.live_display import Terminal
from tiltyard.cli.output import plain, print_checks, print_json, say, stderr, stdout, table, tell
from tiltyard.cli.running import Interrupted, complete
from tiltyard.compose import plugins
from tiltyard.compose.tasks import open_task
from tiltyard.core.deployer import Check
from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.matches import ESTIMATE_NOTE
from tiltyard.core.text import decode
from tiltyard.core.topology import Packages
from tiltyard.core.validation import validate
from tiltyard.core.values import storable
from tiltyard.store.tasks import TASK_FILE
from tiltyard.workflows.authoring.approval import OpenedDraft, open_draft
from tiltyard.workflows.authoring.briefing import drafted_games, quoted
from tiltyard.workflows.authoring.facts import AuthoringStep, Topic
from tiltyard.workflows.authoring.folder import ACCEPTED, PIN_FILE, AuthoringRound
from tiltyard.workflows.authoring.game import GAME
from tiltyard.workflows.authoring.pipeline import AuthoringRequest, AuthoringSummary, Pipeline
from tiltyard.workflows.task_check import check_task


def target(game: str) -> str:
    if game not in (known := drafted_games()):
        raise BadInput(f'--game: agents draft tasks for {" and ".join(known)}, and not for "{game[:80]}".')
    return game


def cast(author: str, reviewer: str, referee: str) -> dict[AuthoringStep, str]:
    if bots := [entrant for entrant in (author, reviewer, referee) if entrant.startswith("bot:")]:
        raise BadInput(f"{bots[0]}: no bot writes or reviews tasks. Give HARNESS:MODEL, cmd:PATH or an entrant file.")
    return {"author": author, **dict.fromkeys(get_args(Topic), reviewer), "referee": referee}


def packages(given: Sequence[str]) -> Packages:
    kinds: dict[str, list[str]] = {kind: [] for kind in ("debian", "pypi", "npm", "conda")}
    for text in given:
        kind, name = text.split(":", 1) if ":" in text.partition("=")[0] else ("debian", text)
        if kind not in kinds:
            raise BadInput(f"--install: {unknown('kind of package', kind, kinds)}")
        kinds[kind].append(name)
    return validate(Packages, kinds, lambda _: "--install")


def draft(request: AuthoringRequest, backend: str, as_json: bool) -> None:
    terminal = Terminal(GAME)
    pipeline = Pipeline(request, plugins.deployer(backend), terminal, tell)
    if request.budget is not None:
        steps = request.rounds * len(request.entrants)
        tell(f"At most {steps} steps of ${request.budget:.2f} each: ${steps * request.budget:.2f} in all.")
    try:
        with terminal.showing():
            summary = complete(pipeline.run)
    except Interrupted:
        tell("Finished steps are kept. Run the same command to resume.")
        raise
    if as_json:
        print_json(summary.model_dump(mode="json"))
    else:
        _print_summary(summary)
    if summary.task:
        tell(f"It waits for a person. Run: tiltyard task approve {shlex.quote(summary.task)}")
    elif summary.status == "stalled":
        tell("Finished steps are kept. Run the command again to resume.", "yellow")
    raise typer.Exit(int(summary.status != "accepted"))


def _print_summary(summary: AuthoringSummary) -> None:
    if summary.rounds:
        stdout.print(table(["round", "task check", *get_args(Topic), "referee", "outcome"], map(_row, summary.rounds)))
    if any(played.reviews for played in summary.rounds):
        say("The reviews and rulings are model-written.")
    say(f"{summary.status.capitalize()}: {summary.task or summary.reason}", "bold")
    say(f"Spent: {'~' * summary.cost_estimated}${summary.cost_usd:.4f}. Drafts and bundles: {summary.out}")
    if summary.cost_estimated:
        say(ESTIMATE_NOTE)


def _row(played: AuthoringRound) -> list[str]:
    opinions = [str(review.verdict) for review in played.reviews] or [""] * len(get_args(Topic))
    ruling = played.ruling.decision if played.ruling else ""
    return [str(played.number), "passes" if played.evidence.ok else "fails", *opinions, ruling, played.outcome]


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
        _show_draft(opened, checks)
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


def _show_draft(opened: OpenedDraft, checks: Sequence[Check]) -> None:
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
