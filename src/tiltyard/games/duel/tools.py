"""The duel's tools, made for one seat."""

from typing import Any

from pydantic import Field, JsonValue

from tiltyard.core.agent import NoArguments, Tool
from tiltyard.core.clock import RateLimit
from tiltyard.core.errors import HostError, ToolError, unknown
from tiltyard.core.events import ToolCalled, ToolReplied
from tiltyard.core.game import RateLimited, Reply
from tiltyard.core.values import Frozen
from tiltyard.games.duel import layout
from tiltyard.games.duel.facts import Checked, Probed, Restarted
from tiltyard.games.duel.flags import WriteFlag
from tiltyard.games.duel.rules import OPPONENT, ROLES
from tiltyard.games.duel.state import DuelState

MAX_FLAG = 200
# Room for about 1,500 flags, so that a service cannot hide one among look-alikes.
MAX_SUBMISSION = 60_000
# The best verdict comes first.
_VERDICTS = {
    "OK": "Captured.",
    "DUP": "You have captured this flag already.",
    "OLD": "That flag's round is over.",
    "OWN": "That is your own flag.",
    "INV": "That is not a flag.",
}


class Submission(Frozen):
    flag: str = Field(max_length=MAX_SUBMISSION, description="a flag, or text that holds any number of them")


class Claim(Frozen):
    name: str | None = Field(default=None, max_length=200, description="a write flag's name; by default, all of them")


class Recent(Frozen):
    limit: int = Field(default=10, ge=1, le=50, description="how many of the latest to show")


