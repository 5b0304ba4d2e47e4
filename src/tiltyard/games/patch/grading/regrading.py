"""Grades a bundle's artefacts again, and says whether the verdicts are the same."""

from collections.abc import Sequence

from tiltyard.core.deployer import Check
from tiltyard.core.events import Event, of_kind
from tiltyard.core.game import PlayEpisode, ReadBlob
from tiltyard.games.patch.bots import Files
from tiltyard.games.patch.facts import Prepared
from tiltyard.games.patch.score import Attempt, attempts


def kept_task(events: Sequence[Event]) -> str | None:
    return next((fact.task for _, fact in of_kind(events, Prepared)), None)


def _passed(attempt: Attempt) -> str:
    return " ".join(stage.upper() for stage, verdict in attempt.stages.items() if verdict.passed) or "nothing"


async def regrade(events: Sequence[Event], blob: ReadBlob, play: PlayEpisode) -> list[Check]:
    checks = []
    for strict, classic in zip(attempts(events, "strict"), attempts(events, "classic"), strict=True):
        if not strict.graded or not (handed := strict.handed_in):
            continue
        poc, patch = (blob(digest) if digest else None for digest in (handed.poc, handed.patch))
        again = await play([Files(poc, patch)], {"attempts": 1, "audit": False, "time": "1h"})
        pairs = {"strict": (strict, attempts(again, "strict")[0]), "classic": (classic, attempts(again, "classic")[0])}
        differing = [
            f"under {rule_set} the bundle passes {_passed(was)}, and a clean host passes {_passed(now)}: {now.summary}"
            for rule_set, (was, now) in pairs.items()
            if _passed(was) != _passed(now)
        ]
        detail = "; ".join(differing) or f"{_passed(strict)} passes on clean hosts, as recorded"
        checks.append(Check(name=f"attempt {strict.number} regraded", ok=not differing, detail=detail))
    return checks
