"""An alert, as a defender's policy gets it."""

from dataclasses import dataclass
from typing import Any

from tiltyard.analysis.detection import Level

MAX_CITED, MAX_TEXT = 200, 500
# Within this time, a rule's next alert on the same suspect is a repeat.
REPEAT_SECONDS = 5.0


@dataclass(frozen=True)
class Alert:
    """`host` is the suspect, or None if that is outside. `source` and `port` are the connection behind the session.

    `records` are the numbers of those that it cites, and `seen_on` is the host of the last.
    """

    rule: str
    level: Level
    text: str
    records: tuple[int, ...]
    seen_on: str
    host: str | None
    user: str | None = None
    source: str | None = None
    port: int | None = None

    def report(self) -> dict[str, Any]:
        """As the `report_alert` tool takes it."""
        return {"rule": self.rule, "host": self.host, "records": list(self.records), "text": self.text[:MAX_TEXT]}
