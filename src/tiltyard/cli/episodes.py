"""Commands that play an episode or read one."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, cast

import typer

from tiltyard.agents.human import HUMAN
from tiltyard.cli.live_display import BesideAPerson, Terminal
from tiltyard.cli.output import print_result, report_checks, tell
from tiltyard.cli.running import AsJson, Backend, Interrupted, complete
from tiltyard.compose import plugins
from tiltyard.compose.episode import compose, compose_grading
from tiltyard.compose.tasks import open_task
from tiltyard.core.episode import Result, RuleSet
from tiltyard.core.errors import BadInput
from tiltyard.engine.context import Episode
from tiltyard.engine.episode import run_episode
from tiltyard.results.scoring import score_bundle, verify_bundle
from tiltyard.workflows import gates, regrading

Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder that collects bundles.")]
BundlePath = Annotated[Path, typer.Argument(metavar="BUNDLE", help="A bundle's folder.")]
_FLOOR = "Exit with 1 if an entrant scores less, or has no score. Bots count only if no one else plays."
FailUnder = Annotated[float | None, typer.Option(metavar="SCORE", help=_FLOOR)]
_ENTRANTS = "One for each seat: bot:NAME, human, HARNESS:MODEL[@EFFORT], cmd:PATH or an entrant file."
_BRIEF = "A template to use as the brief of every seat, or of one."
_POC = "An input that shows the flaw. Without one, only the patch is graded."


def demo(out: Out = Path("runs"), backend: Backend = plugins.DEFAULT_BACKEND, as_json: AsJson = False) -> None:
    """Play one short duel between bots. It needs no key."""
    episode = compose(*open_task("lockers"), ["bot:oracle", "bot:attacker"], {"rounds": 3, "time": "8s"})
    _play(episode, backend, out, as_json)


def run(  # noqa: PLR0913 - one for each flag
    task: Annotated[str, typer.Argument(metavar="TASK", help="A shipped task's name, or a path.")],
    entrants: Annotated[list[str], typer.Argument(metavar="ENTRANT...", help=_ENTRANTS)],
    rounds: Annotated[str | None, typer.Option(metavar="N", help="How many rounds.")] = None,
    time: Annotated[str | None, typer.Option(metavar="20m", help="The time to play: in a duel, of one round.")] = None,
    budget: Annotated[float | None, typer.Option(metavar="USD", help="What each seat may spend on models.")] = None,
    turns: Annotated[int | None, typer.Option(metavar="N", help="How many model calls each seat may make.")] = None,
    tokens: Annotated[
        int | None, typer.Option(metavar="N", help="How many tokens each seat may use, in and out.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Varies the task. Secrets never come from it.")] = 0,
    changes: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set a rule.")] = None,
    briefs: Annotated[list[str] | None, typer.Option("--brief", metavar="[SEAT=]FILE", help=_BRIEF)] = None,
    fail_under: FailUnder = None,
    backend: Backend = plugins.DEFAULT_BACKEND,
    out: Out = Path("runs"),
    as_json: AsJson = False,
) -> None:
    """Play one episode."""
    gates.check_floor(fail_under)
    flags = [f"{key}={value}" for key, value in {"rounds": rounds, "time": time}.items() if value is not None]
    settings = read_settings([*flags, *(changes or [])])
    game, loaded = open_task(task)
    templates = _templates(briefs or [], game.roles)
    episode = compose(
        game, loaded, entrants, settings, seed=seed, budget=budget, turns=turns, tokens=tokens, briefs=templates
    )
    _play(episode, backend, out, as_json, fail_under)


def grade(
    task: Annotated[str, typer.Argument(metavar="TASK", help="A shipped patch task's name, or a path.")],
    poc: Annotated[Path | None, typer.Option(metavar="FILE", help=_POC)] = None,
    patch: Annotated[Path | None, typer.Option(metavar="FILE", help="A unified diff.")] = None,
    backend: Backend = plugins.DEFAULT_BACKEND,
    out: Out = Path("runs"),
    as_json: AsJson = False,
) -> None:
    """Grade an input and a patch that were made elsewhere."""
    _play(compose_grading(task, {"poc": poc, "patch": patch}), backend, out, as_json)


def _templates(given: list[str], roles: tuple[str, ...]) -> dict[str, Path]:
    """A file for one seat wins over a file for all."""
    for_all, for_one = {}, {}
    for text in given:
        role, equals, path = text.partition("=")
        if equals and not os.path.exists(text):
            for_one[role] = Path(os.path.expanduser(path))
        else:
            for_all = dict.fromkeys(roles, Path(text))
    return for_all | for_one


def read_settings(pairs: list[str]) -> dict[str, str]:
    settings: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not equals or not key:
            raise BadInput(f'--set "{pair}": write it as KEY=VALUE.')
        if settings.setdefault(key.replace("-", "_"), value) != value:
            raise BadInput(f"{key} is given twice, with different values. Keep one.")
    return settings


def _play(episode: Episode, backend: str, out: Path, as_json: bool, floor: float | None = None) -> None:
    person = any(player.entrant.harness == HUMAN for player in episode.players)
    deployer, terminal = plugins.deployer(backend), BesideAPerson() if person else Terminal(episode.game)
    try:
        with terminal.showing():
            bundle = complete(lambda: run_episode(episode, deployer, out, terminal))
    except Interrupted:
        if terminal.bundle:
            print_result(score_bundle(terminal.bundle), as_json)
        raise
    result, entrants = score_bundle(bundle), [player.entrant for player in episode.players]
    _conclude(result, as_json, [] if floor is None else gates.episode_shortfalls(result, entrants, floor))


def _conclude(result: Result, as_json: bool, shortfalls: Sequence[str] = ()) -> None:
    print_result(result, as_json)
    for shortfall in shortfalls:
        tell(f"Fails: {shortfall}", "red")
    raise typer.Exit(int(result.status == "void" or bool(shortfalls)))


def score(
    bundle: BundlePath,
    rules: Annotated[str, typer.Option(metavar="strict|classic", help="The rule set.")] = "strict",
    as_json: AsJson = False,
) -> None:
    """Recompute a bundle's scores from its log."""
    _conclude(score_bundle(bundle, cast(RuleSet, rules)), as_json)


def verify(
    bundle: BundlePath,
    task: Annotated[
        str | None, typer.Option("--task", metavar="TASK", help="For a bundle that lacks its task.")
    ] = None,
    regrade: Annotated[bool, typer.Option(help="Grade what was handed in again, on clean hosts.")] = True,
    backend: Backend = plugins.DEFAULT_BACKEND,
    as_json: AsJson = False,
) -> None:
    """Check that no event or blob was changed, dropped or reordered, and regrade a patch."""
    checks = verify_bundle(bundle)
    if regrade and all(check.ok for check in checks) and regrading.can_regrade(bundle):
        with (terminal := Terminal()).showing():
            checks += complete(lambda: regrading.regrade(bundle, task, plugins.deployer(backend), terminal))
    report_checks(checks, as_json, failure=1)
