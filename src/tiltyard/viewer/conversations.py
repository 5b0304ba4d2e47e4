"""Each seat's part in an episode as a conversation, in the order of cause, with what the referee saw meanwhile."""

import json
import shlex
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from tiltyard.core.errors import TiltyardError
from tiltyard.core.events import AgentOutput, Event, Seated, ToolCalled, ToolReplied, of_kind
from tiltyard.core.game import AnyGame
from tiltyard.core.models import ModelCalled, ModelReplied
from tiltyard.core.values import as_text, counted
from tiltyard.results.conversation import ConversationTurn, turns
from tiltyard.store.reader import Bundle, read_blob
from tiltyard.viewer.attachments import MAX_SHOWN, problem_in
from tiltyard.viewer.spending import running_spend
from tiltyard.viewer.timeline import REFEREE, Timeline
from tiltyard.viewer.transcript_rows import value_as_text, words_for

MAX_SEEN = 300
EntryKind = Literal["prompt", "reasoning", "reply", "command", "output", "terminal", "printed", "remark"]
# An agent's other streams are what it printed.
_STREAMS: dict[str, EntryKind] = {"prompt": "prompt", "command": "command", "terminal": "terminal", "harness": "remark"}
_COMMANDS = ("command", "cmd")
_NO_OUTPUT = "No later request gave the model this output."


@dataclass
class ConversationEntry:
    """`seq` is the event that recorded it. `note` says what is left out, or why there is no text."""

    kind: EntryKind
    label: str
    seq: int
    text: str
    note: str = ""

    def __post_init__(self) -> None:
        if len(self.text) > MAX_SHOWN:
            self.note = f"The first {MAX_SHOWN:,} of {len(self.text):,} characters. The bundle has them all."
            self.text = self.text[:MAX_SHOWN]


@dataclass
class ReadableTurn:
    """It begins at the event `first`. `spent` is the seat's total so far, and `about` what this model call used.

    Each of `seen` is an event that the referee recorded meanwhile: its number, its time, its type and its words.
    """

    first: int
    time: int
    about: str = ""
    spent: str = ""
    entries: list[ConversationEntry] = field(default_factory=list)
    seen: list[tuple[int, int, str, str]] = field(default_factory=list)


@dataclass(frozen=True)
class SeatConversation:
    role: str
    spent: str
    problem: str
    turns: list[ReadableTurn]


def conversation(game: AnyGame, bundle: Bundle, timeline: Timeline, seat: int) -> SeatConversation:
    role, problem = timeline.seats[seat].name, ""
    reader, spent = _SeatReader(game, bundle, timeline, seat), running_spend(bundle, role)
    totals = {state.seq: state.text for state in reversed(spent)}
    try:
        for turn in turns(bundle, role):
            reader.add_call(turn, totals[turn.event.seq])
    except TiltyardError as error:
        problem = f"The rest of its model calls cannot be read: {problem_in(bundle, error)}"
    return SeatConversation(role, spent[-1].text if spent else "", problem, reader.finish())


