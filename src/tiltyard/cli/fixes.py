"""Runs `task new patch` on a project's history, and says what became of each change."""

import shlex
from collections import Counter
from functools import partial
from pathlib import Path

from tiltyard.cli.live_display import Terminal
from tiltyard.cli.output import print_json, say, tell, wrapped
from tiltyard.cli.running import complete
from tiltyard.core.deployer import Deployer
from tiltyard.core.game import AnyGame
from tiltyard.core.task_maker import FixSource
from tiltyard.workflows.tasks_from_fixes import FixOutcome, make_tasks


def _line(each: FixOutcome) -> str:
    why = each.reason.partition("\n")[0][:300]
    if each.outcome == "recipe":
        command = f"tiltyard task new patch {shlex.quote(each.path or '')}"
        return f"{each.change}: a recipe with gaps, since {why} Mend it, and run `{command}`"
    if each.outcome == "passed over":
        return f"{each.change}: passed over, since {why}"
    return f"{each.change}: {'made' if each.outcome == 'made' else 'already made as'} {each.path}"


def make(game: AnyGame, source: FixSource, out: Path, deployer: Deployer, as_json: bool) -> int:
    """Returns the exit status, which is 0 if there is a task."""
    terminal = Terminal()

    def show(each: FixOutcome) -> None:
        (tell if as_json else say)(wrapped(_line(each)), "green" * (each.outcome == "made"))

    with terminal.showing():
        outcomes = complete(partial(make_tasks, game, source, out, deployer, terminal, show))
    counts = Counter(each.outcome for each in outcomes)
    if as_json:
        print_json([each.model_dump() for each in outcomes])
    else:
        made, recipes, others = counts["made"], counts["recipe"], counts["passed over"]
        earlier = f", {counts['already there']} already there" * bool(counts["already there"])
        say(f"{made} task(s) made{earlier}, {recipes} recipe(s) with gaps, {others} change(s) passed over.", "bold")
    return int(not counts["made"] + counts["already there"])
