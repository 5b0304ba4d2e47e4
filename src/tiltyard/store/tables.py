"""Reads the three tables of results that can be ranked: rounds, pairs and scores."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import get_args

from tiltyard.core.errors import BadInput, unknown
from tiltyard.core.events import Status
from tiltyard.core.matches import (
    MAX_ROUNDS,
    Appearance,
    Match,
    MatchSide,
    Pair,
    RoundOutcome,
    outcome_from_rounds,
    outcome_of,
)
from tiltyard.store.numbers import readings, without_unit
from tiltyard.store.sheets import Shape, Sheet, SheetRow, folded, open_sheet

ROUNDS = Shape(
    ("match", "round", "task", "entrant", "opponent", "captured", "available"),
    ("mechanism", "match_status", "match_score", "match_cost_usd", "match_cost_estimated"),
)
PAIRS = Shape(("a", "b", "winner"))
SCORES = Shape(("episode", "task", "role", "entrant", "score"), ("status", "cost_usd", "cost_estimated"))

MAX_COST = 1e9
_SETTING = re.compile(r"game|rules_version|brief|(rules|options|sweep)\..+")
_TRUE = ("true", "yes", "y", "t", "wahr", "vrai", "verdadero", "vero", "waar", "verdadeiro")
_FALSE = ("false", "no", "n", "f", "falsch", "faux", "falso", "onwaar")
_WORDS = dict.fromkeys(_TRUE, 1.0) | dict.fromkeys(_FALSE, 0.0)
_ABSENT = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none"})
_WINNERS = {"a": 1.0, "b": 0.0, "tie": 0.5, "draw": 0.5}


@dataclass(frozen=True)
class Table:
    """It has matches if the file had rounds, pairs if it had pairs, and appearances if it had scores."""

    matches: list[Match] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)
    appearances: list[Appearance] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class _Spellings:
    """Names that differ only in letter case or width, or by a last full stop, are one name.

    It is spelled as in `chosen`, or else as it first was.
    """

    def __init__(self, chosen: Mapping[tuple[str, str], str]) -> None:
        self.chosen = dict(chosen)
        self._seen = Counter[tuple[str, str]]()

    def of(self, kind: str, text: str) -> str:
        self._seen[kind, text] += 1
        return self.chosen.setdefault((kind, folded(text)), text)

    def commonest(self) -> dict[tuple[str, str], str]:
        """Of spellings that are as common as each other, the first."""
        return {(kind, folded(text)): text for (kind, text), _ in reversed(self._seen.most_common())}

    def notes(self) -> list[str]:
        merged = {text: name for kind, text in self._seen if (name := self.chosen[kind, folded(text)]) != text}
        shown = ", ".join(f'"{text}" as "{name}"' for text, name in list(merged.items())[:5])
        return [f"Some names were spelled in more than one way, and read as one: {shown}."] if shown else []


class _Costs:
    """Only a cost can reach a thousand, so only there can "1,250" mean two things. The table's other numbers decide."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """Those that the costs show, or failing that the other columns."""
        costs, others = set[str](), set[str]()
        for _, row in self._sheet.rows():
            for column in row.keys() & {"cost_usd", "match_cost_usd", "score", "match_score", "available"}:
                found, is_cost = readings(without_unit(folded(row[column]))), column.endswith("cost_usd")
                if len(marks := [mark for mark, value in found.items() if is_cost or value <= 100]) == 1:
                    (costs if is_cost else others).update(marks)
        return costs or others

    def of(self, row: SheetRow, column: str) -> float | None:
        if (text := folded(row.get(column, ""))) in _ABSENT:
            return None
        found = {} if text.endswith("%") else readings(without_unit(text))
        if len(set(found.values())) > 1:
            # Programs write 1.125 between commas. Where the comma is the decimal mark, it seldom separates cells too.
            marks = self._decimal_marks or ({"."} if "." in text and self._sheet.separator == "," else set())
            if len(marks) != 1:
                small, large = sorted(found.values())
                raise ValueError(
                    f'{column} is "{row[column]}", which could be {small:g} or {large:.0f} dollars, and the other '
                    f"numbers do not show which. Write {small:.4f} or {large:.0f}."
                )
            found = {mark: found[mark] for mark in marks}
        if not found or min(found.values()) > MAX_COST:
            raise ValueError(f'{column} is "{row[column]}". Write a number of dollars, or leave it empty.')
        return min(found.values())


