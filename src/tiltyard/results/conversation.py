"""A seat's model calls, read back from its bundle as a conversation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from tiltyard.core.events import Event
from tiltyard.core.models import Api, ModelCalled, ModelReplied, Transcript, transcript
from tiltyard.gateway.apis.conversation import Message
from tiltyard.gateway.messages import reply_messages, request_messages
from tiltyard.gateway.transcripts import RECENT_CALLS
from tiltyard.store.reader import Bundle, read_blob


@dataclass(frozen=True)
class ConversationTurn:
    """`prompt` is the whole of the request, and `news` is the part of it that the model had not heard or said."""

    event: Event
    fact: ModelReplied
    prompt: list[Message]
    news: list[Message]
    reply: list[Message]


def turns(bundle: Bundle, role: str) -> Iterator[ConversationTurn]:
    heard = Counter[Message]()
    for event, fact, api, bodies in _calls(bundle, role, None):
        prompt, times, news = request_messages(api, bodies.request), Counter[Message](), []
        for message in prompt:
            times[message] += 1
            if times[message] > heard[message] and message.role not in ("assistant", "call"):
                news.append(message)
        heard |= times
        yield ConversationTurn(event, fact, prompt, news, reply_messages(api, bodies.response))


def last_replies(bundle: Bundle, role: str, most: int) -> Iterator[tuple[Event, Sequence[Message]]]:
    for event, _, api, bodies in _calls(bundle, role, most):
        yield event, reply_messages(api, bodies.response)


def _calls(bundle: Bundle, role: str, most: int | None) -> Iterator[tuple[Event, ModelReplied, Api, Transcript]]:
    """Those that ask for an answer, and not only for a count of tokens."""
    apis = {
        event.seq: fact.api
        for event in bundle.events
        if isinstance(fact := event.fact, ModelCalled)
        and fact.seat == role
        and not fact.path.partition("?")[0].endswith(("count_tokens", "input_tokens", "countTokens"))
    }
    replies = [(event, fact) for event in bundle.events if isinstance(fact := event.fact, ModelReplied)]
    replies = [(event, fact) for event, fact in replies if fact.call in apis]
    known: dict[str, Transcript] = {}
    for event, fact in replies[-(most or 0) :]:
        known[fact.transcript] = bodies = transcript(fact, partial(read_blob, bundle.path), known)
        if len(known) > RECENT_CALLS:
            del known[next(iter(known))]
        yield event, fact, apis[fact.call], bodies
