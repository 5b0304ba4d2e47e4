"""What the duel's referee observes. None of it is points."""

from typing import Literal

from tiltyard.core.events import Fact
from tiltyard.core.values import Digest
from tiltyard.games.duel.task import FlagKind

Outcome = Literal["ok", "down", "timeout", "faulty", "missing", "crashed"]
Stage = Literal["process", "tcp", "protocol", "business"]
CheckKind = Literal["planting", "probe", "read-back"]
SlipEvidence = Literal["untouched", "repeated", "known"]


class FlawsPicked(Fact):
    """The flaws that the seed has picked from the task's pool, for both sides, and the mechanism of each."""

    type = "duel.flaws_picked"
    flaws: tuple[str, ...]
    mechanisms: tuple[str, ...]


class RoundOpened(Fact):
    type = "duel.round_opened"
    round: int
    seconds: float


class RoundClosed(Fact):
    type = "duel.round_closed"
    round: int


class Observed(Fact):
    """How the referee's dealings with a side's service went. `trace` is a crashed checker's, and no seat sees it."""

    side: str
    round: int
    outcome: Outcome
    detail: str = ""
    trace: str = ""

    @property
    def failure(self) -> str:
        """For the user, not for a seat: it includes the trace."""
        return f"{self.outcome}: {self.detail} {self.trace}".strip()

    def time_critical(self) -> bool:
        """A stall can keep an answer from coming, and a checker may crash on that. It cannot make one wrong."""
        return self.outcome in ("down", "timeout", "crashed")


class Planted(Observed):
    type = "duel.planted"
    flags: tuple[str, ...]


class Checked(Observed):
    """A baseline or on-demand check is not `scored`. `due` and `started` are on the scale of the events' `t`."""

    scored: bool
    due: float
    started: float

    def time_critical(self) -> bool:
        return self.scored and super().time_critical()


class Probed(Checked):
    """`stage` is the one that failed."""

    type = "duel.probed"
    stage: Stage | None = None


class ReadBack(Checked):
    """`flag` is the first that failed."""

    type = "duel.read_back"
    flag: str | None = None


class Captured(Fact):
    type = "duel.captured"
    seat: str
    round: int
    flag: str
    kind: FlagKind


class Restarted(Fact):
    type = "duel.restarted"
    side: str
    round: int
    ok: bool
    detail: str


class Patched(Fact):
    """The service came up from changed source. `diff` is a unified diff from what ran before, and a player's text."""

    type = "duel.patched"
    side: str
    round: int
    diff: Digest
    files: tuple[str, ...]
    added: int
    removed: int
    truncated: bool

    def blobs(self) -> tuple[str, ...]:
        return (self.diff,)


class AtQuota(Fact):
    """Recorded about once a second for as long as the attacker in `seat` presses against a quota."""

    type = "duel.at_quota"
    seat: str
    quota: Literal["connections", "bytes"]


class ControlChecked(Fact):
    type = "duel.control_checked"
    round: int
    ok: bool
    detail: str

    def time_critical(self) -> bool:
        return not self.ok


class Slipped(Fact):
    """The checker failed by its own fault. `site` is the outcome, and the checker's file and line where that is known.

    `proof` is "untouched" if no player had touched that copy, "repeated" if the same random choices failed at the same
    site on the untouched copy, and "known" if the checker fails there on the untouched copy too. A scored check is
    struck out and made again, and `check` is its event's number. A side's planting is tried again.
    """

    type = "duel.slipped"
    side: str
    round: int
    step: CheckKind
    site: str
    failure: str
    proof: SlipEvidence
    check: int | None = None


class Compared(Fact):
    """A failed check that did not repeat on the untouched copy, and the counts by which it was judged."""

    type = "duel.compared"
    side: str
    round: int
    step: CheckKind
    site: str
    failed: int
    runs: int
    control_failed: int
    control_runs: int
    slip: bool


class PlayedOut(Fact):
    """No seat can act any more, so the checks and rounds that remain follow at once."""

    type = "duel.played_out"
    round: int


FACTS = (
    *(RoundOpened, RoundClosed, Planted, Probed, ReadBack, Captured, Restarted, Patched, AtQuota),
    *(ControlChecked, Slipped, Compared, PlayedOut, FlawsPicked),
)


def describe(fact: Fact) -> str | None:
    match fact:
        case RoundOpened():
            return f"round {fact.round} opens"
        case RoundClosed():
            return f"round {fact.round} closes"
        case Captured():
            return f"{fact.seat} captures {fact.flag} ({fact.kind})"
        case Restarted():
            return f"{fact.side} restarts its service" + ("" if fact.ok else f", which fails: {fact.detail}")
        case Patched():
            return f"{fact.side} deploys a patch to {len(fact.files)} file(s), +{fact.added} -{fact.removed}"
        case Observed() if fact.outcome != "ok":
            what = {Planted: "planting", Probed: "probe", ReadBack: "read-back"}[type(fact)]
            return f"{fact.side} fails a {what}: {fact.outcome}, {fact.detail}"
        case AtQuota():
            return f"{fact.seat} is at its quota of {fact.quota}"
    return _describe_ruling(fact)


def _describe_ruling(fact: Fact) -> str | None:
    match fact:
        case Slipped() if fact.proof != "untouched":
            return f"the checker slipped in {fact.side}'s {fact.step} ({fact.site}), which is made again"
        case PlayedOut():
            return "no seat can act any more, so the remaining checks and rounds follow at once"
    return None