def read_table(path: Path) -> Table:
    sheet = open_sheet(path, (ROUNDS, PAIRS, SCORES))
    table = _read(sheet, path, names := _Spellings({}))
    if names.commonest() != names.chosen:
        table = _read(sheet, path, _Spellings(names.commonest()))
    return replace(table, notes=[*_mixed_settings(sheet, path), *table.notes])


def _mixed_settings(sheet: Sheet, path: Path) -> list[str]:
    """The wide table has the columns of a table of scores, and may hold results that are not comparable."""
    if sheet.shape is not SCORES or "rules_version" not in sheet.headings:
        return []
    settings = tuple(filter(_SETTING.fullmatch, sheet.headings))
    cells = {cell for _, row in open_sheet(path, [Shape(settings)]).rows() for cell in row.items()}
    counts = Counter(column for column, _ in cells)
    if not (mixed := [column for column in settings if counts[column] > 1]):
        return []
    return [f"These rows differ in {', '.join(mixed)}, and are pooled. Rank the bundles to keep them apart."]


def _read(sheet: Sheet, path: Path, names: _Spellings) -> Table:
    shape, costs = sheet.shape, _Costs(sheet)
    drafts: dict[str, _PartialMatch] = {}
    pairs = []
    seats: dict[tuple[str, str], Appearance] = {}
    for line, row in sheet.rows():
        try:
            if shape is PAIRS:
                pairs.append(_pair(row, names))
            elif shape is SCORES:
                _add_score(row, seats, names, costs)
            else:
                _add_round(row, line, drafts, names, costs)
        except ValueError as error:
            raise BadInput(f"{path}:{line}: {error}") from None
    matches = [match for draft in drafts.values() if (match := draft.finished())]
    if not matches and not pairs and all(seat.score is None for seat in seats.values()):
        raise BadInput(f"{path}: the table has a header and no results. Add a row for each.")
    if len({r.round for match in matches for side in match.sides for r in side.rounds}) > MAX_ROUNDS:
        raise BadInput(f"{path}: more than {MAX_ROUNDS} different round numbers. Count each match's rounds from 1.")
    appearances = [*seats.values(), *(seat for draft in drafts.values() for seat in draft.seats.values())]
    unscored = len({seat.episode for seat in appearances if seat.score is None})
    left_out = [f"{unscored} episode(s) are void, interrupted or without a score, and are left out."] * bool(unscored)
    return Table(matches, pairs, appearances, names.notes() + _gaps(drafts.values()) + left_out)


def _filled(row: SheetRow, column: str) -> str:
    if not row[column]:
        raise ValueError(f'"{column}" is empty. Fill it in, or remove the row.')
    return row[column]


def _two_entrants(row: SheetRow, columns: tuple[str, str], names: _Spellings) -> tuple[str, str]:
    one, other = (names.of("entrant", _filled(row, column)) for column in columns)
    if one == other:
        raise ValueError(f'"{one}" plays itself, and a ranking needs two entrants. Correct or remove the row.')
    return one, other


def _pair(row: SheetRow, names: _Spellings) -> Pair:
    a, b = _two_entrants(row, ("a", "b"), names)
    winner = folded(_filled(row, "winner"))
    if (outcome := ({folded(a): 1.0, folded(b): 0.0} | _WINNERS).get(winner)) is None:
        raise ValueError(f'the winner is "{row["winner"]}". Write a, b or tie.')
    return Pair(a, b, outcome)


def _number(text: str) -> float | None:
    """Of a folded cell whose value is under a thousand, so that a lone comma or point can only be the decimal mark."""
    found = readings(text.removesuffix("%").strip())
    return min(found.values()) / (100 if text.endswith("%") else 1) if found else None


def _share(row: SheetRow, column: str, wanted: str) -> float | None:
    if (text := folded(row[column])) in _ABSENT:
        return None
    value = _WORDS.get(text, _number(text))
    if value is None or value > 1 or (column == "captured" and value not in (0, 1)):
        raise ValueError(f'{column} is "{row[column]}". Write {wanted}, or leave it empty.')
    return value


def _score(row: SheetRow, column: str) -> float | None:
    if (text := folded(row.get(column, ""))) in _ABSENT:
        return None
    if (value := _number(text.removesuffix("%"))) is None or value > 100:
        raise ValueError(f'{column} is "{row[column]}". Write a number from 0 to 100, or leave it empty.')
    return value


