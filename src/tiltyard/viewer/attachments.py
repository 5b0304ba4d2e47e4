"""The blobs that an event refers to, as text of a size that a page can hold."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from tiltyard.core.errors import TiltyardError
from tiltyard.core.events import Fact
from tiltyard.core.values import as_text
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


def attachments(bundle: Bundle, fact: Fact, withheld: Collection[str]) -> list[Attachment]:
    def attachment(title: str, digest: str) -> Attachment:
        if digest in withheld:
            return Attachment(title, "", "It holds the task's private files, so only the bundle has it.")
        try:
            return shown(title, read_blob(bundle.path, digest))
        except TiltyardError as error:
            return Attachment(title, "", problem_in(bundle, error))

    fields, digests = fact.model_dump(mode="json"), list(dict.fromkeys(fact.blobs()))
    return [attachment(_title(fields, digest), digest) for digest in digests[:MAX_BLOBS]]


def problem_in(bundle: Bundle, error: TiltyardError) -> str:
    """Without the user's own folders, which are private."""
    return str(error).removeprefix(f"{bundle.path}/")


def _title(fields: dict[str, object], digest: str) -> str:
    """The field that holds the digest, such as `runs 2 output`, or `runs: sample output` if the item has a name."""

    def paths(value: object, path: str) -> Iterator[str]:
        if path and isinstance(value, dict) and isinstance(name := value.get("name"), str):
            path = f"{path.split()[0]}: {name}"
        inner = value.items() if isinstance(value, dict) else enumerate(value, 1) if isinstance(value, list) else ()
        yield from [path] if value == digest else (p for key, item in inner for p in paths(item, f"{path} {key}"))

    return next(paths(fields, ""), digest).strip()
