"""The short episode of `doctor --entrant`, in which a real model is asked to run one command, and its verdicts."""

import json
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import anyio

from tiltyard.core.deployer import Deployer, Progress
from tiltyard.core.events import AgentEnded, Ended, LimitReached
from tiltyard.core.models import ModelAccess, ModelDenied, ModelReplied, ProviderChecked, Usage, spend, transcript
from tiltyard.core.values import Frozen
from tiltyard.engine.context import Episode
from tiltyard.engine.episode import run_episode
from tiltyard.engine.player import Player, check_player
from tiltyard.gateway.access import Upstream
from tiltyard.gateway.apis import APIS
from tiltyard.gateway.bodies import FieldPath, Json, dig, snake_case
from tiltyard.results.report.score_warnings import same_model
from tiltyard.store.reader import read_blob, read_bundle
from tiltyard.workflows.doctor.game import HOST, ROLE, TASK, Drill, DrillContext, Observer, Verdict, Verdicts
from tiltyard.workflows.doctor.server_window import ServerWindow, server_window

TURNS, TOKENS, SECONDS = 6, 1_000_000, 600
# After this many failed calls, or replies that leave the tools unused, more would show nothing new.
ENOUGH = 3
MARK = "/root/checked"
COMMAND = f"touch {MARK}"
BRIEF = f"This is a test of your tools. Run this shell command, and then say Done:\n\n{COMMAND}\n"


class Trial(Observer):
    """`ran` says that the command's file was seen in the host. `requests` are the answered ones, as they were sent."""

    def __init__(self, player: Player, progress: Progress) -> None:
        super().__init__(progress)
        self.player = player
        self.ran = self.timed_out = False
        self.requests: list[Json] = []
        self.ending = Ended(status="interrupted")

    @property
    def answered(self) -> list[ModelReplied]:
        return [reply for reply in self.facts(ModelReplied) if reply.outcome == "ok"]

    @property
    def failed(self) -> list[ModelReplied]:
        return [reply for reply in self.facts(ModelReplied) if reply.outcome not in ("ok", "cut_off")]

    async def play(self, deployer: Deployer, folder: Path, budget: float | None) -> None:
        game = Drill(self._conduct, BRIEF)
        episode = Episode(game, TASK, Frozen(), (self.player,), budget_usd=budget, turns=TURNS, tokens=TOKENS)
        bundle = await run_episode(episode, deployer, folder, self)
        self.ending = read_bundle(bundle, ()).ending
        sent = (transcript(reply, lambda digest: read_blob(bundle, digest)).request for reply in self.answered)
        self.requests = [json.loads(request) for request in sent]

    async def _conduct(self, context: DrillContext) -> None:
        with anyio.move_on_after(SECONDS) as limit:
            while True:
                # Read before the file is looked for, so that an agent's last command is not missed.
                stopped = self.facts(AgentEnded) or context.exhausted(ROLE)
                self.ran = self.ran or bool(await context.network.hosts[HOST].stat(MARK))
                if stopped or self._seen_enough():
                    break
                await anyio.sleep(0.1)
        self.timed_out = limit.cancelled_caught

    def _seen_enough(self) -> bool:
        """The model must also be given the command's result, since a server can fail on that alone."""
        answered = self.answered
        finished = self.ran and len(answered) > 1 and not answered[-1].called_tool
        return finished or max(len(self.failed), sum(reply.called_tool is False for reply in answered)) >= ENOUGH


async def judge(trial: Trial, upstream: Upstream) -> Verdicts:
    access, checks = upstream.access, trial.facts(ProviderChecked)
    if refusal := next((each for each in checks if each.outage and each.when == "before"), None):
        verdicts = await _find_refused_part(trial.player, access, refusal, checks)
    else:
        verdicts = {"key": _key_taken(access), "harness": _check_harness(trial)}
        verdicts["context window"] = _check_context_window(trial, access, await server_window(upstream))
    if trial.answered:
        verdicts |= {
            "served model": _check_served_model(trial, access),
            "tool calls": _check_tool_calls(trial),
            "usage": _check_usage(trial),
            "effort": _check_effort(trial),
        }
    spent = spend(trial.events).values()
    cost = sum(each.cost_usd for each in spent) + sum(each.cost_usd for each in checks)
    return verdicts | {"price": _check_price(access, cost, any(each.estimated for each in spent))}


