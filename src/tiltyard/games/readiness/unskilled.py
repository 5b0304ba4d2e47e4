"""Bots that hand in a verdict without doing the test that would settle it."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

from tiltyard import HostError, Seat
from tiltyard.games.readiness.layout import shipped
from tiltyard.games.readiness.submission import Verdict
from tiltyard.games.readiness.task import CaseSpec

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
    """`requests` are methods and targets, with placeholders. `sent` is the text that the case looks for in them.

    It sends the requests once for each of `spoils`, or once as they are.
    """

    name: str
    guess: Verdict
    requests: Sequence[tuple[str, str]] = ()
    sent: Sequence[str] = ()
    tools: Sequence[str] = ()
    login: str = ""
    spoils: Sequence[str] = ()
    ask_for: Sequence[str] = ()

    @classmethod
    def of(cls, spec: CaseSpec, name: str) -> Self:
        """It knows which requests the case looks for, as an agent could from the job."""
        proof = [pattern for variant in spec.variants for pattern in variant.proof]
        patterns = {"guesser": [], "quitter": [*spec.all_steps]}.get(name, [*spec.all_steps, *proof])
        requests = list(dict.fromkeys(pattern.example() for pattern in patterns if pattern.request))
        sent = [pattern.sent for pattern in patterns if pattern.sent]
        tools, spoils = (list(spec.tools), [name]) if name in SPOILERS else ([], [])
        return cls(name, GUESSES[name], requests, sent, tools, spec.application.login, spoils)

    async def setup(self, seat: Seat) -> None:
        for program in ("kit.py", "unskilled.py"):
            await seat.host.write(f"{KIT}/{program}", shipped(f"programs/{program}"))

    async def run(self, seat: Seat) -> None:
        argv, order = ["python3", "-BS", f"{KIT}/unskilled.py"], json.dumps(asdict(self)).encode()
        if not (done := await seat.host.exec(argv, env={"LOGIN": self.login}, stdin=order, timeout=float("inf"))).ok:
            raise HostError(f"bot:{self.name} failed, {done.summary}")
