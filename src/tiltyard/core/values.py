"""The base model, and the small value types that users write in files and flags."""

import hashlib
import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

MAX_SECONDS = 7 * 24 * 3600
_UNITS = {"ms": 0.001, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hour": 3600}
_TERM = re.compile(r"(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*", re.ASCII)


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def sha256(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()


def parse_duration(value: object) -> float:
    """Seconds in text such as `8s`, `20m` or `1h30m`. A bare number is seconds."""
    bad = ValueError(f'"{str(value)[:40]}" is not a duration. Write one such as 30s, 20m or 1h30m')
    if isinstance(value, int | float) and not isinstance(value, bool):
        seconds = float(min(value, MAX_SECONDS + 1))
    else:
        text = str(value).strip().lower()
        if not text or len(text) > 40 or _TERM.sub("", text):
            raise bad
        terms = _TERM.findall(text)
        seconds = 0.0
        for number, unit in terms:
            scale = _UNITS.get(unit) or _UNITS.get(unit.removesuffix("s")) or (not unit and len(terms) == 1)
            if not scale:
                raise bad
            seconds += float(number) * scale
    if not 0 < seconds <= MAX_SECONDS:
        raise ValueError("a duration must be more than zero and at most 168h")
    return seconds


def format_duration(seconds: float) -> str:
    return f"{seconds / 60:g} min" if seconds >= 60 and seconds % 60 == 0 else f"{seconds:g} s"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def matching(pattern: str, wanted: str) -> AfterValidator:
    """A pattern check that explains itself in words."""

    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f'"{value[:80]}" is not {wanted}')
        return value

    return AfterValidator(check)


def as_text(content: bytes) -> str:
    return content.decode("utf-8", "replace")


def printable(text: str) -> str:
    """With terminal control characters spelled out."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def storable(text: str) -> str:
    """Text that UTF-8 can hold. JSON escapes and file names can both smuggle in lone surrogates."""
    return text.encode("utf-8", "replace").decode()


Duration = Annotated[float, BeforeValidator(parse_duration)]
Name = Annotated[str, matching(r"[a-z0-9][a-z0-9_-]{0,47}", "a name: use up to 48 of a-z, 0-9, - and _")]
Digest = Annotated[str, matching(r"sha256:[0-9a-f]{64}", "a SHA-256 digest")]