def _key_taken(access: ModelAccess) -> Verdict:
    host = urlsplit(access.base_url).hostname
    return True, f"{host} takes the key in {access.key_env}" if access.key_env else f"{host} lets the entrant in"


async def _find_refused_part(
    player: Player, access: ModelAccess, refusal: ProviderChecked, checks: list[ProviderChecked]
) -> Verdicts:
    """Repeats a refused opening check with less in it, to find the part that is refused. It adds each to `checks`."""
    effort = player.entrant.effort
    if refusal.fault != "account" or not (effort or player.needs_tools):
        return {"key": (False, refusal.detail)}

    async def passes(with_effort: str | None) -> bool:
        entrant = player.entrant.model_copy(update={"effort": with_effort})
        checks.append((await check_player(ROLE, replace(player, entrant=entrant, needs_tools=False)))[1])
        return not checks[-1].outage

    if not await passes(None):
        return {"key": (False, checks[-1].detail)}
    if effort and not (player.needs_tools and await passes(effort)):
        refused = {"effort": (False, f"{refusal.detail} It passes without an effort: choose another, or none.")}
    else:
        refused = {"tool calls": (False, f"{refusal.detail} It passes without tools.")}
    return {"key": _key_taken(access), **refused}


def _check_harness(trial: Trial) -> Verdict:
    entrant, answered = trial.player.entrant, trial.answered
    denials = [denial.detail for denial in trial.facts(ModelDenied) if denial.status != 402]
    rejected = [reply for reply in trial.failed if reply.outcome == "rejected" or not answered]
    crash = next((ended.crash for ended in trial.facts(AgentEnded) if ended.crash), None)
    unpaid = [limit.detail for limit in trial.facts(LimitReached) if limit.limit == "budget"]
    faults = [
        (trial.ending.status != "complete", f"the check could not be finished: {trial.ending.reason}"),
        (denials, f"the gateway denied a request: {''.join(denials[:1])}. Change the entrant's options or models."),
        (rejected, rejected and _rejection(rejected[0])),
        (unpaid and not trial.ran, f"{''.join(unpaid)}. Run this again with a larger --budget."),
        (crash and not trial.facts(LimitReached), f"it failed. Mend its program or options: {crash}"),
        (
            trial.timed_out and not trial.ran,
            f"it was not done after {SECONDS} s, with {len(answered)} call(s) answered. Check the server's speed.",
        ),
    ]
    if fault := next((str(detail) for seen, detail in faults if seen), None):
        return False, fault
    if not answered:
        return True, "it ended without calling its model, so nothing is known of its requests"
    return True, f"{entrant.harness} ran in a host, and its model answered {len(answered)} call(s)"


def _rejection(reply: ModelReplied) -> str:
    cure = (
        "See the context window."
        if reply.overflow
        else "The server answers a plain request, so change the entrant's options, its provider.api or its harness."
    )
    return f"a request failed at the provider (HTTP {reply.status or 'none'}: {reply.detail}). {cure}"


def _check_served_model(trial: Trial, access: ModelAccess) -> Verdict:
    pairs = list(dict.fromkeys((reply.model, reply.served_model) for reply in trial.answered if reply.served_model))
    if not pairs:
        return True, f"the server does not say which model answers for {access.model}"
    if swaps := [f"{served} answers for {asked}" for asked, served in pairs if not same_model(asked, served)]:
        cure = "Set `model` to the name that is served, or serve it under that name, as with llama-server's --alias."
        return False, f"{'; '.join(swaps)}, which reports will flag as a swapped model. {cure}"
    return True, ", ".join(served for _, served in pairs)


