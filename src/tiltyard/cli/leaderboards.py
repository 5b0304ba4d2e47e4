"""Prints a ranking: who leads, then the table, then what its headings mean."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tiltyard.analysis.estimates import shown
from tiltyard.analysis.grouping import group_by
from tiltyard.analysis.leaderboard import Leaderboard, Standing
from tiltyard.cli.layout import paragraph, show_table
from tiltyard.core.matches import ESTIMATE_NOTE

_SHORT = {"attack": "att", "defense": "def", "availability": "avail", "mean cost": "cost"}


def print_leaderboard(board: Leaderboard, *, details: bool = False) -> None:
    explained: set[tuple[str, str]] = set()
    for number, division in enumerate(board.divisions or [board]):
        if division.label:
            paragraph(division.label, "bold reverse", gap=bool(number))
        _print_division(division, details, explained)
    for note in board.notes if board.divisions else ():
        paragraph(note, "yellow")


def _print_division(board: Leaderboard, details: bool, explained: set[tuple[str, str]]) -> None:
    """A term that is in `explained` is not explained again."""
    for sentence in _leaders(board):
        paragraph(sentence, "bold")
    paragraph(board.title, gap=True)
    used = [*_print_standings(board), *"*" * any(standing.provisional for standing in board.entrants)]
    for term, meaning in board.terms.items():
        if term in used and (term, meaning) not in explained:
            explained.add((term, meaning))
            paragraph(f"{_SHORT.get(term, term)}: {meaning}.", "dim")
    if any(standing.cost_estimated for standing in board.entrants):
        paragraph(ESTIMATE_NOTE, "dim")
    for note in board.notes:
        paragraph(note, "yellow")
    if details:
        _print_details(board)
    _show_titled("Next matches", ["a", "b", "task"], [[m.a, m.b, m.task or ""] for m in board.next], None)


def _number(board: Leaderboard, value: float) -> str:
    return format(value, "z.2f" if board.model == "bradley-terry" else "z.1f")


def _leaders(board: Leaderboard) -> Iterator[str]:
    roles = group_by(board.entrants, lambda standing: standing.role)
    for role, (first, *rest) in roles.items():
        start, score = f"As {role}, " * (len(roles) > 1), _number(board, first.score)
        if not rest:
            yield f"{start}{first.name} scores {score}. It is the only entrant, so there is no order to give."
        elif score == _number(board, rest[0].score):
            yield f"{start}{first.name} and {rest[0].name} are level at the top, with {score}."
        else:
            clear = first.rank_high == 1 if first.rank_high else all(first.low > other.high for other in rest)
            verdict = "The lead is clear" if clear else "The lead could be luck"
            yield f"{start}{first.name} leads {rest[0].name}, by {score} to {_number(board, rest[0].score)}. {verdict}."


def _print_standings(board: Leaderboard) -> list[str]:
    """Returns the terms that it used as headings."""

    def part(name: str) -> Callable[[Standing], float | None]:
        return lambda standing: (standing.parts or {}).get(name)

    def cost(standing: Standing) -> str | None:
        if standing.cost_usd is None or not any(each.cost_usd for each in board.entrants):
            return None
        return "~" * standing.cost_estimated + shown(standing.cost_usd, "usd")

    columns: list[tuple[str, Callable[[Standing], Any], str]] = [
        ("role", lambda s: s.role, ""),
        ("entrant", lambda s: s.name + " *" * s.provisional, ""),
        ("strength" if board.model == "bradley-terry" else "score", lambda s: _number(board, s.score), ""),
        (
            "90% interval",
            lambda s: "too few" if s.too_few else f"{_number(board, s.low)}..{_number(board, s.high)}",
            "",
        ),
        ("rank", lambda s: s.rank_low and "-".join(map(str, dict.fromkeys((s.rank_low, s.rank_high)))), ""),
        ("played", lambda s: s.matches, ","),
        ("tasks", lambda s: s.n if board.interval == "tasks-like-these" else None, ","),
        ("won", lambda s: s.win_rate, ".0%"),
        ("void", lambda s: s.void if any(each.void for each in board.entrants) else None, ","),
        ("mean cost", cost, ""),
        *((name, part(name), ".0%") for name in ("attack", "defense", "availability")),
    ]
    columns = [column for column in columns if any(column[1](standing) is not None for standing in board.entrants)]
    rows = [
        ["" if (value := read(standing)) is None else format(value, form) for _, read, form in columns]
        for standing in board.entrants
    ]
    headings = [heading for heading, _, _ in columns]
    show_table([_SHORT.get(heading, heading) for heading in headings], rows, 2 if board.model == "means" else 1)
    return headings


def _show_titled(
    title: str, headings: Sequence[str], rows: Sequence[Sequence[str]], labels: int | None, note: str = ""
) -> None:
    if rows:
        paragraph(title, "bold", gap=True)
        show_table(headings, rows, labels)
        if note:
            paragraph(note, "dim")


def _print_details(board: Leaderboard) -> None:
    tasks = [
        [
            t.name,
            ", ".join(t.mechanisms),
            str(t.matches),
            f"{t.difficulty:+z.2f} ±{t.margin:.2f}",
            f"{t.discrimination:.2f}",
        ]
        for t in board.tasks
    ]
    note = (
        "Difficulty is in logits (log odds) above the average task. Discrimination, which averages 1, is how sharply "
        "the task separates strong entrants from weak ones."
    )
    headings = ["task", "mechanisms", "matches", "difficulty", "discrimination"]
    _show_titled("Tasks, from the hardest to capture a flag on", headings, tasks, 2, note)
    specialities = [
        [standing.name, *(f"{s.attack:+z.1f}/{s.defense:+z.1f}" for s in standing.specialities)]
        for standing in board.entrants
        if standing.specialities
    ]
    mechanisms = [speciality.mechanism for speciality in board.entrants[0].specialities]
    note = "Attack/defense on each kind of flaw, in logits above the entrant's own general level."
    _show_titled("Specialities", ["entrant", *mechanisms], specialities, 1, note)
    records = [
        [r.a, r.b, str(r.wins), str(r.losses), str(r.ties), f"{r.p:.3f}", f"{r.p_adjusted:.3f}"]
        for r in board.head_to_head
    ]
    note = "p is the chance of so uneven a record between equals (a sign test). Holm p allows for testing every pair."
    _show_titled("Head to head", ["a", "b", "won", "lost", "tied", "p", "Holm p"], records, 2, note)
    if (check := board.cross_check) and check.kendall_tau is not None:
        other = "Bradley-Terry" + ", regularised" * check.regularised
        paragraph(
            f"Cross-check: this order agrees with one from wins alone ({other}) by {check.kendall_tau:.2f}, where 1 is "
            "the same order and -1 its reverse (Kendall's tau).",
            gap=True,
        )
