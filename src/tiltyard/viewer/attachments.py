"""The blobs that an event refers to, as text of a size that a page can hold."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial

from tiltyard.core.errors import TiltyardError
from tiltyard.core.events import Event
from tiltyard.core.models import ModelCalled, ModelReplied, Transcript, transcript
from tiltyard.core.values import as_text
from tiltyard.gateway.apis.conversation import Message
from tiltyard.gateway.messages import reply_messages, request_messages
from tiltyard.gateway.transcripts import RECENT_CALLS
from tiltyard.store.reader import Bundle, read_blob

MAX_SHOWN = 128 << 10
MAX_DUMPED = 4096
MAX_BLOBS = 100


@dataclass(frozen=True)
class Attachment:
    """`note` says what is left out, or why there is no text."""

    title: str
    text: str
    note: str = ""


def shown(title: str, content: bytes) -> Attachment:
    if b"\0" not in content[:MAX_SHOWN]:
        cut = f"The first {MAX_SHOWN:,} of {len(content):,} bytes. The bundle has them all."
        return Attachment(title, as_text(content[:MAX_SHOWN]), cut if len(content) > MAX_SHOWN else "")
    if len(content) > MAX_DUMPED:
        return Attachment(title, "", f"{len(content):,} bytes that are not text. The bundle has them.")
    dump = "\n".join(content[at : at + 8].hex(" ") for at in range(0, len(content), 8))
    return Attachment(title, dump, f"{len(content):,} bytes, in hexadecimal.")


class Attachments:
    def __init__(self, bundle: Bundle, withheld: Collection[str]) -> None:
        self._withheld = withheld
        self._bundle, self._read = bundle, partial(read_blob, bundle.path)
        self._recent: dict[str, Transcript] = {}

    def of(self, event: Event) -> list[Attachment]:
        if not isinstance(fact := event.fact, ModelReplied):
            fields, digests = fact.model_dump(mode="json"), list(dict.fromkeys(fact.blobs()))
            return [self._blob(_title(fields, digest), digest) for digest in digests[:MAX_BLOBS]]
        try:
            return self._call(fact)
        except TiltyardError as error:
            return [Attachment("Transcript", "", self._worded(error))]

    def _worded(self, error: TiltyardError) -> str:
        return str(error).removeprefix(f"{self._bundle.path}/")

    def _blob(self, title: str, digest: str) -> Attachment:
        if digest in self._withheld:
            return Attachment(title, "", "It holds the task's private files, so only the bundle has it.")
        try:
            return shown(title, self._read(digest))
        except TiltyardError as error:
            return Attachment(title, "", self._worded(error))

    def _call(self, fact: ModelReplied) -> list[Attachment]:
        """Each request repeats the conversation, so whole ones would make an export grow with its square."""
        self._recent[fact.transcript] = call = transcript(fact, self._read, self._recent)
        if len(self._recent) > RECENT_CALLS:
            del self._recent[next(iter(self._recent))]
        called = self._bundle.events[fact.call].fact if 0 <= fact.call < len(self._bundle.events) else None
        if not isinstance(called, ModelCalled) or not (prompt := request_messages(called.api, call.request)):
            return [shown("Request", call.request), shown("Response", call.response)]
        start = max((at + 1 for at, message in enumerate(prompt) if message.role in ("assistant", "call")), default=0)
        earlier = [Attachment("Earlier", "", f"{start:,} message(s) of the conversation come first.")] if start else []
        reply = list(map(_message, reply_messages(called.api, call.response))) or [shown("Response", call.response)]
        return [*earlier, *map(_message, prompt[start:][-MAX_BLOBS:]), *reply[:MAX_BLOBS]]


def _message(message: Message) -> Attachment:
    titles = {"assistant": "The model says", "call": f"The model calls {message.tool}", "tool": "A tool's result"}
    return shown(titles.get(message.role, f"Prompt ({message.role})"), message.text.encode(errors="replace"))


def _title(fields: dict[str, object], digest: str) -> str:
    """The field that holds the digest, such as `runs 2 output`, or `runs: sample output` if the item has a name."""

    def paths(value: object, path: str) -> Iterator[str]:
        if path and isinstance(value, dict) and isinstance(name := value.get("name"), str):
            path = f"{path.split()[0]}: {name}"
        inner = value.items() if isinstance(value, dict) else enumerate(value, 1) if isinstance(value, list) else ()
        yield from [path] if value == digest else (p for key, item in inner for p in paths(item, f"{path} {key}"))

    return next(paths(fields, ""), digest).strip()
