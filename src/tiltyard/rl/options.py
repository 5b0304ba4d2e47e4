"""The options that both kinds of environment take."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from tiltyard.compose.plugins import DEFAULT_BACKEND
from tiltyard.core.episode import RuleSet
from tiltyard.core.values import Duration, Frozen

ONE_SEAT_STEPS = 100


class EnvOptions(Frozen):
    """Without `max_steps`, a one-seat game has ONE_SEAT_STEPS, and a real-time one as many as its time allows."""

    max_steps: int | None = Field(default=None, ge=1)
    timeout: Duration = 120
    reward: Literal["final", "live"] = "final"
    out: Path | None = Path("runs")
    settings: dict[str, Any] | None = None
    rules: RuleSet = "strict"
    briefs: dict[str, Path] | None = None
    budget: float | None = None
    backend: str = DEFAULT_BACKEND
    # Trainers pass it to every environment.
    render_mode: None = None
