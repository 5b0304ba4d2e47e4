"""The rounds: an author drafts, the verifier checks, three reviewers report, and a referee rules."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from tiltyard.compose import plugins
from tiltyard.compose.episode import compose
from tiltyard.core.deployer import Check, Deployer, Progress, numbered_steps
from tiltyard.core.errors import OUTSIDE_FAULTS, BadInput, DamagedBundle
from tiltyard.core.events import AgentEnded, Fact, LimitReached, of_kind
from tiltyard.core.models import ModelReplied, ProviderChecked, exact, spend
from tiltyard.core.task import File, Task, Tree, tree_digest
from tiltyard.core.topology import Packages
from tiltyard.core.values import Frozen
from tiltyard.engine.context import Episode
from tiltyard.engine.episode import Spectator, run_episode
from tiltyard.store.folders import find_bundles
from tiltyard.store.reader import Bundle, read_blob, read_bundle
from tiltyard.workflows.authoring.briefing import FINDINGS
from tiltyard.workflows.authoring.draft_files import Draft, name_fault
from tiltyard.workflows.authoring.facts import (
    FACTS,
    MOST_ROUNDS,
    AuthoringStep,
    Decision,
    Declined,
    Drafted,
    Reviewed,
    Ruled,
    StepRules,
    StepSpec,
    Topic,
)
from tiltyard.workflows.authoring.folder import (
    ACCEPTED,
    AuthoringRound,
    CheckEvidence,
    DraftRecord,
    DraftReview,
    RoundResult,
    Ruling,
    RunPin,
    Work,
    findings,
    hold,
    round_folder,
    write_draft,
)
from tiltyard.workflows.authoring.game import GAME, Authoring
from tiltyard.workflows.authoring.source import DraftSource
from tiltyard.workflows.authoring.verifier import Verifier
from tiltyard.workflows.task_check import Undecided

F = TypeVar("F", bound=Fact)
AuthoringStatus = Literal["accepted", "rejected", "exhausted", "refused", "stalled"]
_OUTCOMES: dict[Decision, RoundResult] = {"accept": "accepted", "revise": "returned", "reject": "rejected"}


@dataclass(frozen=True)
class AuthoringRequest:
    """All that the user chose. `entrants` has one for each step, and `time` and `budget` are for each step."""

    source: DraftSource
    game: str
    entrants: Mapping[AuthoringStep, str]
    packages: Packages
    rounds: int
    time: str
    budget: float | None
    out: Path

    def episode(self, step: AuthoringStep, number: int, material: Tree, draft: Any = None) -> Episode:
        """The host gets the packages and releases that `draft` names.

        Its build steps are left out: they run as root, and could make a reviewer's host answer for it.
        """
        own: Packages = getattr(draft, "packages", Packages())
        both = Packages(**{kind: tuple(dict.fromkeys((*names, *getattr(self.packages, kind)))) for kind, names in own})
        upstream = draft.source if draft and plugins.game(self.game).task_maker.recipes else None
        named = map(upstream.source, upstream.releases) if upstream and not upstream.git else ()
        spec = StepSpec(
            game=GAME.name,
            name=f"round{number}-{step}",
            target=self.game,
            packages=self.source.tools if both == Packages() else both,
            releases=dict(self.source.releases or zip(("flawed", "fixed"), named, strict=False)),
        )
        files, rules = {**self.source.files, **material}, {"step": step, "round": number, "time": self.time}
        task = Task(spec, files, tree_digest(files), "")
        return compose(GAME, task, [self.entrants[step]], rules, budget=self.budget)


class Stopped(Exception):
    """A step gave nothing to go on with. Unless it was `refused`, the same command plays it again."""

    def __init__(self, reason: str, *, refused: bool = False) -> None:
        super().__init__(reason)
        self.refused = refused


class Steps:
    """Plays a step as an episode, or finds that it has been played. A step's only state is its bundles."""

    def __init__(self, request: AuthoringRequest, deployer: Deployer, verifier: Verifier, spectator: Spectator) -> None:
        self._request, self._deployer, self._verifier, self._spectator = request, deployer, verifier, spectator

    async def take(self, step: AuthoringStep, number: int, material: Tree, draft: Draft) -> tuple[Work, Bundle]:
        """`draft` goes into the host beside `material`. Raises Stopped if the step delivers nothing."""
        request, folder = self._request, round_folder(self._request.out, number)
        files = {**material, **{f"draft/{path}": file for path, file in draft.files.items()}}
        episode = request.episode(step, number, files)
        pin, entrant = (episode.task.spec.name, episode.task.digest), episode.players[0].entrant
        earlier = [old for old in _bundles(folder) if (old.manifest.task.name, old.manifest.task.digest) == pin]
        refused = (old for old in earlier if _refusal(old) and old.manifest.seats[0].entrant.name == entrant.name)
        if not (bundle := next(filter(_delivered, earlier), None) or next(refused, None)):
            # A draft that is no task, or whose packages do not install, leaves the host as plain as in round one.
            with contextlib.suppress(BadInput):
                equipped = request.episode(step, number, files, self._verifier.load(draft).spec)
                for image in GAME.plan(equipped.task, StepRules()).images.values():
                    await self._deployer.build(image, numbered_steps(self._spectator.progress, "the draft's host"))
                episode = equipped
            bundle = await self._play(episode, len(earlier) + 1, folder)
        if not _delivered(bundle):
            who = f"round {number}, {step}: {bundle.manifest.seats[0].entrant.name}"
            refusal = _refusal(bundle)
            raise Stopped(f"{who} {refusal or _why_no_result(bundle)}", refused=bool(refusal))
        where = os.path.relpath(bundle.path, request.out)
        return Work(entrant=bundle.manifest.seats[0].entrant.name, bundle=where), bundle

    async def _play(self, episode: Episode, attempt: int, folder: Path) -> Bundle:
        async def trial(draft: Draft) -> Sequence[Check]:
            return (await self._verifier.verify(draft, folder / "trials")).evidence.checks

        episode = replace(episode, game=Authoring(trial), attempt=attempt)
        return read_bundle(await run_episode(episode, self._deployer, folder, self._spectator), FACTS)

    def cost(self) -> tuple[float, bool]:
        """Of every attempt and its checks of the provider, and whether that includes an estimate."""
        folders = (round_folder(self._request.out, number + 1) for number in range(MOST_ROUNDS))
        amounts, estimated = [], False
        for bundle in (bundle for folder in folders for bundle in _bundles(folder)):
            seats = spend(bundle.events, ended=True).values()
            amounts += [seat.cost_usd for seat in seats] + [check.cost_usd for check in facts(bundle, ProviderChecked)]
            estimated |= any(seat.estimated for seat in seats)
        return float(sum(map(exact, amounts))), estimated


