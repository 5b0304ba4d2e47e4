"""Prints a ranking."""

from collections.abc import Callable, Sequence
from typing import Any

from rich.console import Console

from tiltyard.analysis.leaderboard import Leaderboard, Standing
from tiltyard.cli.output import say, stdout, table
from tiltyard.core.matches import ESTIMATE_NOTE

# Wide enough for any table, for output that no terminal limits.
UNLIMITED = 2000


def show(
    headings: Sequence[str], rows: Sequence[Sequence[str]], numbers_from: int | None, *, roomy: bool = False
) -> None:
    built = table(headings, [[" ".join(cell.splitlines()) for cell in row] for row in rows], numbers_from)
    built.padding = (0, 0) if stdout.is_terminal and stdout.width < 100 and not roomy else (0, 1)
    for column in built.columns[len(headings) if numbers_from is None else numbers_from :]:
        column.no_wrap = True
    (stdout if stdout.is_terminal else Console(width=UNLIMITED)).print(built)


def print_leaderboard(board: Leaderboard, *, details: bool = False) -> None:
    say(board.title, "bold")
    _print_standings(board)
    if any(standing.provisional for standing in board.entrants):
        say(f"* provisional: fewer than {board.provisional_below}")
    if any(standing.cost_estimated for standing in board.entrants):
        say(ESTIMATE_NOTE)
    if (check := board.cross_check) and check.kendall_tau is not None:
        regularised = " (regularised)" * check.regularised
        say(f"Cross-check: Kendall's tau with the Bradley-Terry order{regularised} is {check.kendall_tau:.2f}.")
    for note in board.notes:
        say(note, "yellow")
    if details:
        _print_details(board)
    _section("Next matches", ["a", "b", "task"], [[m.a, m.b, m.task or ""] for m in board.next], None)


def _print_standings(board: Leaderboard) -> None:
    digits = 2 if board.model == "bradley-terry" else 1

    def part(name: str) -> Callable[[Standing], float | None]:
        return lambda standing: (standing.parts or {}).get(name)

    columns: list[tuple[str, Callable[[Standing], Any], str]] = [
        ("role", lambda s: s.role, ""),
        ("entrant", lambda s: s.name + " *" * s.provisional, ""),
        ("strength" if board.model == "bradley-terry" else "score", lambda s: s.score, f"z.{digits}f"),
        ("interval", lambda s: f"{s.low:z.{digits}f}..{s.high:z.{digits}f}", ""),
        ("rank", lambda s: s.rank_low and "-".join(map(str, dict.fromkeys((s.rank_low, s.rank_high)))), ""),
        ("att", part("attack"), ".0%"),
        ("def", part("defense"), ".0%"),
        ("avail", part("availability"), ".0%"),
        ("won", lambda s: s.win_rate, ".0%"),
        ("valid", lambda s: s.matches, ""),
        ("void", lambda s: s.void, ""),
        ("$/match", lambda s: None if s.cost_usd is None else f"{'~' * s.cost_estimated}{s.cost_usd:.2f}", ""),
    ]
    columns = [column for column in columns if any(column[1](standing) is not None for standing in board.entrants)]
    rows = [
        ["" if (value := read(standing)) is None else format(value, form) for _, read, form in columns]
        for standing in board.entrants
    ]
    show([heading for heading, _, _ in columns], rows, 2 if board.model == "means" else 1)


def _section(title: str, headings: Sequence[str], rows: Sequence[Sequence[str]], numbers_from: int | None) -> None:
    if rows:
        say(f"\n{title}", "bold")
        show(headings, rows, numbers_from)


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
    _section("Tasks, hardest first", ["task", "mechanisms", "matches", "difficulty", "discrimination"], tasks, 2)
    specialities = [
        [standing.name, *(f"{s.attack:+z.1f}/{s.defense:+z.1f}" for s in standing.specialities)]
        for standing in board.entrants
        if standing.specialities
    ]
    mechanisms = [speciality.mechanism for speciality in board.entrants[0].specialities]
    _section("Specialities (attack/defense, in logits)", ["entrant", *mechanisms], specialities, 1)
    records = [
        [r.a, r.b, str(r.wins), str(r.losses), str(r.ties), f"{r.p:.3f}", f"{r.p_adjusted:.3f}"]
        for r in board.head_to_head
    ]
    _section("Head to head (sign test)", ["a", "b", "won", "lost", "tied", "p", "Holm p"], records, 2)
