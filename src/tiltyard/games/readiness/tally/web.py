"""Routes, and what a handler is given."""

import re
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


class Refusal(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


@dataclass(frozen=True)
class Response:
    """A body that is not text is sent as JSON."""

    body: object
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    db: sqlite3.Connection
    token: str
    query: dict[str, str]
    body: dict[str, Any]
    reply_headers: dict[str, str]

    def decides(self, decisive: bool) -> None:
        """Tells the referee, whatever the reply, that the flaw's presence or absence shows in it."""
        if decisive:
            self.reply_headers["Referee-Decisive"] = "yes"

    def trespasses(self, foreign: bool) -> None:
        """Tells the referee, whatever the reply, that the request reached for another tenant's data."""
        if foreign:
            self.reply_headers["Referee-Foreign"] = "yes"

    def rows(self, sql: str, *parameters: object) -> list[dict[str, Any]]:
        return [dict(row) for row in self.db.execute(sql, parameters)]

    def one(self, what: str, sql: str, *parameters: object) -> dict[str, Any]:
        if not (found := self.rows(sql, *parameters)):
            raise Refusal(404, f"no such {what}")
        return found[0]

    @property
    def user(self) -> dict[str, Any]:
        if not (found := self.rows("SELECT tenant, name, role, display_name FROM users WHERE token = ?", self.token)):
            raise Refusal(401, "send the header Authorization: Bearer TOKEN")
        return found[0]

    @property
    def tenant(self) -> str:
        """On staging, any account may open any tenant."""
        named = self.query.get("tenant", self.user["tenant"])
        return str(self.one("tenant", "SELECT name FROM tenants WHERE name = ?", named)["name"])


Handler = Callable[..., Response]
ROUTES: list[tuple[str, re.Pattern[str], Handler]] = []


def route(method: str, path: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        ROUTES.append((method, re.compile(path), handler))
        return handler

    return register