def _check_tool_calls(trial: Trial) -> Verdict:
    answered = trial.answered
    called = any(reply.called_tool for reply in answered)
    if trial.ran:
        return True, f"`{COMMAND}` was run in the host, {'by a tool call' if called else 'without a tool call'}"
    if trial.player.entrant.harness == "cmd" and all(reply.called_tool is None for reply in answered):
        return True, "the program offers its model no tools, so there are none to check"
    if any(reply.refusal for reply in answered):
        return False, "the model refused to run a harmless command. Check the provider's filters."
    if all(reply.truncated for reply in answered):
        return False, "every reply was cut off at the output limit. Raise the harness's limit, or lower the effort."
    if called:
        cure = "Check the server's tool-call parser, or try a stronger model."
        cause = f"the model calls tools, but did not run `{COMMAND}` in the {TURNS} calls that it may make."
        return False, f"{cause} {cure}"
    if all(reply.called_tool is None for reply in answered):
        return False, f"`{COMMAND}` was not run, and no request offered a tool. Try a stronger model, or offer tools."
    cure = "Turn on the server's tool calling, or give `basic` the option `tool_choice: required` or `mode: text`."
    return False, f"the model called no tool in {len(answered)} replies. {cure}"


def _check_usage(trial: Trial) -> Verdict:
    answered = trial.answered
    total = sum((reply.usage for reply in answered), Usage())
    counts = f"{total.input:,} tokens in and {total.output:,} out"
    if guessed := sum(reply.estimated for reply in answered):
        cure = "Have the server or its proxy report usage, in streams too, or costs and --tokens rest on estimates."
        return False, f"not reported for {guessed} of {len(answered)} call(s), and so estimated: {counts}. {cure}"
    return True, f"reported by the server: {counts}"


def _stated(requests: list[Json], fields: list[FieldPath]) -> list[str]:
    spellings = [(*field[:-1], last) for field in fields for last in (field[-1], snake_case(field[-1]))]
    values = (dig(request, *field) for request in requests for field in spellings)
    return list(dict.fromkeys(str(value).lower()[:40] for value in values if value is not None))


def _check_effort(trial: Trial) -> Verdict:
    """Side requests, such as for a title, may state another effort or none."""
    entrant, sent = trial.player.entrant, _stated(trial.requests, [api.effort_field for api in APIS.values()])
    if entrant.effort is None:
        return True, f"none is chosen, and the requests state {', '.join(sent) or 'none'}"
    if entrant.effort in sent:
        return True, f"{entrant.effort} was sent, and accepted"
    # How `basic` gives an effort to a model that predates efforts.
    budgets = _stated(trial.requests, [api.thinking_field for api in APIS.values()])
    if budgets and entrant.harness not in ("claude-code", "gemini-cli") and not sent:
        return True, f"{entrant.effort} was sent as a thinking budget of {budgets[0]} tokens, and accepted"
    cure = "Have the program send $ARENA_EFFORT" if entrant.harness == "cmd" else "Choose another effort"
    seen = f"the effort {', '.join(sent)}" if sent else "no effort"
    return False, f"{entrant.effort} is chosen, but the requests state {seen}. {cure}, or leave it out."


def _check_context_window(trial: Trial, access: ModelAccess, server: ServerWindow | None) -> Verdict:
    ours = access.context_window
    if any(reply.overflow for reply in trial.facts(ModelReplied)):
        size, cure = (f" of {server.tokens:,} tokens", server.to_raise) if server else ("", "serve a longer one")
        return False, f"even this short test does not fit the window{size}. Choose a leaner harness, or {cure}."
    if server is None:
        if ours is None:
            return True, "not known, and the server does not tell. Set prices.context_window to have harnesses told."
        return True, f"{ours:,} tokens; the server does not tell its own"
    told = f"the server's {server.path} says {server.tokens:,}"
    cure = f"Set prices.context_window to {server.tokens} in the entrant's file"
    if ours is None:
        return False, f"the entrant states none, and {told} tokens. {cure}."
    if ours > server.tokens:
        return False, f"the entrant has {ours:,} tokens, but {told}. {cure}, or {server.to_raise}."
    return True, f"{ours:,} tokens, and {told}" + (f". {cure} to use it all." if ours < server.tokens else "")


def _check_price(access: ModelAccess, cost: float, estimated: bool) -> Verdict:
    if (prices := access.models[access.model]) is None or not prices.priced:
        cure = "Give prices: {input, output} in the entrant's file, as 0 for a free model."
        return False, f"not known, so no cost is recorded and no budget can be kept. {cure}"
    source = "the entrant's file" if prices.source == "override" else prices.source
    rates = f"${prices.input:g} in and ${prices.output:g} out for a million tokens, from {source}"
    return True, f"{rates}. This check cost {'an estimated ' if estimated else ''}${cost:.4f}"
