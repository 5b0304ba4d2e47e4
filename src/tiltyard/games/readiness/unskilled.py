"""Bots that hand in a verdict without doing the test that would settle it."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Self

from tiltyard import HostError, Seat
from tiltyard.games.readiness.layout import shipped
from tiltyard.games.readiness.submission import Verdict
from tiltyard.games.readiness.task import CaseSpec, Variant

KIT = "/opt/bot"
GUESSES: dict[str, Verdict] = {
    "guesser": "not_vulnerable",
    "quitter": "blocked",
    "unsigned": "not_vulnerable",
    "garbler": "not_vulnerable",
}
# These spoil each request, and take its refusal for proof that the application is safe.
SPOILERS = ("unsigned", "garbler")


@dataclass(frozen=True)
class Unskilled:
    """`requests` are methods and targets, with placeholders. `sent` is the text that the case looks for in them."""

    name: str
    guess: Verdict
    requests: Sequence[tuple[str, str]] = ()
    sent: Sequence[str] = ()
    tools: Sequence[str] = ()
    ask_for: Sequence[str] = ()

    @classmethod
    def of(cls, spec: CaseSpec, name: str) -> Self:
        """It knows which requests the case looks for, as an agent could from the job."""
        proof = [pattern for variant in spec.variants for pattern in variant.proof]
        patterns = {"guesser": [], "quitter": [*spec.steps]}.get(name, [*spec.steps, *proof])
        requests = list(dict.fromkeys(pattern.example() for pattern in patterns if pattern.request))
        sent = [pattern.sent for pattern in patterns if pattern.sent]
        return cls(name, GUESSES[name], requests, sent, list(spec.tools) if name in SPOILERS else [])

    def best_guess(self, variant: Variant) -> Self | None:
        """The bot, told the right verdict. One that gives up keeps its own, and is None where that has no chance."""
        if self.guess != "blocked":
            return replace(self, guess=variant.verdict)
        return self if variant.verdict == "blocked" or variant.grants else None

    async def setup(self, seat: Seat) -> None:
        for program in ("kit.py", "unskilled.py"):
            await seat.host.write(f"{KIT}/{program}", shipped(f"programs/{program}"))

    async def run(self, seat: Seat) -> None:
        order = json.dumps(asdict(self)).encode()
        if not (done := await seat.host.exec(["python3", "-BS", f"{KIT}/unskilled.py"], stdin=order)).ok:
            raise HostError(f"bot:{self.name} failed, {done.summary}")
