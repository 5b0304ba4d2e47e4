"""Turns what the user typed for a seat into an entrant, its agent and its way to a model."""

import contextlib
import difflib
import inspect
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel

from tiltyard.agents import software
from tiltyard.agents.basic import VERSION, BasicOptions
from tiltyard.agents.command import CommandAgent, runnable
from tiltyard.agents.harnesses import RECIPES
from tiltyard.agents.harnesses.agent import HarnessAgent, HarnessOptions
from tiltyard.agents.human import HUMAN, HUMAN_VERSION, TOOLS
from tiltyard.compose import extras, plugins
from tiltyard.compose.briefs import read_template, template_text
from tiltyard.compose.entrant_files import EntrantEntry, is_file, read_entry
from tiltyard.compose.requirements import folder_packages, read_program_folder
from tiltyard.core.agent import EFFORTS, Agent
from tiltyard.core.episode import Entrant
from tiltyard.core.errors import BadInput, NotReady, unknown
from tiltyard.core.game import AnyGame, Assembly, GameHarness, YamlFiles
from tiltyard.core.models import ModelAccess
from tiltyard.core.task import Task, tree_digest
from tiltyard.core.topology import Packages
from tiltyard.core.validation import validate
from tiltyard.core.values import sha256
from tiltyard.engine.player import Player
from tiltyard.gateway import access
from tiltyard.store.trees import read_file, read_yaml_files

if TYPE_CHECKING:
    from tiltyard.agents.basic.agent import BasicAgent
    from tiltyard.agents.basic.dialects import Dialect

M = TypeVar("M", bound=BaseModel)
MODEL_HARNESSES = ("basic", *RECIPES)


def game_harnesses(game: AnyGame | None = None) -> dict[str, AnyGame]:
    """Each harness that belongs to a game, with that game. It imports every shipped game, so it is a last resort."""
    games = [*map(plugins.game, plugins.SHIPPED_GAMES), *([game] if game else [])]
    return {name: each for each in games for name in each.harnesses}


def resolve(entrant: str | EntrantEntry | Agent, game: AnyGame, task: Task[Any]) -> Player:
    """Who an entrant is. It needs no key and no budget, and the player that it gives has no model yet."""
    return _resolve(entrant, game, task)[0]


def admit(
    entrant: str | EntrantEntry | Agent,
    game: AnyGame,
    task: Task[Any],
    role: str,
    budget: float | None,
    brief: Path | None = None,
) -> Player:
    """A player that is ready for its seat. `brief` replaces any that the entrant's file names."""
    player, entry = _resolve(entrant, game, task)
    if (plays := plugins.only_role(player.agent)) not in (None, role):
        order = " and then ".join(game.roles)
        raise BadInput(f"{player.entrant.name} plays the {plays}, and is in the {role}'s seat. Name the {order}.")
    if entry and entry.spec.brief and not brief:
        brief = entry.path(entry.spec.brief)
    if brief:
        template = read_template(brief, game, role)
        pinned = player.entrant.model_copy(update={"brief": sha256(template.encode())})
        player = replace(player, entrant=pinned, brief=template)
    if entry and entry.spec.model:
        upstream = _upstream(entry, entry.spec.model, budget)
        player = replace(player, upstream=replace(upstream, access=_fit_to_harness(entry, game, upstream.access)))
    return player


def _resolve(entrant: str | EntrantEntry | Agent, game: AnyGame, task: Task[Any]) -> tuple[Player, EntrantEntry | None]:
    if isinstance(entrant, EntrantEntry):
        return _player(entrant, game, task), entrant
    if isinstance(entrant, os.PathLike):
        entrant = os.fspath(entrant)
    if not isinstance(entrant, str):
        _check_agent(entrant)
        name = f"python:{type(entrant).__qualname__}"
        return Player(Entrant(name=name, harness="python", version=type(entrant).__module__), entrant), None
    bots = game.bots(task)
    if entrant.startswith("bot:"):
        if (name := entrant.removeprefix("bot:")) not in bots:
            raise BadInput(unknown("bot", name, bots))
        return Player(Entrant(name=entrant, harness="bot", version=str(game.rules_version)), bots[name]()), None
    if ":" not in entrant and not is_file(entrant) and entrant not in (HUMAN, *MODEL_HARNESSES, *plugins.agents()):
        own = [name for name, owner in game_harnesses(game).items() if owner.harnesses[name].needs_model]
        if entrant not in own:
            known = [*(f"bot:{name}" for name in bots), HUMAN, *MODEL_HARNESSES, *own, *plugins.agents()]
            forms = "Write bot:NAME, HARNESS:MODEL, cmd:PATH or an entrant file's path."
            raise BadInput(f"{unknown('entrant', entrant, known)} {forms}")
    entry = read_entry(entrant)
    return _player(entry, game, task), entry


