"""The state of a season's folder: what it is pinned to, and what has been played and spent there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import JsonValue

from tiltyard.analysis.episode_summary import EpisodeSummary
from tiltyard.core.errors import BadInput, DamagedBundle
from tiltyard.core.season import SeasonSpec
from tiltyard.results.summaries import read_summary
from tiltyard.store.folders import find_bundles
from tiltyard.store.journal import AttemptFailed, Begun, Line, Pinned, ProviderCharge, Settled
from tiltyard.workflows.tournament.ledger import SeasonLedger
from tiltyard.workflows.tournament.resolved import GAME, SEAT_LIMITS, ResolvedSeason


@dataclass(frozen=True)
class Restored:
    """`damaged` says what is wrong with each bundle that cannot be read. The journal has yet to record `charges`."""

    ledger: SeasonLedger
    damaged: dict[Path, str]
    charges: list[Line]


def read_pins(lines: Sequence[Line]) -> dict[tuple[str, str], JsonValue]:
    """By game and by what is pinned. A journal that names no game in its lines is of the one game that it pins."""
    pinned = [line for line in lines if isinstance(line, Pinned)]
    only = next((str(line.value).partition(",")[0] for line in pinned if (line.game, line.what) == ("", GAME)), "")
    pins = {
        (line.game or only * line.what.startswith((GAME, "the rule ", "the entrant ")), line.what): line.value
        for line in pinned
    }
    if ("", "seat_budget") in pins:
        # A journal of format 1 pins no other limit, since there was none.
        return {("", limit): None for limit in SEAT_LIMITS} | pins
    return pins


def new_pins(resolved: ResolvedSeason, lines: Sequence[Line], out: Path) -> list[Pinned]:
    """What the journal has yet to pin. A folder never mixes results that are not comparable."""
    before, now = read_pins(lines), resolved.pins()
    there, here = {game for game, what in before if what == GAME}, set(resolved.season.games)
    if there and there.isdisjoint(here):
        raise BadInput(
            f"{out}: it holds a season of {' and '.join(sorted(there))}, and this one is of "
            f"{' and '.join(sorted(here))}. Choose another folder with --out."
        )
    for (game, what), value in now.items():
        if (was := before.get((game, what), value)) != value:
            rename = " list it under a new name," * what.startswith("the entrant ")
            was, then = ("not set" if each is None else each for each in (was, value))
            raise BadInput(
                f"{out}: {what}{f' in {game}' * bool(game and len(here) > 1)} has changed since a tournament began "
                f"there: it was {was}, and is now {then}. Change it back,{rename} or choose another folder with --out."
            )
    return [Pinned(game=game, what=what, value=it) for (game, what), it in now.items() if (game, what) not in before]


def restore(spec: SeasonSpec, lines: Sequence[Line], out: Path) -> Restored:
    """Bundles that the tournament did not begin, and second copies, are no part of it."""
    ledger = SeasonLedger(spec.attempts, spec.budget)
    for line in lines:
        _enter(line, ledger)
    begun = {(line.lineup, line.attempt): line for line in lines if isinstance(line, Begun)}
    closed = {(line.lineup, line.attempt) for line in lines if isinstance(line, AttemptFailed | Settled)}
    damaged: dict[Path, str] = {}
    charges: list[Line] = []
    for played in _readable(out, damaged) if begun else ():
        if start := begun.pop(key := (played.lineup, played.manifest.attempt), None):
            settled = settle(ledger, played, start.checks_usd)
            charges += [settled] * (key not in closed)
    if {path.name for path in damaged} - {line.bundle for line in lines if isinstance(line, Settled)}:
        # Such a bundle could be that of any attempt whose end is not on record.
        for start in (line for key, line in begun.items() if key not in closed):
            seats = sum(not name.startswith("bot:") for name in start.lineup.entrants)
            usd = (spec.seat_budget or 0.0) * seats + start.checks_usd
            charges.append(
                AttemptFailed(lineup=start.lineup, attempt=start.attempt, charged_usd=usd, reason="damaged bundle")
            )
            _enter(charges[-1], ledger)
    return Restored(ledger, damaged, charges)


def settle(ledger: SeasonLedger, played: EpisodeSummary, checks_usd: float) -> Settled:
    """Enters a bundle in the ledger, and returns its line for the journal."""
    usd, estimated = ledger.settle(played, checks_usd)
    attempt, name = played.manifest.attempt, played.bundle.name
    return Settled(lineup=played.lineup, attempt=attempt, charged_usd=usd, estimated=estimated, bundle=name)


def _enter(line: Line, ledger: SeasonLedger) -> None:
    match line:
        case Begun():
            ledger.charge(line.lineup, line.attempt, line.at_risk_usd, estimated=True)
        case AttemptFailed():
            ledger.charge(line.lineup, line.attempt, line.charged_usd, estimated=True)
        case Settled():
            ledger.charge(line.lineup, line.attempt, line.charged_usd, estimated=line.estimated)
        case ProviderCharge():
            ledger.charge_check(line.number, line.charged_usd, estimated=line.estimated, this_run=False)


def _readable(out: Path, damaged: dict[Path, str]) -> Iterator[EpisodeSummary]:
    """Stops at a bundle that this user or this version cannot open, since replaying it would be paid for twice."""
    for path in find_bundles(out, depth=1):
        try:
            yield read_summary(path)
        except DamagedBundle as error:
            damaged[path] = str(error)
        except BadInput as error:
            raise BadInput(f"{error} Or move that bundle out of the folder, and run this again.") from None
