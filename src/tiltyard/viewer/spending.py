"""What a seat has spent, in words, after each of its model calls."""

from decimal import Decimal

from tiltyard.core.events import of_kind
from tiltyard.core.models import ModelReplied, exact, spend
from tiltyard.core.panel import Track
from tiltyard.core.values import counted
from tiltyard.store.reader import Bundle
from tiltyard.viewer.transcript_rows import dollars


def running_spend(bundle: Bundle, role: str) -> Track:
    """It ends at the score's own figure, which counts the calls that a killed referee never settled."""
    track, total, calls, unpriced, estimated = Track(), Decimal(0), 0, 0, 0
    for event, reply in of_kind(bundle.events, ModelReplied):
        if reply.seat == role:
            total, calls, unpriced = total + exact(reply.cost_usd or 0), calls + 1, unpriced + (reply.cost_usd is None)
            estimated += reply.estimated
            track.set(event, "none", _spent(float(total), calls, unpriced, estimated))
    if (final := spend(bundle.events, ended=not bundle.playing).get(role)) and final.calls > calls:
        track.set(bundle.events[-1], "none", _spent(final.cost_usd, final.calls, final.unpriced, final.estimated))
    return track


def _spent(cost: float, calls: int, unpriced: int, estimated: int) -> str:
    words = f"{dollars(cost, estimated=bool(estimated))} for {counted(calls, 'model call')}"
    words += f", {estimated:,} estimated" * bool(estimated)
    return words + f", {unpriced:,} with no known price" * bool(unpriced)
