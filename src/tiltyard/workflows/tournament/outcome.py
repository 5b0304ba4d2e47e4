"""How a run of a season ended, as `tiltyard tournament --json` and `tiltyard.tournament` give it."""

from pathlib import Path

from tiltyard.analysis.leaderboard import Leaderboard
from tiltyard.core import notebook
from tiltyard.core.errors import BadInput
from tiltyard.core.values import Frozen, counted, storable
from tiltyard.results.ranking import RankingRequest, rank_episodes
from tiltyard.workflows.tournament.recovery import MOST_FAILURES_IN_A_ROW, SeasonEnding
from tiltyard.workflows.tournament.runner import SeasonSummary

ENDINGS = {
    "finished": "The schedule is finished",
    "settled": "The scores have settled",
    "budget": "The budget does not cover another episode",
    "failing": f"Stopped after {MOST_FAILURES_IN_A_ROW} failures in a row",
    "provider": "Stopped, as a provider keeps failing",
    "account": "Stopped, as a provider refuses an entrant's account or settings",
    "machine": "Stopped, as the machine keeps stalling",
    "disk": "Stopped, as the record cannot be written",
    "entrant": "Stopped, as an entrant never gets going",
}


class SeasonResult(Frozen):
    """How a tournament ended. One that stopped early has a `cause` and a `cure`, and can be resumed.

    If it has several games or swept values, `ranking` has a division for each.
    """

    out: str
    ending: SeasonEnding
    cause: str
    cure: str
    episodes: dict[str, int]
    set_aside: int
    damaged: tuple[str, ...]
    spent_usd: float
    spent_estimated: bool
    ranking: Leaderboard | None
    notes: tuple[str, ...]

    @property
    def headline(self) -> str:
        counts = self.episodes | {"set aside": self.set_aside}
        tally = ", ".join(f"{count} {status}" for status, count in counts.items() if count or status == "complete")
        return f"{ENDINGS[self.ending]}: {tally}"

    def _repr_html_(self) -> str:
        spent = f"${self.spent_usd:.2f}" + " (estimated)" * self.spent_estimated
        return notebook.block(
            notebook.heading(f"{self.headline}; {spent} spent."),
            notebook.paragraphs(self.cause, self.cure, *self.notes),
            self.ranking._repr_html_() if self.ranking else "",
            notebook.paragraphs(f"Bundles: {self.out}"),
        )


def season_result(summary: SeasonSummary, out: Path) -> SeasonResult:
    ledger, notes = summary.ledger, list(summary.notes)
    try:
        ranking = rank_episodes(ledger.played, RankingRequest()) if ledger.statuses["complete"] else None
    except BadInput as error:
        ranking = None
        notes.append(f"No ranking: {error}")
    for name, causes in ledger.false_starts.items() if summary.ending != "entrant" else ():
        notes.append(f"{name} never got going in {counted(len(causes), 'episode')}, so its score says little about it.")
    if summary.abandoned:
        failed = counted(summary.abandoned, "episode")
        notes.append(f'{failed} failed on every attempt. Mend the cause, raise "attempts", and resume.')
    counts: dict[str, int] = {status: ledger.statuses[status] for status in ("complete", "void", "interrupted")}
    return SeasonResult(
        out=storable(str(out.absolute())),
        ending=summary.ending,
        cause=storable(summary.cause),
        cure=summary.cure,
        episodes=counts | {"lost": ledger.lost, "abandoned": summary.abandoned},
        set_aside=len(ledger.set_aside),
        damaged=tuple(storable(str(path.absolute())) for path in summary.damaged),
        spent_usd=ledger.spent_usd,
        spent_estimated=ledger.estimated,
        ranking=ranking,
        notes=tuple(notes),
    )
