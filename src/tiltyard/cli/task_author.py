"""The work of `tiltyard task author`."""

import shlex
from collections.abc import Sequence
from typing import get_args

import typer

from tiltyard.cli.live_display import Terminal
from tiltyard.cli.output import print_json, say, stdout, table, tell
from tiltyard.cli.running import Interrupted, complete
from tiltyard.compose import plugins
from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.matches import ESTIMATE_NOTE
from tiltyard.core.topology import Packages
from tiltyard.core.validation import validate
from tiltyard.workflows.authoring.briefing import drafted_games
from tiltyard.workflows.authoring.facts import AuthoringStep, Topic
from tiltyard.workflows.authoring.game import GAME
from tiltyard.workflows.authoring.pipeline import AuthoringSummary, Pipeline
from tiltyard.workflows.authoring.record import AuthoringRound
from tiltyard.workflows.authoring.steps import AuthoringRequest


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
        _print(summary)
    if summary.task:
        tell(f"It waits for a person. Run: tiltyard task approve {shlex.quote(summary.task)}")
    elif summary.status == "stalled":
        tell("Finished steps are kept. Run the command again to resume.", "yellow")
    raise typer.Exit(int(summary.status != "accepted"))


def _print(summary: AuthoringSummary) -> None:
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
