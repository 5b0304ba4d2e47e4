"""Turns the bytes of a user's file into text."""

import codecs
from typing import Any

# Tried in order, after the encoding that a byte order mark names. Latin-1 accepts any bytes, so nothing is guessed.
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
# The library takes these for damaged files.
_EMPTY = (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)


def _read(content: bytes) -> Any:
    # Imported on first use: it takes a tenth of a second, and many commands read no user's file.
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit("" if content in _EMPTY else content, user_encodings=_ENCODINGS)  # type: ignore[arg-type]


def decode(content: bytes) -> str:
    """The text, with every line ending as a line feed."""
    return str(_read(content).unicode_markup).replace("\r\n", "\n").replace("\r", "\n")


def is_wide(content: bytes) -> bool:
    """Whether it is UTF-16 or UTF-32, which Linux tools cannot read."""
    return str(_read(content).original_encoding).startswith(("utf-16", "utf-32"))


def for_linux(content: bytes) -> bytes:
    """For a patch or a script, whose bytes matter: a byte order mark is dropped, and only wide text is re-encoded."""
    read = _read(content)
    return str(read.unicode_markup).encode() if is_wide(content) else bytes(read.markup)
