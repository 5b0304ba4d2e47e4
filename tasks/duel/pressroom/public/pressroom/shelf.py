"""Publications, and the files that they are made of."""

import contextlib
import hashlib
import hmac
import json
import re
import secrets
import threading
from pathlib import Path

from . import Refusal, issue, merge
from .issue import Issue

SLUG = re.compile(r"[a-z0-9][a-z0-9-]{2,59}")
EMAIL = re.compile(r"[\w.+-]{1,64}@[\w.-]{1,100}", re.ASCII)
MAX_READERS = 200


def checked(slug: str) -> str:
    if not SLUG.fullmatch(slug):
        raise Refusal(400, "A slug is 3 to 60 lower-case letters, digits and hyphens.")
    return slug


def digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).hexdigest().encode()


class Shelf:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.locks: dict[str, threading.Lock] = {}
        self.founding = threading.Lock()
        for name in ("keys", "publications", "spool", "tmp"):
            (self.root / name).mkdir(parents=True, exist_ok=True)

    def write(self, path: Path, content: bytes) -> None:
        """Replace a file in one step, so that nobody reads half of it."""
        scratch = self.root / "tmp" / secrets.token_hex(16)
        scratch.write_bytes(content)
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.replace(path)

    def found(self, slug: str, title: str) -> str:
        """Start a publication, and return its editor's key."""
        key, key_file = secrets.token_urlsafe(24), self.root / "keys" / checked(slug)
        with self.founding:
            if key_file.exists():
                raise Refusal(409, "That slug is taken.")
            self.write(self.root / "publications" / slug / "title", issue.one_line(title, "title").encode())
            self.write(key_file, digest(key))
        return key

    def visit(self, slug: str) -> "Publication":
        if not (self.root / "keys" / checked(slug)).exists():
            raise Refusal(404, "There is no such publication.")
        return Publication(self, slug)

    def unlock(self, slug: str, key: str) -> "Publication":
        key_file = self.root / "keys" / checked(slug)
        if not key_file.exists() or not hmac.compare_digest(key_file.read_bytes(), digest(key)):
            raise Refusal(401, "Wrong slug or key.")
        return Publication(self, slug)


class Publication:
    def __init__(self, shelf: Shelf, slug: str) -> None:
        self.shelf = shelf
        self.slug = slug
        self.home = shelf.root / "publications" / slug
        self.title = (self.home / "title").read_bytes().decode()
        self.lock = shelf.locks.setdefault(slug, threading.Lock())

    def readers(self) -> dict[str, str]:
        file = self.home / "readers"
        return json.loads(file.read_bytes()) if file.exists() else {}

    def subscribe(self, name: str, email: str) -> None:
        if not EMAIL.fullmatch(email):
            raise Refusal(400, "That is not an email address.")
        with self.lock:
            readers = self.readers()
            if len(readers) >= MAX_READERS:
                raise Refusal(409, "This publication is full.")
            readers.setdefault(email, issue.one_line(name, "name"))
            self.shelf.write(self.home / "readers", json.dumps(readers).encode())

    def issue_file(self, slug: str) -> Path:
        return self.home / "issues" / checked(slug)

    def read(self, slug: str) -> Issue:
        try:
            return issue.load(self.issue_file(slug).read_bytes())
        except FileNotFoundError:
            raise Refusal(404, "There is no such issue.") from None

    def published(self) -> dict[str, Issue]:
        issues = {file.name: issue.load(file.read_bytes()) for file in sorted(self.home.glob("issues/*"))}
        return {slug: each for slug, each in issues.items() if each.status == "published"}

    def render(self, item: Issue, name: str = "", email: str = "") -> str:
        return merge.render(item.body, {"name": name, "email": email, "title": item.title, "publication": self.title})

    def save(self, slug: str, item: Issue) -> None:
        self.render(item)
        with self.lock:
            if self.issue_file(slug).exists() and self.read(slug).status != "draft":
                raise Refusal(409, "That issue has been published.")
            self.shelf.write(self.issue_file(slug), issue.dump(item))

    def publish(self, slug: str) -> int:
        with self.lock:
            item = self.read(slug)
            if item.status != "draft":
                raise Refusal(409, "That issue has been published.")
            mail = [
                json.dumps({"to": email, "subject": item.title, "text": self.render(item, name, email)}) + "\n"
                for email, name in self.readers().items()
            ]
            # A publish that was cut short may have got this far, and readers must not be mailed twice.
            with contextlib.suppress(FileExistsError), (self.shelf.root / "spool" / item.id).open("x") as file:
                file.writelines(mail)
            self.shelf.write(self.issue_file(slug), issue.dump(item._replace(status="published")))
        return len(mail)
