"""The values that appear in commands."""

import base64
import hashlib


class Rejected(Exception):
    """Becomes an ERR line."""


def words(text: str, count: int) -> list[str]:
    found = text.split()
    if len(found) != count:
        raise Rejected(f"expected {count} argument(s)")
    return found


def number(word: str) -> int:
    if len(word) > 12:
        raise Rejected("number too long")
    try:
        return int(word)
    except ValueError:
        raise Rejected("not a number") from None


def decode(word: str) -> bytes:
    try:
        return base64.b64decode(word, validate=True)
    except ValueError:
        raise Rejected("not base64") from None


def encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


def digest(secret: str) -> str:
    """Keys and codes are random, so a plain hash is enough to store them."""
    return hashlib.sha256(secret.encode()).hexdigest()