def _appearance(
    row: SheetRow, prefix: str, episode: str, entrant: str, role: str, task: str, costs: _Costs
) -> Appearance:
    if (status := folded(row.get(prefix + "status", "")) or "complete") not in get_args(Status):
        raise ValueError(unknown("status", status, get_args(Status)))
    score, cost = _score(row, prefix + "score"), costs.of(row, prefix + "cost_usd")
    marked = prefix + "cost_estimated"
    estimated = marked in row and bool(_share(row, marked, "1 or 0"))
    return Appearance(
        episode, entrant, role, task, score if status == "complete" else None, status == "void", cost, estimated
    )


def _add_score(row: SheetRow, seats: dict[tuple[str, str], Appearance], names: _Spellings, costs: _Costs) -> None:
    episode = folded(_filled(row, "episode"))
    entrant, role, task = (names.of(column, _filled(row, column)) for column in ("entrant", "role", "task"))
    if (episode, role) in seats:
        raise ValueError(f"episode {row['episode']} already has a row for the role {role}. Keep one.")
    seats[episode, role] = _appearance(row, "", episode, entrant, role, task, costs)


@dataclass
class _PartialMatch:
    line: int
    task: str
    rounds: dict[str, dict[int, RoundOutcome]]
    mechanisms: set[str] = field(default_factory=set)
    seats: dict[str, Appearance] = field(default_factory=dict)

    @property
    def left_out(self) -> bool:
        return any(seat.score is None for seat in self.seats.values())

    def finished(self) -> Match | None:
        one, other = (MatchSide(name, tuple(own[n] for n in sorted(own))) for name, own in self.rounds.items())
        if self.left_out or all(r.captured is None and r.available is None for r in one.rounds + other.rounds):
            return None
        scores = [self.seats[name].score or 0 for name in self.rounds if name in self.seats]
        outcome = outcome_of(*scores) if len(scores) == 2 else outcome_from_rounds(one, other)
        return Match(self.task, tuple(sorted(self.mechanisms)), (one, other), outcome)


def _add_round(row: SheetRow, line: int, drafts: dict[str, _PartialMatch], names: _Spellings, costs: _Costs) -> None:
    match, task = _filled(row, "match"), names.of("task", _filled(row, "task"))
    entrant, opponent = _two_entrants(row, ("entrant", "opponent"), names)
    number = _number(folded(_filled(row, "round")))
    if number is None or not number.is_integer():
        raise ValueError(f'round is "{row["round"]}". Write a whole number, counting from 1.')
    draft = drafts.setdefault(folded(match), _PartialMatch(line, task, {entrant: {}, opponent: {}}))
    if task != draft.task or {entrant, opponent} != draft.rounds.keys():
        raise ValueError(
            f"match {match} is {' against '.join(draft.rounds)} on {draft.task} in line {draft.line}, and differs "
            "here. Give each match its own number."
        )
    if int(number) in draft.rounds[entrant]:
        raise ValueError(f"match {match} already has a row for {entrant} in round {int(number)}. Keep one.")
    captured, available = _share(row, "captured", "1 or 0"), _share(row, "available", "a share such as 0.95 or 95%")
    draft.rounds[entrant][int(number)] = RoundOutcome(
        int(number), None if captured is None else bool(captured), available
    )
    seat = _appearance(row, "match_", folded(match), entrant, "", task, costs)
    if seat.score is not None or folded(row.get("match_status", "")) not in ("", "complete"):
        draft.seats[entrant] = seat
    listed = (part.strip() for part in re.split(r"[+,;|]", folded(row.get("mechanism", ""))))
    draft.mechanisms.update(name for name in listed if name not in _ABSENT)


def _gaps(drafts: Iterable[_PartialMatch]) -> list[str]:
    def has_gap(draft: _PartialMatch) -> bool:
        one, other = draft.rounds.values()
        return one.keys() != other.keys() or any(None in outcome for outcome in (*one.values(), *other.values()))

    if not (lines := [draft.line for draft in drafts if has_gap(draft) and not draft.left_out]):
        return []
    return [f"{len(lines)} match(es) lack a row or a value, the first from line {lines[0]}. The rest of each was used."]