def _check_agent(given: object) -> None:
    """Otherwise the mistake would show only in the seat, as a void episode."""
    if isinstance(given, type) and inspect.isfunction(inspect.getattr_static(given, "run", None)):
        raise BadInput(f"the entrant {given.__name__} is a class. Give an instance of it: {given.__name__}().")
    if not (hasattr(given, "setup") and hasattr(given, "run")):
        raise BadInput(
            f"an object of the class {type(given).__name__} is not an entrant. Give a string such as bot:idle, an "
            "entrant file's path, or an agent that has the methods setup and run."
        )


def _player(entry: EntrantEntry, game: AnyGame, task: Task[Any]) -> Player:
    spec = entry.spec
    harness = spec.harness.lower()
    if harness not in ("cmd", HUMAN, *MODEL_HARNESSES, *game.harnesses):
        if harness == "bot":
            raise entry.blame("harness", "a bot needs no file. Write bot:NAME in its place, in lower case.")
        if ":" not in harness and spec.harness not in plugins.agents():
            if owner := (owners := game_harnesses(game)).get(harness):
                cause = f"{harness} plays only the {owner.name} game, and this task is for {task.spec.game}."
                raise entry.blame("harness", cause)
            names = {"bot", "cmd", HUMAN, *MODEL_HARNESSES, *owners, *plugins.agents()}
            raise entry.blame("harness", unknown("harness", spec.harness, names))
        harness = spec.harness
    own = game.harnesses.get(harness)
    _check_keys(entry, harness, needs_model=own.needs_model if own else harness in MODEL_HARNESSES)
    maker = _harness if harness in RECIPES else {"cmd": _command, "basic": _basic, HUMAN: _human}.get(harness, _plug_in)
    known = Entrant(name=entry.name, harness=harness, version="", model=spec.model, effort=spec.effort)
    if spec.brief:
        if not os.path.isfile(path := entry.path(spec.brief)):
            raise entry.blame("brief", f"there is no file {path}. Give a template's path, relative to this file.")
        known = _with(known, brief=sha256(template_text(path).encode()))
    return _with_packages(entry, _from_parts(entry, known, own, task) if own else maker(entry, known))


def _with_packages(entry: EntrantEntry, player: Player) -> Player:
    """A vendor's harness alone is pinned by its release, and needs nothing gathered."""
    recipe, asked = RECIPES.get(player.entrant.harness), entry.spec.packages
    modules = recipe.modules(player.entrant.version) if recipe else {}
    if asked == Packages() and not modules and (recipe or not player.software):
        return player
    wanted = software.merged(asked, player.software or Packages())
    python = next((each for each in wanted.conda if each.startswith("python=")), software.PYTHON_RELEASE)
    if wanted.pypi and not f"{python}.".startswith(f"{software.PYTHON_RELEASE}."):
        cause = f"PyPI's packages are installed for {software.PYTHON_RELEASE}, and conda's would be for {python}."
        raise entry.blame("packages.conda", f"{cause} Remove that line, or take them all from conda.")
    packages = software.with_runtimes(wanted)
    entrant = _with(player.entrant, packages=software.listed(wanted))
    return replace(player, entrant=entrant, software=packages, gathering=software.gathering(packages, modules))


def _check_keys(entry: EntrantEntry, harness: str, *, needs_model: bool) -> None:
    spec = entry.spec
    if spec.command and harness != "cmd":
        raise entry.blame("command", "only `harness: cmd` takes a command. Remove it, or change the harness.")
    if harness == HUMAN and (key := next((key for key in ("model", "options") if getattr(spec, key)), None)):
        raise entry.blame(key, f'human takes no "{key}". Write human alone, or give `name:` in an entrant file.')
    if not spec.model:
        if needs_model:
            raise entry.blame("harness", f"{harness} needs a model. Write {harness}:MODEL, or `model:` in a file.")
        for key in ("effort", "provider", "prices", "other_models"):
            if getattr(spec, key):
                raise entry.blame(key, f'"{key}" is of no use without "model". Add the model\'s name.')
    efforts: Sequence[str] = RECIPES[harness].efforts if harness in RECIPES else EFFORTS
    if spec.effort is not None and spec.effort not in efforts:
        raise entry.blame("effort", unknown(f"{harness} effort", spec.effort, efforts))


