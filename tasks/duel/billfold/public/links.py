"""Links that let a customer see one bill."""

import hmac
import time

from settings import SETTINGS

KEY = SETTINGS["links"]["key"].encode()


def sign(trader: str, number: int, until: int) -> str:
    return hmac.new(KEY, f"{trader}/{number}/{until}".encode(), "sha256").hexdigest()


def make(trader: str, number: int) -> str:
    until = int(time.time()) + SETTINGS.getint("links", "seconds")
    return f"/view/{trader}/{number}/{until}/{sign(trader, number, until)}"


def valid(trader: str, number: int, until: int, signature: str) -> bool:
    return until > time.time() and hmac.compare_digest(signature.encode(), sign(trader, number, until).encode())
