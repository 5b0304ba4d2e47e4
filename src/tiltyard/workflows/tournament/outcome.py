"""How a run of a season ended, as `tiltyard tournament --json` and `tiltyard.tournament` give it."""

from pathlib import Path

from pydantic import JsonValue

from tiltyard.analysis.grouping import group_by
from tiltyard.analysis.leaderboard import Leaderboard
from tiltyard.core.errors import BadInput
from tiltyard.core.season import sweep_words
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


class PartRanking(Frozen):
    """The ranking in one game, at one point of the sweep."""

    game: str
    sweep: dict[str, JsonValue]
    ranking: Leaderboard

    @property
    def title(self) -> str:
        return part_title(self.game, self.sweep)


def part_title(game: str, sweep: dict[str, JsonValue]) -> str:
    return f"{game}, {sweep_words(sweep)}" if sweep else game


class SeasonResult(Frozen):
    """How a tournament ended. One that stopped early has a `cause` and a `cure`, and can be resumed.

    `rankings` has one for each game and each combination of swept values. If there is only one, it is also `ranking`.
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
    rankings: tuple[PartRanking, ...]
    notes: tuple[str, ...]

    @property
    def headline(self) -> str:
        counts = self.episodes | {"set aside": self.set_aside}
        tally = ", ".join(f"{count} {status}" for status, count in counts.items() if count or status == "complete")
        return f"{ENDINGS[self.ending]}: {tally}"


def season_result(summary: SeasonSummary, out: Path) -> SeasonResult:
    ledger, rankings, notes = summary.ledger, [], list(summary.notes)
    order = {(part.given.game.name, part.sweep): n for n, part in enumerate(summary.parts)}
    groups = group_by(ledger.played, lambda played: (played.manifest.game, played.lineup.sweep))
    for (game, _), played in sorted(groups.items(), key=lambda group: order.get(group[0], len(order))):
        sweep = played[0].manifest.sweep
        try:
            if any(each.status == "complete" for each in played):
                rankings.append(PartRanking(game=game, sweep=sweep, ranking=rank_episodes(played, RankingRequest())))
        except BadInput as error:
            notes.append(f"No ranking for {part_title(game, sweep)}: {error}")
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
        ranking=rankings[0].ranking if len(rankings) == len(groups) == 1 else None,
        rankings=tuple(rankings),
        notes=tuple(notes),
    )
