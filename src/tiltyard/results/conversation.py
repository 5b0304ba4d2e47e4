"""A seat's model calls, read back from its bundle as a conversation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from tiltyard.core.events import Event, of_kind
from tiltyard.core.models import Api, ModelCalled, ModelReplied, Transcript, transcript
from tiltyard.gateway.apis.conversation import Message
from tiltyard.gateway.messages import reply_messages, reply_reasoning
from tiltyard.gateway.request_reader import RequestReader
from tiltyard.gateway.transcripts import RECENT_CALLS
from tiltyard.store.reader import Bundle, read_blob

_BY_THE_MODEL = ("assistant", "call")


@dataclass(frozen=True)
class ConversationTurn:
    """`prompt` is the whole of the request, and `new` is the part of it that no earlier request or reply held."""

    event: Event
    fact: ModelReplied
    prompt: list[Message]
    new: list[Message]
    reply: list[Message]
    reasoning: str
    bodies: Transcript


def turns(bundle: Bundle, role: str) -> Iterator[ConversationTurn]:
    requests, seen, reply = RequestReader(), Counter[Message](), list[Message]()
    for event, fact, api, bodies in _calls(bundle, role, None):
        (prompt, known), new = requests.read(api, bodies.request), []
        answers = _answers(prompt, reply)
        for at in (*range(known.start), *range(min(known.stop, answers), len(prompt))):
            if (message := prompt[at]).role in _BY_THE_MODEL:
                continue
            if not seen[message] or at >= answers or prompt[: at + 1].count(message) > seen[message]:
                new.append(message)
                seen[message] += 1
        reply, reasoning = reply_messages(api, bodies.response), reply_reasoning(api, bodies.response)
        yield ConversationTurn(event, fact, prompt, new, reply, reasoning, bodies)


def _answers(prompt: Sequence[Message], reply: Sequence[Message]) -> int:
    """Where the answers to the last reply begin. They are new even if they read like ones that were since dropped."""
    for at in reversed(range(len(prompt))):
        if prompt[at].role in _BY_THE_MODEL:
            return at + 1 if prompt[at] in reply else len(prompt)
    return len(prompt)


def last_replies(bundle: Bundle, role: str, most: int) -> Iterator[tuple[Event, Sequence[Message]]]:
    for event, _, api, bodies in _calls(bundle, role, most):
        yield event, reply_messages(api, bodies.response)


def _calls(bundle: Bundle, role: str, most: int | None) -> Iterator[tuple[Event, ModelReplied, Api, Transcript]]:
    """The last `most` model calls, or all. Requests that only count tokens are left out."""
    apis = {
        event.seq: fact.api
        for event, fact in of_kind(bundle.events, ModelCalled)
        if fact.seat == role
        and not fact.path.partition("?")[0].endswith(("count_tokens", "input_tokens", "countTokens"))
    }
    replies = [(event, fact) for event, fact in of_kind(bundle.events, ModelReplied) if fact.call in apis]
    known: dict[str, Transcript] = {}
    for event, fact in replies[-(most or 0) :]:
        known[fact.transcript] = bodies = transcript(fact, partial(read_blob, bundle.path), known)
        if len(known) > RECENT_CALLS:
            del known[next(iter(known))]
        yield event, fact, apis[fact.call], bodies