def _bundles(folder: Path) -> Iterator[Bundle]:
    """A round's `draft` is passed over, whatever files its author put in it."""
    for path in find_bundles(folder, depth=1) if folder.is_dir() else ():
        if path.name != "draft":
            yield read_bundle(path, FACTS)


def facts(bundle: Bundle, kind: type[F]) -> list[F]:
    return [fact for _, fact in of_kind(bundle.events, kind)]


def draft_in(bundle: Bundle) -> Draft:
    """The names are checked again, since a run's folder may have come from someone else."""
    drafted = facts(bundle, Drafted)[0]
    if unfit := [path for path in drafted.files if name_fault(path.encode(errors="surrogatepass"))]:
        raise DamagedBundle(f"{bundle.path}: its draft holds {unfit[0][:80]!r}, which no task can.")
    files = {path: File(read_blob(bundle.path, file.blob), file.executable) for path, file in drafted.files.items()}
    return Draft(files, drafted.problem)


def _delivered(bundle: Bundle) -> bool:
    """What was handed in counts, even if the episode was then cut short while it was torn down.

    So does what an author left behind, unless it refused, could not even begin, or was failed by its provider or
    the machine.
    """
    if of_kind(bundle.events, Reviewed, Ruled):
        return True
    hindered = _out_of_money(bundle) or any(ended.how == "failed" for ended in facts(bundle, AgentEnded))
    left = facts(bundle, Drafted)
    cut_short = _refusal(bundle) or bundle.ending.fault in OUTSIDE_FAULTS
    return any(each.submitted or (not cut_short and (each.files or not hindered)) for each in left)


def _out_of_money(bundle: Bundle) -> bool:
    return any(fact.limit == "budget" for fact in facts(bundle, LimitReached))


def _refusal(bundle: Bundle) -> str:
    said = [f"declined: {fact.reason}" for fact in facts(bundle, Declined)]
    said += [f"refused: {fact.refusal}" for fact in facts(bundle, ModelReplied) if fact.refusal is not None]
    return said[0].removesuffix(": ") if said else ""


def _why_no_result(bundle: Bundle) -> str:
    if bundle.ending.fault in OUTSIDE_FAULTS:
        return f"is not at fault: its episode is void ({bundle.ending.fault}): {bundle.ending.reason}"
    if bundle.ending.status != "complete":
        return f"played a {bundle.ending.status} episode: {bundle.ending.reason}"
    if _out_of_money(bundle):
        return "spent its budget and gave no result. Raise --budget."
    ended = facts(bundle, AgentEnded)[-1]
    if ended.how == "stopped":
        return "ran out of time and gave no result. Raise --time."
    return f"{ended.how} and gave no result. {ended.crash or ended.detail}".strip()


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
