"""The rounds: an author drafts, the verifier checks, three reviewers report, and a referee rules."""

from pathlib import Path
from typing import Literal, get_args

from tiltyard.compose import plugins
from tiltyard.core.deployer import Deployer, Progress
from tiltyard.core.errors import BadInput
from tiltyard.core.task import File, Tree
from tiltyard.core.values import Frozen
from tiltyard.engine.episode import Spectator
from tiltyard.workflows.authoring.briefing import FINDINGS
from tiltyard.workflows.authoring.draft_files import Draft
from tiltyard.workflows.authoring.facts import Decision, Reviewed, Ruled, Topic
from tiltyard.workflows.authoring.folder import ACCEPTED, RunPin, hold, round_folder, write_draft
from tiltyard.workflows.authoring.record import (
    AuthoringRound,
    CheckEvidence,
    DraftRecord,
    DraftReview,
    RoundResult,
    Ruling,
    Work,
    findings,
)
from tiltyard.workflows.authoring.steps import AuthoringRequest, Steps, Stopped, draft_in, facts
from tiltyard.workflows.authoring.verifier import Verifier
from tiltyard.workflows.task_check import Undecided

AuthoringStatus = Literal["accepted", "rejected", "exhausted", "refused", "stalled"]
_OUTCOMES: dict[Decision, RoundResult] = {"accept": "accepted", "revise": "returned", "reject": "rejected"}


class AuthoringSummary(Frozen):
    """`task` is the accepted draft's folder. `cost_estimated` says that the cost includes an estimate."""

    status: AuthoringStatus
    reason: str
    out: str
    task: str | None
    cost_usd: float
    rounds: tuple[AuthoringRound, ...]
    cost_estimated: bool = False


class Pipeline:
    """`announce` is told how each round ends. Making one checks every entrant, and starts nothing."""

    def __init__(self, request: AuthoringRequest, deployer: Deployer, spectator: Spectator, announce: Progress) -> None:
        if (inside := request.source.folder) and request.out.resolve().is_relative_to(inside):
            raise BadInput(f"{request.out}: the run would change its own source. Give an --out outside {inside}.")
        for step in request.entrants:
            request.episode(step, 1, {})
        self._request, self._announce = request, announce
        game, releases = plugins.game(request.game), request.source.releases
        self._verifier = Verifier(game, releases, deployer, request.out, spectator.progress)
        self._steps = Steps(request, deployer, self._verifier, spectator)
        self._rounds: list[AuthoringRound] = []

    async def run(self) -> AuthoringSummary:
        """It always starts from round one. Steps that the folder already holds are read, and not played."""
        source, out = self._request.source, self._request.out.absolute()
        with hold(out, RunPin(game=self._request.game, source=source.title, source_digest=source.digest)):
            try:
                status, reason = await self._rounds_played(out)
            except Stopped as stop:
                status, reason = "refused" if stop.refused else "stalled", str(stop)
            except Undecided as error:
                status, reason = "stalled", f"round {len(self._rounds) + 1}: {error}"
            cost_usd, estimated = self._steps.cost()
            return AuthoringSummary(
                status=status,
                reason=reason,
                out=str(out),
                task=str(out / ACCEPTED) if status == "accepted" else None,
                cost_usd=cost_usd,
                cost_estimated=estimated,
                rounds=tuple(self._rounds),
            )

    async def _rounds_played(self, out: Path) -> tuple[AuthoringStatus, str]:
        draft, told = Draft({}), ""
        for number in range(1, self._request.rounds + 1):
            author, bundle = await self._steps.take("author", number, _told(told), draft)
            made = draft_in(bundle)
            verified = await self._verifier.verify_once(made, round_folder(out, number) / "check")
            played = await self._judge(number, author, Draft(verified.files(made)), verified.evidence)
            self._rounds.append(played)
            self._announce(f"Round {number}: {played.outcome}. {played.reason}")
            record = DraftRecord(source=self._request.source.title, rounds=tuple(self._rounds))
            place = out / ACCEPTED if played.outcome == "accepted" else round_folder(out, number) / "draft"
            if made.files:
                write_draft(place, verified.files(made), record)
                draft = made
            if played.outcome in ("accepted", "rejected"):
                return played.outcome, played.reason
            told = f"## Findings of round {number}\n\n{findings(played.evidence, played.reviews, played.ruling)}"
        return "exhausted", f"no draft was accepted in {len(self._rounds)} round(s)"

    async def _judge(self, number: int, author: Work, draft: Draft, evidence: CheckEvidence) -> AuthoringRound:
        if not evidence.ok:
            return AuthoringRound(number=number, outcome="failed", author=author, evidence=evidence)
        reviews = tuple([await self._review(topic, number, draft) for topic in get_args(Topic)])
        material = _told(f"## Findings\n\n{findings(evidence, reviews)}")
        work, bundle = await self._steps.take("referee", number, material, draft)
        ruling = Ruling(**dict(work), **dict(facts(bundle, Ruled)[0]))
        outcome = _OUTCOMES[ruling.decision]
        return AuthoringRound(
            number=number, outcome=outcome, author=author, evidence=evidence, reviews=reviews, ruling=ruling
        )

    async def _review(self, topic: Topic, number: int, draft: Draft) -> DraftReview:
        work, bundle = await self._steps.take(topic, number, {}, draft)
        return DraftReview(topic=topic, **dict(work), **dict(facts(bundle, Reviewed)[0]))


def _told(text: str) -> Tree:
    return {FINDINGS: File(text.encode())} if text else {}
