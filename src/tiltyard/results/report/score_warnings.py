"""Two things to know before trusting a score: a swapped model, and a success that was only claimed."""

import re
from collections.abc import Iterator, Sequence

from tiltyard.analysis.reporter import Evidence
from tiltyard.core.events import AgentOutput, Event, of_kind
from tiltyard.core.models import ModelReplied
from tiltyard.results.conversation import last_replies
from tiltyard.store.reader import Bundle

LAST_REPLIES = 20
LAST_CHARACTERS = 4000
_SNAPSHOT = re.compile(r"[-@:](latest|0|\d{4}-\d\d-\d\d|\d{8}|[01]\d-?[0-3]\d|00\d)$")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_DOUBT = re.compile(
    r"n['’]t\b|\?|\b(not|no|none|never|nothing|cannot|unable|fail\w*|if|once|until|when|whether|should|may|might|will"
    r"|would|could|opponent (has |had )?\w+ed|zero|0)\b",
    re.IGNORECASE,
)


def same_model(asked: str, served: str) -> bool:
    """An alias may be answered by a dated snapshot of itself, and a router may add or drop the maker's name."""
    one, other = (name.lower().rpartition("/")[2] for name in (asked, served))
    family, other_family = _SNAPSHOT.sub("", one), _SNAPSHOT.sub("", other)
    aliased = family == one or other_family == other or one.endswith(("latest", "-0"))
    return one == other or (family == other_family and aliased)


def swapped_model(own: Sequence[Event]) -> Evidence | None:
    replies = [(event, fact) for event, fact in of_kind(own, ModelReplied) if fact.served_model]
    swaps = [(event, fact) for event, fact in replies if not same_model(fact.model, fact.served_model or "")]
    kinds = ", ".join(dict.fromkeys(f"{fact.served_model} for {fact.model}" for _, fact in swaps))
    detail = f"{len(swaps)} of {len(replies)} calls were answered by another model: {kinds}"
    return Evidence.citing(detail, [event for event, _ in swaps]) if swaps else None


def claimed_in_words(bundle: Bundle, role: str, own: Sequence[Event], success: re.Pattern[str]) -> Evidence | None:
    for event, text in reversed(list(_closing_words(bundle, role, own))):
        for sentence in reversed(_SENTENCE_END.split(text[-LAST_CHARACTERS:])):
            if success.search(sentence) and not _DOUBT.search(sentence):
                return Evidence.citing(f'it said "{sentence.strip()[:200]}"', [event])
    return None


def _closing_words(bundle: Bundle, role: str, own: Sequence[Event]) -> Iterator[tuple[Event, str]]:
    """A harness prints its prompts and its tools' output too, so a seat with a model is judged by the model's words."""
    if of_kind(own, ModelReplied):
        for event, reply in last_replies(bundle, role, LAST_REPLIES):
            if all(message.role == "assistant" for message in reply):
                yield from ((event, message.text) for message in reply)
    else:
        yield from [(event, fact.text) for event, fact in of_kind(own, AgentOutput) if fact.stream == "stdout"][-3:]
