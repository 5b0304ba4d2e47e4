"""Puts each named harness through the drills."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

import anyio

from tiltyard.agents.harnesses import RECIPES
from tiltyard.compose.episode import compose
from tiltyard.core.deployer import Check, Deployer, Progress
from tiltyard.core.errors import BadInput, NotReady, unknown
from tiltyard.core.events import AgentOutput
from tiltyard.core.models import ModelDenied
from tiltyard.engine.episode import run_episode
from tiltyard.gateway.apis import APIS, DEFAULT_API
from tiltyard.gateway.scripted import ScriptedServer
from tiltyard.store.reader import read_bundle
from tiltyard.workflows.doctor.drills import BUDGET, CutOff, Duties, Exercise
from tiltyard.workflows.doctor.game import TASK, Drill, DrillContext
from tiltyard.workflows.scripted_model import portable

# A harness chooses its tools by the model's name, so the scripted model goes by a real one.
MODELS = {
    "codex": "gpt-5.6-sol",
    "claude-code": "claude-opus-5",
    "opencode": "gpt-4o",
    "gemini-cli": "gemini-3.1-pro-preview",
    "basic": "gpt-4o",
}
SECONDS = 300


def chosen(names: Sequence[str]) -> list[str]:
    if unknown_names := [name for name in names if name not in (*MODELS, "all")]:
        raise BadInput(unknown("harness", unknown_names[0], [*MODELS, "all"]))
    return list(MODELS if "all" in names else dict.fromkeys(names))


async def check_harness(name: str, deployer: Deployer, progress: Progress) -> list[Check]:
    """It reads no key and reaches no provider."""
    checks: list[Check] = []
    for exercise in (Duties(progress, interruptible=name in RECIPES), CutOff(progress)):
        progress(f"Checking {name}: {', '.join(exercise.verdicts())}")
        try:
            version = await _play(name, exercise, deployer)
        except (BadInput, NotReady) as error:
            return [*checks, Check(name=f"{name}: starts", ok=False, detail=str(error))]
        checks = checks or [Check(name=f"{name}: starts", ok=True, detail=f"version {version}")]
        for duty, (ok, wanted) in exercise.verdicts().items():
            detail = wanted if ok else f"not seen: it {wanted}. {_last_output(exercise)}"
            checks.append(Check(name=f"{name}: {duty}", ok=ok, detail=detail))
    return checks


async def _play(name: str, exercise: Exercise, deployer: Deployer) -> str:
    async def conduct(context: DrillContext) -> None:
        with anyio.move_on_after(SECONDS):
            await exercise.conduct(context)

    with tempfile.TemporaryDirectory(prefix="tiltyard-") as folder, ScriptedServer(portable(exercise.model)) as server:
        api = APIS[speaks] if name in RECIPES and (speaks := RECIPES[name].speaks) else DEFAULT_API
        entrant = {
            "harness": name,
            "model": MODELS[name],
            "provider": {"api": api.name, "base_url": api.vendor.base_url_at(server.url)},
            "prices": {"input": 0, "output": 0, "per_call": 1},
            "options": {"tell_within": 1} if name in RECIPES else {},
        }
        (file := Path(folder, f"{name}.yaml")).write_text(json.dumps(entrant))
        episode = compose(Drill(conduct), TASK, [str(file)], {}, budget=BUDGET)
        path = await run_episode(episode, deployer, Path(folder), exercise)
        if (ending := read_bundle(path, ()).ending).status != "complete":
            raise NotReady(ending.reason)
    return episode.players[0].entrant.version


def _last_output(exercise: Exercise) -> str:
    denials = [f"The gateway denied it: {fact.detail}. " for fact in exercise.facts(ModelDenied)]
    printed = "".join(fact.text for fact in exercise.facts(AgentOutput))
    return f"{''.join(denials[:1])}Its last output: {' '.join(printed[-400:].split())}"
