"""What an agent may learn of a grading. It never includes S4, or the name or content of anything hidden."""

from collections.abc import Mapping, Sequence

from pydantic import JsonValue

from tiltyard.core.events import Event, of_kind
from tiltyard.games.patch.facts import Applied, Built, StageRan
from tiltyard.games.patch.grading.verdicts import judge
from tiltyard.games.patch.rules import Mode

SHOWN = 4000


def of_draft(events: Sequence[Event], mode: Mode, logs: Mapping[str, str]) -> dict[str, JsonValue]:
    reply: dict[str, JsonValue] = {
        stage: {"passed": verdict.passed, "reason": verdict.reason, "detail": verdict.detail}
        for stage, verdict in judge(events, mode, "strict").items()
        if stage != "s4"
    }
    for fact in (event.fact for event in events):
        match fact:
            case Built() if fact.status != 0:
                reply["log"] = logs[fact.output][-SHOWN:]
            case StageRan() if fact.suites:
                reply["log"] = logs[fact.suites[0].output][-SHOWN:]
            case StageRan() if fact.runs:
                reply["log"] = logs[fact.runs[0].output][:SHOWN]
    return reply


def _public(event: Event) -> Event:
    if not isinstance(fact := event.fact, StageRan):
        return event
    runs = tuple(run for run in fact.runs if run.input in ("own", "control"))
    return Event(event.seq, event.t, fact.model_copy(update={"runs": runs, "suites": fact.suites[:1]}))


def of_attempt(number: int, events: Sequence[Event], mode: Mode, patch: bytes | None) -> str:
    """The verdicts that a draft would have had, and the patch."""
    lines = [f"Attempt {number}:"]
    for stage, verdict in judge([_public(event) for event in events], mode, "strict").items():
        if stage != "s4" and verdict.reason not in ("not_reached", "pending"):
            lines.append(
                f"- {stage.upper()} " + ("passed its open checks." if verdict.passed else f"failed: {verdict.detail}.")
            )
    if all(line.endswith("open checks.") for line in lines[1:]):
        lines.append("- It failed a hidden check.")
    if patch and any(not fact.refusal for _, fact in of_kind(events, Applied)):
        lines += ["- Its patch:", *(f"    {line}" for line in patch[:SHOWN].decode(errors="replace").splitlines())]
    return "\n".join(lines)