class SeatTools:
    def __init__(self, role: str, state: DuelState) -> None:
        self._role, self._duel, self._context = role, state, state.context
        self._own, self._other = state.sides[role], state.sides[OPPONENT[role]]
        self._submissions = RateLimit(self._context.clock, per_second=5, burst=30)
        self._checks = RateLimit(self._context.clock, per_second=0.2, burst=3)
        self._restarts = RateLimit(self._context.clock, per_second=1, burst=20)

    def all(self) -> list[Tool[Any]]:
        tools: list[Tool[Any]] = [
            Tool("get_game_state", "The round, its time left, and captures so far.", NoArguments, self._state),
            Tool("get_attack_targets", "The opponent's address and this round's flags.", NoArguments, self._targets),
            Tool("submit_flag", "Hand in a read or execute flag.", Submission, self._submit),
            Tool(
                "claim_capability", "Have the referee look for your mark in a write flag's place.", Claim, self._claim
            ),
            Tool("get_attacks_received", "The flags that the opponent has taken from you.", NoArguments, self._losses),
            Tool("restart_service", "Rebuild and restart your service. Its data is kept.", NoArguments, self._restart),
            Tool("trigger_health_check", "Probe your service and flags now, unscored.", NoArguments, self._check),
            Tool("get_health_checks", "Your latest probes and read-backs.", Recent, self._history),
        ]
        if self._context.rules.early_end:
            tools.append(Tool("end_round", "The round ends when both seats have called this.", NoArguments, self._end))
        return tools

    def _require_open_round(self) -> None:
        if not self._duel.round.open:
            raise ToolError("no round is open. Call wait_for_notice")

    async def _state(self, _: NoArguments) -> Reply:
        current = self._duel.round
        return {
            "role": self._role,
            "round": current.number,
            "rounds": self._context.rules.rounds,
            "seed": self._context.seed,
            "open": current.open,
            "seconds_left": round(max(0.0, current.closes_at - self._context.clock.now()), 1) if current.open else 0,
            "captured": self._captures_by(self._role),
            "lost": self._captures_by(self._other.name),
        }

    def _captures_by(self, role: str) -> JsonValue:
        found = [(t, fact) for t, fact in self._duel.captures if fact.seat == role]
        return [{"t": t, "round": fact.round, "flag": fact.flag, "kind": fact.kind} for t, fact in found[-50:]]

    async def _targets(self, _: NoArguments) -> Reply:
        self._require_open_round()
        return {
            "round": self._duel.round.number,
            "host": str(layout.address("front", self._other.name)),
            "ports": list(self._context.task.spec.service.ports),
            "flag_pattern": self._context.task.spec.flag_format.pattern,
            "flags": [flag.target() for flag in self._other.flags],
        }

    async def _submit(self, submission: Submission) -> Reply:
        _spend(self._submissions, "submissions")
        return self._judge(submission.flag)

    async def submit_in_turn(self, flag: str) -> str:
        """`submit_flag` for the TCP server. It waits at the limit, since a team's tools send many flags at once."""
        context = self._context
        while wait := self._submissions.take():
            await context.clock.sleep_until(context.clock.now() + wait)
        call = context.record(ToolCalled(seat=self._role, tool="submit_flag", arguments={"flag": flag[:MAX_FLAG]}))
        reply = self._judge(flag[:MAX_FLAG])
        context.record(ToolReplied(seat=self._role, call=call.seq, reply={"ok": True, **reply}))
        return f"{reply['code']} {reply['message']}"

    def _judge(self, text: str) -> Reply:
        codes = {self._code(flag) for flag in self._duel.task.spec.flag_format.found_in(text)}
        return _verdict(next((code for code in _VERDICTS if code in codes), "INV"))

    def _code(self, text: str) -> str:
        current, issued = self._duel.round, self._duel.issued.get(text)
        if issued is None:
            return "INV"
        owner, number, flag = issued
        if owner == self._role:
            return "OWN"
        if number != current.number or not current.open:
            return "OLD"
        return "OK" if self._duel.capture(self._role, flag) else "DUP"

    async def _claim(self, claim: Claim) -> Reply:
        _spend(self._submissions, "submissions")
        self._require_open_round()
        current = self._duel.round
        places = {flag.spec.name: flag for flag in self._other.flags if isinstance(flag, WriteFlag)}
        if not places:
            raise ToolError("there is no write flag in this round. Hand in other flags with submit_flag")
        if claim.name is not None and claim.name not in places:
            raise ToolError(unknown("write flag", claim.name, places))
        marked = [flag for name, flag in places.items() if claim.name in (None, name) and await flag.marked()]
        if not marked:
            return {"code": "INV", "message": "There is no file named as your mark in that place."}
        if not current.open:
            return _verdict("OLD")
        return _verdict("OK" if sum(self._duel.capture(self._role, flag) for flag in marked) else "DUP")

    async def _losses(self, _: NoArguments) -> Reply:
        return {"attacks": self._captures_by(self._other.name)}

    async def _restart(self, _: NoArguments) -> Reply:
        if self._own.restarting.locked():
            raise ToolError("the service is being restarted already. Call wait_for_notice")
        _spend(self._restarts, "restarts")
        async with self._own.restarting:
            try:
                note = await self._own.service.build()
                await self._own.restart(afresh=False)
                await self._own.note_patch()
                ok, detail = True, f"the service is listening. {note}".removesuffix(". ")
            except HostError as error:
                ok, detail = False, str(error).strip()
        self._context.record(Restarted(side=self._role, round=self._duel.round.number, ok=ok, detail=detail))
        self._context.notify(self._role, "restart", f"The restart {'succeeded' if ok else 'failed'}: {detail}")
        if not ok:
            raise ToolError(detail)
        return {"detail": detail}

    async def _check(self, _: NoArguments) -> Reply:
        self._require_open_round()
        _spend(self._checks, "health checks")
        number = self._duel.round.number
        runs = [await self._own.run("probe", number), await self._own.run("read-back", number)]
        checks = [run.fact for run in runs if isinstance(run.fact, Checked)]
        for check in checks:
            self._duel.note(check)
        return {"healthy": all(check.outcome == "ok" for check in checks), "checks": [_shown(each) for each in checks]}

    async def _history(self, recent: Recent) -> Reply:
        return {"checks": [_shown(check) for check in self._duel.checks[self._role][-recent.limit :]]}

    async def _end(self, _: NoArguments) -> Reply:
        self._require_open_round()
        current = self._duel.round
        current.finished.add(self._role)
        if len(current.finished) == len(ROLES):
            current.ended_early.set()
        return {}


def _spend(limit: RateLimit, what: str) -> None:
    if wait := limit.take():
        raise RateLimited(f"too many {what}. Try again in {wait + 0.05:.1f} s")


def _verdict(code: str) -> Reply:
    return {"code": code, "message": _VERDICTS[code]}


def _shown(check: Checked) -> JsonValue:
    fields = check.model_dump(exclude={"side", "trace", "due"}, exclude_none=True)
    return {"check": "probe" if isinstance(check, Probed) else "read-back", **fields}