def _with(entrant: Entrant, **fields: object) -> Entrant:
    return entrant.model_copy(update=fields)


def _options(entry: EntrantEntry, schema: type[M]) -> M:
    return validate(schema, entry.spec.options, lambda location: entry.where(("options", *location)))


def _harness(entry: EntrantEntry, known: Entrant) -> Player:
    recipe, options = RECIPES[known.harness], _options(entry, HarnessOptions)
    release = options.release or recipe.release
    rest = options.model_dump(mode="json", exclude={"release", "flags"}, exclude_defaults=True)
    entrant = _with(known, version=release, flags=(*recipe.flags, *options.flags), options=rest)
    return Player(entrant, HarnessAgent(recipe, options), software=recipe.packages(release), needs_tools=True)


def _basic(entry: EntrantEntry, known: Entrant) -> Player:
    options = basic_options(entry)
    agent, version = basic_loop(options, shell=True)
    entrant = _with(known, version=version, options=options.model_dump(mode="json", exclude_defaults=True))
    return Player(entrant, agent, needs_tools=options.mode == "tools")


def _yaml_option(entry: EntrantEntry, key: str) -> YamlFiles:
    if not isinstance(given := entry.spec.options[key], str) or not given.strip():
        raise entry.blame(f"options.{key}", "give the path of one file or folder, relative to this file.")
    try:
        return read_yaml_files(entry.path(given.strip()))
    except BadInput as error:
        raise entry.blame(f"options.{key}", error) from None


def _from_parts(entry: EntrantEntry, known: Entrant, harness: GameHarness, task: Task[Any]) -> Player:
    given: dict[str, Any] = dict(entry.spec.options)
    given |= {key: _yaml_option(entry, key) for key in harness.yaml_options if key in given}
    if given.pop("basic", None) is not None and not known.model:
        raise entry.blame("options.basic", '"basic" is of no use without "model". Add the model\'s name.')
    parts = harness.assemble(task, given, bool(known.model), lambda location: entry.where(("options", *location)))
    if not known.model:
        entrant = _with(known, version=parts.version, options=parts.options)
        return Player(entrant, parts.build(None), warnings=parts.warnings)
    options = basic_options(entry, parts)
    loop, version = basic_loop(options, shell=parts.shell)
    changed = options.model_dump(mode="json", exclude_defaults=True)
    pinned = parts.options | ({"basic": changed} if changed else {})
    entrant = _with(known, version=f"{parts.version}, with basic {version}", options=pinned)
    return Player(entrant, parts.build(loop), needs_tools=options.mode == "tools", warnings=parts.warnings)


def _command(entry: EntrantEntry, known: Entrant) -> Player:
    if not entry.spec.command:
        raise entry.blame("harness", '"command" is missing. Add the path of the program.')
    if not os.path.exists(path := entry.path(entry.spec.command)):
        raise entry.blame(
            "command", f"no such file or folder: {path}. Give an executable, or a folder that holds `run`."
        )
    files, program = (read_program_folder(path), "run") if path.is_dir() else ({path.name: read_file(path)}, path.name)
    if program not in files:
        raise BadInput(f"{path}: the folder has no file called `run`. Add one that starts the agent.")
    files[program] = runnable(files[program], str(path / program if path.is_dir() else path))
    options = entry.spec.options
    entrant = _with(known, version=tree_digest(files), options=options)
    listed = software.merged(entry.spec.packages, folder_packages(path, files) if path.is_dir() else Packages())
    packages = None if listed == Packages() else listed
    return Player(
        entrant, CommandAgent(files, program, options, has_packages=bool(packages)), packages, own_program=True
    )


def _human(_: EntrantEntry, known: Entrant) -> Player:
    # Few episodes need its terminal emulator.
    from tiltyard.agents.human.agent import HumanAgent

    agent = HumanAgent()
    return Player(_with(known, version=HUMAN_VERSION), agent, TOOLS, on_notice=agent.hear)


def _plug_in(entry: EntrantEntry, known: Entrant) -> Player:
    try:
        agent, version = plugins.agent(known.harness, entry.spec.options, entry.folder)
    except BadInput as error:
        raise entry.blame("options" if "these options" in str(error) else "harness", error) from None
    return Player(_with(known, version=version, options=entry.spec.options), agent, own_program=True)