class _SeatReader:
    """A turn is a model call. For a seat with no model, it is a command, or its output until something happens."""

    def __init__(self, game: AnyGame, bundle: Bundle, timeline: Timeline, seat: int) -> None:
        self._game, self._bundle, self._timeline, self._seat = game, bundle, timeline, seat
        self._turns: list[ReadableTurn] = []
        self._awaited: list[tuple[str, ConversationEntry]] = []

    def add_call(self, turn: ConversationTurn, spent: str) -> None:
        asked, entries = turn.fact.call, []
        if not turn.prompt:
            entries.append(ConversationEntry("prompt", "request", asked, as_text(turn.bodies.request)))
        for message in turn.new:
            if message.role != "tool":
                label = "system prompt" if message.role == "system" else "prompt"
                entries.append(ConversationEntry("prompt", label, asked, message.text))
            elif not self._answer(message.call, output := ConversationEntry("output", "output", asked, message.text)):
                entries.append(output)
        entries += _reply(turn)
        calls = [message.call for message in turn.reply if message.role == "call"]
        outputs = [entry for entry in entries if entry.note == _NO_OUTPUT]
        self._awaited += reversed(list(zip(calls, outputs, strict=True)))
        about = words_for(self._game, turn.fact)
        self._turns.append(ReadableTurn(asked, self._timeline.times[asked], about, spent, entries))

    def _answer(self, call: str, output: ConversationEntry) -> bool:
        """Puts an output after its command. One that names no call answers the latest turn's first open command."""
        for at in reversed(range(len(self._awaited))):
            if call in ("", self._awaited[at][0]):
                vars(self._awaited.pop(at)[1]).update(vars(output))
                return True
        return False

    def finish(self) -> list[ReadableTurn]:
        """Gives each turn the other events of its time."""
        own = [event for event in self._bundle.events if self._timeline.lane[event.seq] == self._seat]
        has_model = bool(self._turns)
        # Tool calls stand in for the commands of a seat that shows none.
        calls_only = not has_model and not any(
            f.stream in ("command", "terminal") for _, f in of_kind(own, AgentOutput)
        )
        waiting = deque(self._turns)
        self._turns = [waiting.popleft() if has_model else ReadableTurn(0, 0)]
        for event, time in self._events():
            while waiting and (waiting[0].first == event.seq or waiting[0].time < time):
                self._turns.append(waiting.popleft())
            if entry := self._entry(event, has_model=has_model, calls_only=calls_only):
                if not has_model and self._begins_turn(entry):
                    self._turns.append(ReadableTurn(event.seq, time))
                _append(self._turns[-1].entries, entry)
            elif not isinstance(event.fact, ModelCalled | ModelReplied | AgentOutput):
                words = words_for(self._game, event.fact, MAX_SEEN)
                self._turns[-1].seen.append((event.seq, time, event.fact.type, words))
        return [*self._turns, *waiting]

    def _events(self) -> Iterator[tuple[Event, int]]:
        """The seat's own, and the referee's that are not routine."""
        routine = set(self._timeline.routine)
        for seq, time in self._timeline.as_it_happened():
            if self._timeline.lane[seq] in (self._seat, REFEREE) and seq not in routine:
                yield self._bundle.events[seq], time

    def _entry(self, event: Event, *, has_model: bool, calls_only: bool) -> ConversationEntry | None:
        match fact := event.fact:
            case AgentOutput() if not (has_model and fact.stream == "prompt"):
                kind = _STREAMS.get(fact.stream, "printed" if has_model else "output")
                return ConversationEntry(kind, fact.stream, event.seq, fact.text)
            case Seated() if not has_model:
                return self._brief(event, fact)
            case ToolCalled() if calls_only:
                return ConversationEntry("command", fact.tool, event.seq, _as_typed(fact.arguments))
            case ToolReplied() if calls_only:
                return ConversationEntry("output", "output", event.seq, _as_typed(fact.reply) + "\n")
        return None

    def _brief(self, event: Event, fact: Seated) -> ConversationEntry:
        try:
            return ConversationEntry("prompt", "brief", event.seq, as_text(read_blob(self._bundle.path, fact.brief)))
        except TiltyardError as error:
            return ConversationEntry("prompt", "brief", event.seq, "", problem_in(self._bundle, error))

    def _begins_turn(self, entry: ConversationEntry) -> bool:
        turn = self._turns[-1]
        if not turn.entries:
            return False
        return entry.kind in ("command", "prompt") or (turn.entries[0].kind != "command" and bool(turn.seen))


def _append(entries: list[ConversationEntry], entry: ConversationEntry) -> None:
    """A stream is recorded in pieces, which are joined again."""
    # Beside a model's turn, what was printed is in one fold for each stream, however the streams alternated.
    candidates = entries if entry.kind == "printed" else entries[-1:]
    last = next((each for each in reversed(candidates) if (each.kind, each.label) == (entry.kind, entry.label)), None)
    if last and len(last.text) + len(entry.text) <= MAX_SHOWN:
        last.text += entry.text
    else:
        entries.append(entry)


def _reply(turn: ConversationTurn) -> Iterator[ConversationEntry]:
    seq, hidden = turn.event.seq, turn.fact.usage.reasoning
    if turn.reasoning or hidden:
        note = "" if turn.reasoning else f"{counted(hidden, 'token')}, which the provider did not show."
        yield ConversationEntry("reasoning", "reasoning", seq, turn.reasoning, note)
    for message in turn.reply:
        if message.role == "call":
            yield ConversationEntry("command", message.tool, seq, _arguments(message.text))
            yield ConversationEntry("output", "output", seq, "", _NO_OUTPUT)
        else:
            yield ConversationEntry("reply", "reply", seq, message.text)
    if not turn.reply and not turn.reasoning:
        yield ConversationEntry("remark", "response", seq, as_text(turn.bodies.response), "It has no words or calls.")


def _arguments(text: str) -> str:
    try:
        return _as_typed(arguments) if isinstance(arguments := json.loads(text), dict) else text
    except (ValueError, RecursionError):
        return text


def _as_typed(arguments: Mapping[str, object]) -> str:
    """A shell's command comes first and bare, and each other argument has a line. Text loses JSON's escapes."""
    lines = []
    for name, value in sorted(arguments.items(), key=lambda item: item[0] not in _COMMANDS):
        if name in _COMMANDS and isinstance(value, list):
            lines.append(shlex.join(map(value_as_text, value)))
        else:
            lines.append(value_as_text(value) if name in _COMMANDS else f"{name}: {value_as_text(value)}")
    return "\n".join(lines)
