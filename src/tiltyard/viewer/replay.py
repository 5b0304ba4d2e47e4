"""One episode's documents: the replay, its scores over time, its events and attachments, and its conversations."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import get_args

from tiltyard.compose import plugins
from tiltyard.core.episode import Manifest, RuleSet, Score
from tiltyard.core.events import Event, TimeExtended, of_kind
from tiltyard.core.game import AnyGame
from tiltyard.core.models import spend
from tiltyard.core.panel import Board, Mark, Panel, Track, Widget
from tiltyard.results.scoring import game_of, open_bundle
from tiltyard.store import chain
from tiltyard.store.reader import Bundle, read_bundle, read_start
from tiltyard.viewer.attachments import attachments
from tiltyard.viewer.conversations import conversation
from tiltyard.viewer.spending import running_spend
from tiltyard.viewer.timeline import Timeline, timeline
from tiltyard.viewer.transcript_rows import TranscriptRow, dollars, fields_as_text, has_attachments, row, why_ended

# About 10,000 events, which take a quarter of a second.
LONG_LOG = 4 << 20
PREVIEW_BYTES = 16 << 10

PAGE = 250
# Scoring every prefix takes time in the square of the log's length, so frames are spaced to visit this many events.
FRAME_WORK = 100_000
FEWEST_FRAMES, MOST_FRAMES = 12, 48


@dataclass(frozen=True)
class ScoreText:
    """One seat's score, as text. Each part has its name, its share from 0 to 1, and that share in words."""

    score: str
    parts: list[tuple[str, float, str]]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class ReplaySeat:
    role: str
    entrant: str
    final: ScoreText
    evidence: list[tuple[str, list[int]]]


@dataclass(frozen=True)
class Overview:
    """`status` is `playing` for as long as the referee is writing."""

    game: str
    task: str
    status: str
    reason: str
    rules: RuleSet
    created: str
    page: int
    conditions: list[tuple[str, str]]
    seats: list[ReplaySeat]
    timeline: Timeline
    widgets: Sequence[Widget]


