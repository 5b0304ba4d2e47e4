"""A seat's model calls, read back from its bundle as a conversation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from tiltyard.core.events import Event, of_kind
from tiltyard.core.models import Api, ModelCalled, ModelReplied, Transcript, transcript
from tiltyard.gateway.apis.conversation import Message
from tiltyard.gateway.messages import reply_messages, request_messages
from tiltyard.gateway.transcripts import RECENT_CALLS
from tiltyard.store.reader import Bundle, read_blob


@dataclass(frozen=True)
class ConversationTurn:
    """`prompt` is the whole of the request, and `new` is the part of it that no earlier request or reply held."""

    event: Event
    fact: ModelReplied
    prompt: list[Message]
    new: list[Message]
    reply: list[Message]


def turns(bundle: Bundle, role: str) -> Iterator[ConversationTurn]:
    seen = Counter[Message]()
    for event, fact, api, bodies in _calls(bundle, role, None):
        prompt, times, new = request_messages(api, bodies.request), Counter[Message](), []
        for message in prompt:
            times[message] += 1
            if times[message] > seen[message] and message.role not in ("assistant", "call"):
                new.append(message)
        seen |= times
        yield ConversationTurn(event, fact, prompt, new, reply_messages(api, bodies.response))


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