def _upstream(entry: EntrantEntry, model: str, budget: float | None) -> access.Upstream:
    spec = entry.spec
    near = difflib.get_close_matches(model.rpartition("@")[2].lower(), EFFORTS, n=1, cutoff=0.7)
    if near and "@" in model and not spec.provider:
        # Price lists match by prefix, so this could otherwise pass, and fail at the first call.
        advice = f'Did you mean "@{near[0]}"? In a file, write `effort: {near[0]}`.'
        raise entry.blame("model", f'the model "{model}" seems to end in an effort. {advice}')
    recipe = RECIPES.get(spec.harness.lower())
    prices = {model: spec.prices} | {other.model: other.prices for other in spec.other_models if other.model != model}
    try:
        return access.resolve(
            model,
            spec.provider,
            os.environ,
            budget_usd=budget,
            overrides={name: given for name, given in prices.items() if given},
            also=list(prices)[1:],
            speaks=recipe.speaks if recipe else None,
        )
    except BadInput as error:
        named = re.search(r"provider\.\w+", str(error))
        about_key = spec.provider and spec.provider.key_env and spec.provider.key_env in str(error)
        raise entry.blame(named[0] if named else "provider.key_env" if about_key else "model", error) from None


def _fit_to_harness(entry: EntrantEntry, game: AnyGame, reached: ModelAccess) -> ModelAccess:
    """The access as the harness will use it. A setting that the harness cannot send is refused.

    Otherwise two entrants that differ only in what is not sent would be ranked apart on the same requests.
    """
    harness, effort = entry.spec.harness.lower(), entry.spec.effort
    if harness in RECIPES:
        efforts = [each for each in RECIPES[harness].efforts if each in RECIPES[harness].efforts_for(reached)]
    elif harness in ("basic", *game.harnesses):
        with _importing_basic():
            from tiltyard.agents.basic import settings

            dialect = settings.dialect(reached)
        reached = reached.model_copy(update={"api": dialect.api})
        _check_basic_options(entry, reached, dialect)
        efforts = list(dialect.efforts())
    else:
        return reached
    if effort and effort not in efforts:
        cause = f'{harness} cannot send the effort "{effort}" to {reached.model} over the {reached.api} API.'
        advice = f"Choose one of: {', '.join(efforts)}." if efforts else "Leave the effort out."
        raise entry.blame("effort", f"{cause} {advice}")
    return reached


def _basic_key(entry: EntrantEntry) -> str:
    return "options" if entry.spec.harness.lower() == "basic" else "options.basic"


def basic_options(entry: EntrantEntry, parts: Assembly | None = None) -> BasicOptions:
    harness, place = entry.spec.harness.lower(), _basic_key(entry)
    given = entry.spec.options if harness == "basic" else entry.spec.options.get("basic") or {}
    options = validate(BasicOptions, given, lambda location: entry.where((*place.split("."), *location)))
    if options.mode == "text" and parts and not parts.shell:
        raise entry.blame(f"{place}.mode", "text mode runs commands in a shell, and this entrant has none. Remove it.")
    if options.tool_choice == "required" and options.mode == "text":
        raise entry.blame(f"{place}.tool_choice", "text mode offers no tools to choose from. Remove tool_choice.")
    if options.tool_choice == "required" and parts and parts.why_tools_are_optional:
        raise entry.blame(f"{place}.tool_choice", f"{parts.why_tools_are_optional}. Remove tool_choice.")
    return options


@contextlib.contextmanager
def _importing_basic() -> Iterator[None]:
    """Its libraries are an extra, and take seconds to import, so they are loaded only when needed."""
    try:
        yield
    except ImportError as error:
        raise NotReady(f"basic needs more libraries ({error}). Run: {extras.command('basic')}") from None


def basic_loop(options: BasicOptions, *, shell: bool) -> "tuple[BasicAgent, str]":
    """The agent, and its version."""
    with _importing_basic():
        from tiltyard.agents.basic.agent import BasicAgent
    return BasicAgent(options, shell=shell), f"{VERSION}, on pydantic-ai-slim {metadata.version('pydantic-ai-slim')}"


def _check_basic_options(entry: EntrantEntry, reached: ModelAccess, dialect: "Dialect") -> None:
    options = basic_options(entry)
    if options.tool_choice == "required" and not dialect.can_require_tools(entry.spec.effort):
        cause = f"{reached.model} cannot be made to call a tool while it thinks."
        raise entry.blame(f"{_basic_key(entry)}.tool_choice", f"{cause} Remove tool_choice.")
    if names := [name for name in dialect.no_field if getattr(options, name) not in (None, ())]:
        cause = f"the {reached.api} API has no {names[0]}."
        raise entry.blame(f"{_basic_key(entry)}.{names[0]}", f"{cause} Remove it, or give it under extra_body.")