class Replay:
    game: AnyGame
    bundle: Bundle

    def __init__(self, path: Path, rules: RuleSet, earlier: "Replay | None" = None) -> None:
        if earlier:
            game, bundle = earlier.game, read_bundle(path, earlier.game.facts, earlier.bundle)
        else:
            game, bundle = open_bundle(path)
        self.game, self.bundle, self._rules = game, bundle, rules
        self._roles = [seat.role for seat in bundle.manifest.seats]

    def names(self) -> Iterator[str]:
        """Every document but the scores at single events, which only a server works out."""
        yield from ("replay", "scores", "conversations")
        yield from (f"events-{number}" for number in range(-(-len(self.bundle.events) // PAGE)))
        yield from (f"attached-{event.seq}" for event in self.bundle.events if has_attachments(event.fact))

    def document(self, name: str) -> object | None:
        kind, _, digits = name.partition("-")
        events, number = self.bundle.events, int(digits) if digits.isdecimal() and len(digits) < 12 else None
        match kind, number:
            case "replay", None:
                return self.overview
            case "scores", None:
                return self._scores
            case "conversations", None:
                return self._conversations
            case "events", int(page):
                return [row(self.game, event) for event in events[page * PAGE : (page + 1) * PAGE]] or None
            case "attached", int(seq) if seq < len(events):
                return attachments(self.bundle, events[seq].fact, self._panel.withheld)
            case "score", int(seq) if seq < len(events):
                return self._scores_at(seq, self._rules)
        return None

    @cached_property
    def _panel(self) -> Panel:
        own, events = plugins.named_by(self.game.panel, "panel"), self.bundle.events
        return own(events, self._rules) if own else _generic_panel(self.game, events)

    @cached_property
    def _conversations(self) -> dict[str, object]:
        """It repeats what its pages need of the overview, so that a search of a season loads one document of each."""
        overview = self.overview
        seats = [
            {"entrant": seat.entrant, "score": seat.final.score}
            | vars(conversation(self.game, self.bundle, overview.timeline, number))
            for number, seat in enumerate(overview.seats)
        ]
        heading = {name: getattr(overview, name) for name in ("game", "task", "status", "reason", "rules", "created")}
        return heading | {"events": len(self.bundle.events), "seats": seats}

    @cached_property
    def overview(self) -> Overview:
        bundle, drawn, scores = self.bundle, self._panel, self.game.score(self.bundle.events, self._rules)
        return Overview(
            game=self.game.name,
            task=bundle.manifest.task.name,
            status="playing" if bundle.playing else bundle.ending.status,
            reason="" if bundle.playing else why_ended(bundle.ending.reason, bundle.ending.fault),
            rules=self._rules,
            created=bundle.manifest.created,
            page=PAGE,
            conditions=[*_conditions(bundle.manifest), *_time_lost(bundle.events), ("Head of the log", bundle.head)],
            seats=[
                ReplaySeat(
                    role=seat.role,
                    entrant=seat.entrant.name,
                    final=_score_text(scores[seat.role]),
                    evidence=_evidence(scores[seat.role], len(bundle.events)),
                )
                for seat in bundle.manifest.seats
            ],
            timeline=timeline(self.game, bundle.events, self._roles, drawn),
            widgets=drawn.widgets,
        )

    @cached_property
    def _scores(self) -> dict[str, object]:
        """The frames are at the game's own facts: first those that the timeline marks, then an even spread."""
        count, drawn = len(self.bundle.events), self.overview.timeline
        most = min(MOST_FRAMES, max(FEWEST_FRAMES, 2 * FRAME_WORK // max(count, 1)))
        notable = {*(mark.seq for mark in drawn.referee.marks), *(span.first for span in drawn.spans)}
        marked = _spread(sorted(notable), 2 * most // 3)
        others = _spread([event.seq for event, _ in of_kind(self.bundle.events, *self.game.facts)], most - len(marked))
        moments = sorted({0, *marked, *others})
        other = next(rules for rules in get_args(RuleSet) if rules != self._rules)
        return {
            "frames": [(seq, self._scores_at(seq, self._rules)) for seq in moments],
            "spend": [running_spend(self.bundle, role) for role in self._roles],
            "other": {"rules": other, "scores": [each.score for each in self._scores_at(count, other)]},
        }

    def _scores_at(self, seq: int, rules: RuleSet) -> list[ScoreText]:
        scores = self.game.score(self.bundle.events[: seq + 1], rules)
        return [_score_text(scores[role]) for role in self._roles]


@dataclass(frozen=True)
class ReplayPreview:
    """Shown while a long log is checked. It has no scores, since an early one could be taken for the result."""

    game: str
    task: str
    entrants: list[str]
    megabytes: int
    rows: list[TranscriptRow]


def preview(bundle: Path) -> ReplayPreview | None:
    """None for a log that is short enough to wait for."""
    log = bundle / chain.EVENTS
    if not os.path.isfile(log) or (size := os.path.getsize(log)) < LONG_LOG:
        return None
    game, manifest = game_of(bundle)
    rows = [row(game, event) for event in read_start(bundle, game.facts, PREVIEW_BYTES)]
    entrants = [seat.entrant.name for seat in manifest.seats]
    return ReplayPreview(game.name, manifest.task.name, entrants, round(size / 1e6), rows)


def _generic_panel(game: AnyGame, events: Sequence[Event]) -> Panel:
    """For a game that has no panel of its own: the latest fact of each kind, in the game's words."""
    latest: dict[str, Track] = defaultdict(Track)
    marks = []
    for event, fact in of_kind(events, *game.facts):
        if fact.source == "referee":
            words = game.describe(fact)
            latest[fact.type].set(event, "note", (words or fields_as_text(fact) or "seen")[:200])
            marks += [Mark(event.seq, "note", words)] if words else []
    rows = [(kind, [track]) for kind, track in latest.items()]
    return Panel([Board("What the referee saw", ["Latest"], rows)], marks)


def _spread(items: Sequence[int], most: int) -> Sequence[int]:
    return items[:: max(1, -(-len(items) // most))]


def _score_text(score: Score) -> ScoreText:
    parts = [(name, part, f"{part:.0%}") for name, part in score.parts.items()]
    return ScoreText(f"{score.score:.1f}", parts, score.notes)


def _evidence(score: Score, count: int) -> list[tuple[str, list[int]]]:
    names = dict.fromkeys([*score.parts, *score.evidence])
    return [(name, [seq for seq in score.evidence.get(name, ()) if 0 <= seq < count]) for name in names]


def _time_lost(events: Sequence[Event]) -> Iterator[tuple[str, str]]:
    for role, spent in spend(events).items():
        errors, limits = spent.seconds_lost_to_errors, spent.seconds_lost_to_rate_limits
        extra = sum(fact.seconds for _, fact in of_kind(events, TimeExtended) if fact.seat == role)
        if errors or limits or extra:
            words = f"{errors:,.1f} s to errors and {limits:,.1f} s to rate limits; {extra:,.1f} s of extra time given"
            yield f"Time that {role} lost to its provider", words


def _conditions(manifest: Manifest) -> list[tuple[str, str]]:
    def listed(values: dict[str, object]) -> str:
        return ", ".join(f"{k} {v if isinstance(v, str) else json.dumps(v)}" for k, v in values.items()) or "none"

    return [
        *((f"Seat {seat.role}", listed(seat.entrant.model_dump(exclude_defaults=True))) for seat in manifest.seats),
        ("Task", f"{manifest.task.name} {manifest.task.digest}"),
        (f"Rules, version {manifest.rules_version}", listed(dict(manifest.rules))),
        ("Budget for a seat", "none" if manifest.budget_usd is None else dollars(manifest.budget_usd)),
        ("Turns for a seat", "no limit" if manifest.turns is None else f"{manifest.turns:,}"),
        ("Tokens for a seat", "no limit" if manifest.tokens is None else f"{manifest.tokens:,}"),
        ("Seed", f"{manifest.seed}, attempt {manifest.attempt}"),
        ("Images", listed(dict(manifest.images))),
        ("Sandbox", listed(manifest.sandbox.model_dump(exclude_defaults=True))),
        ("Recorded by", f"Tiltyard {manifest.tiltyard}"),
    ]
