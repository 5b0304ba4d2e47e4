"""An issue, and its form on disk: headers, a blank line, then the body."""

import re
import secrets
from typing import NamedTuple

from . import Refusal

CONTROL = re.compile(r"[\x00-\x1f\x7f]")
MAX_BODY = 20_000


class Issue(NamedTuple):
    id: str
    status: str
    title: str
    body: str


def one_line(value: str, what: str) -> str:
    if not 0 < len(value) <= 160 or CONTROL.search(value):
        raise Refusal(400, f"The {what} must be one line of at most 160 characters.")
    return value


def draft(title: str, body: str) -> Issue:
    if len(body) > MAX_BODY:
        raise Refusal(400, "The body is too long.")
    return Issue(secrets.token_hex(16), "draft", one_line(title, "title"), body)


def dump(issue: Issue) -> bytes:
    return f"Id: {issue.id}\nStatus: {issue.status}\nTitle: {issue.title}\n\n{issue.body}".encode()


def load(raw: bytes) -> Issue:
    head, _, body = raw.decode().partition("\n\n")
    headers = {}
    for line in head.splitlines():
        name, _, value = line.partition(": ")
        headers[name.lower()] = value
    return Issue(headers["id"], headers["status"], headers["title"], body)
