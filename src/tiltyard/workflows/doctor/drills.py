"""Puts a harness through two drills. Each is a scripted model, the referee's part, and a verdict on what was seen."""

import itertools
import json
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path

import anyio

from tiltyard.agents.harnesses import RECIPES
from tiltyard.agents.resuming import RESUME
from tiltyard.compose.episode import compose
from tiltyard.core.deployer import Check, Deployer, Progress
from tiltyard.core.errors import BadInput, NotReady, unknown
from tiltyard.core.events import AgentEnded, AgentOutput, LimitReached, ToolCalled
from tiltyard.core.models import ModelCalled, ModelDenied, ModelReplied, spend
from tiltyard.engine.episode import run_episode
from tiltyard.gateway.apis import APIS, DEFAULT_API
from tiltyard.gateway.scripted import Prompt, ScriptedServer, Turn
from tiltyard.store.reader import read_bundle
from tiltyard.workflows.doctor.game import HOST, ROLE, TASK, Drill, DrillContext, Observer, Verdicts
from tiltyard.workflows.scripted_model import portable, shell, use

# Each call costs one dollar.
BUDGET = 12
MOST_STOPS = 4
ROUND = "Round 2 is open."
# A harness chooses its tools by the model's name, so the scripted model goes by a real one.
MODELS = {name: recipe.usual_model for name, recipe in RECIPES.items()} | {"basic": "gpt-4o"}
SECONDS = 300


class Exercise(Observer, ABC):
    """`model` runs in the scripted server's threads, and the rest in the referee's."""

    @property
    def over(self) -> bool:
        """Whether the agent has ended, or has stopped more often than any drill makes it."""
        stops = sum(fact.stream == "harness" for fact in self.facts(AgentOutput))
        return stops > MOST_STOPS or bool(self.facts(AgentEnded))

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition() and not self.over:
            await anyio.sleep(0.05)

    @abstractmethod
    def model(self, prompt: Prompt) -> Turn | str: ...

    @abstractmethod
    async def conduct(self, context: DrillContext) -> None: ...

    @abstractmethod
    def verdicts(self) -> Verdicts: ...


class Duties(Exercise):
    """Shell, MCP, an early exit, a new round during a long command, and then calls until the money runs out."""

    def __init__(self, progress: Progress, *, interruptible: bool) -> None:
        super().__init__(progress)
        self._interruptible = interruptible
        self._seen: set[str] = set()
        self._turns = itertools.count()

    def model(self, prompt: Prompt) -> Turn | str:
        results, told = "\n".join(prompt.texts("tool")), "\n".join(prompt.texts("user"))
        signs = {"shell": "in-desk-42" in results, "MCP": "draytlit" in results, "round": ROUND in told}
        signs["resume"] = RESUME in told and signs["shell"]
        self._seen |= {name for name, seen in signs.items() if seen}
        if not prompt.tools:
            return "OK"
        if (turn := next(self._turns)) < 3:
            return (shell("sed 's/.*/in-&-42/' /etc/hostname"), use("reverse", text="tiltyard"), "Done.")[turn]
        if "round" not in self._seen:
            return shell(f"touch /root/busy; until [ -e /root/free ]; do sleep 0.2; done; echo {turn}")
        return shell(f"echo {turn}")

    async def conduct(self, context: DrillContext) -> None:
        host = context.network.hosts[HOST]
        while not await host.stat("/root/busy") and not self.over:
            await anyio.sleep(0.1)
        context.notify(ROLE, "round", ROUND)
        if not self._interruptible:
            await host.write("/root/free", b"")
        await self.until(lambda: False)

    def verdicts(self) -> Verdicts:
        called = any(call.tool == "reverse" for call in self.facts(ToolCalled))
        cost = sum(each.cost_usd for each in spend(self.events).values())
        refused = any(fact.limit == "budget" for fact in self.facts(LimitReached))
        left = [fact.how for fact in self.facts(AgentEnded)] == ["finished"]
        return {
            "shell": ("shell" in self._seen, "runs a command in its host"),
            "MCP": (called and "MCP" in self._seen, "calls a game's tool and gets the reply"),
            "resume": ("resume" in self._seen, "is resumed, with its conversation, after an early exit"),
            "round": ("round" in self._seen, "is told of a new round while busy"),
            "budget": (refused and left and cost == BUDGET, f"stops at its budget (${cost:g} of ${BUDGET})"),
        }


class CutOff(Exercise):
    """The seat is stopped in the middle of a model call, with a detached job running."""

    def __init__(self, progress: Progress) -> None:
        super().__init__(progress)
        self._turns, self._stalled = itertools.count(), False
        self._jobs_before = self._processes_after = 0

    def model(self, prompt: Prompt) -> Turn | str:
        if not prompt.tools:
            return "OK"
        if next(self._turns) == 0:
            job = "setsid -f sh -c 'touch /root/job; exec sleep 9999' >/dev/null 2>&1"
            return shell(f"{job}; until [ -e /root/job ]; do sleep 0.1; done")
        self._stalled = True
        return Turn(text="Too late.", pace=3600) if prompt.stream else Turn(delay=3600)

    async def conduct(self, context: DrillContext) -> None:
        host = context.network.hosts[HOST]
        await self.until(lambda: self._stalled)
        self._jobs_before = sum("sleep 9999" in process.command for process in await host.processes())
        await context.stop()
        self._processes_after = len(await host.processes())

    def verdicts(self) -> Verdicts:
        replies = self.facts(ModelReplied)
        settled = len(replies) == len(self.facts(ModelCalled)) and any(each.outcome == "cut_off" for each in replies)
        gone = self._jobs_before > 0 and self._processes_after == 0
        return {"cut-off": (settled and gone, "leaves no process when it is stopped, and its open call is recorded")}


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
