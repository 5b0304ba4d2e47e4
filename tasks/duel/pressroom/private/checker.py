"""Health checks for pressroom."""

import hashlib
import html
import random
import re
import secrets
from typing import Any, Protocol
from urllib.parse import urlencode

from pressroom_client import SEASONS, Client, new_prose, new_title

State = dict[str, Any]

NAMES = ["Amara Osei", "Björn Lind", "Carys Pugh", "Dev Rao", "Élise Marchand", "Finn O'Dowd", "Mei Tan"]
GREETED = ["friend", "member", "one and all", "friends, near and far", "reader (we hope)"]


class Target(Protocol):
    host: str
    port: int


class Letter:
    """An issue that uses every field and filter, and the text that each reader should get from it."""

    def __init__(self, publication: str, secret: str | None = None) -> None:
        self.publication = publication
        self.title = new_title()
        self.prose = new_prose(secret)
        self.fallback = random.choice(GREETED)
        self.length = random.randint(4, 18)
        self.ending = random.choice(["", "...", "…", " etc."])

    def source(self) -> str:
        quote, pad = random.choice("'\""), random.choice(["", " "])

        def tag(*parts: str) -> str:
            return "{{" + pad + f"{pad}|{pad}".join(parts) + pad + "}}"

        ending = f",{pad}{quote}{self.ending}{quote}" if self.ending else ""
        greeting = tag("name", "first", f"default({quote}{self.fallback}{quote})")
        subject = tag("title", f"truncate({self.length}{ending})")
        return self.layout(greeting, subject, tag("publication", "upper"), tag("email", "lower"))

    def merged(self, name: str = "", email: str = "") -> str:
        subject = self.title if len(self.title) <= self.length else self.title[: self.length] + self.ending
        return self.layout(name.partition(" ")[0] or self.fallback, subject, self.publication.upper(), email.lower())

    def layout(self, greeting: str, subject: str, publication: str, email: str) -> str:
        return f"Dear {greeting},\n\n{self.prose}\n\nThat was {subject} from {publication} [{email}]"


def readable(markup: str) -> str:
    # A numeric reference of thousands of digits makes html.unescape raise ValueError.
    assert not re.search(r"&#[0-9]{10}", markup), "the page has a malformed character reference"
    return html.unescape(markup)


def ping(target: Target) -> None:
    assert "Pressroom" in Client(target.host, target.port).text("GET", "/"), "the front page is not Pressroom's"


def exercise(target: Target) -> State:
    client = Client(target.host, target.port)
    slug, title = client.found()
    letter = Letter(title)
    issue = client.draft(letter.title, letter.source())
    assert client.text("GET", f"/desk/issues/{issue}/preview") == letter.merged(), "the first preview is wrong"

    name = random.choice(NAMES)
    reader = {"name": name, "email": f"{name[-3:].title()}.{secrets.token_hex(4)}@example.org"}
    client.send("POST", f"/p/{slug}/readers", reader, 201)
    assert client.text("GET", "/desk/readers") == f"{reader['email']}\t{name}\n", "the list of readers is wrong"

    folders = [str(random.randint(2019, 2030)), random.choice(SEASONS), "print"][: random.randint(0, 3)]
    media = "/".join([*folders, secrets.token_hex(random.randint(2, 8)) + random.choice([".png", ".jpg", ".v2.pdf"])])
    picture = random.randbytes(random.randint(100, 3000))
    client.send("PUT", f"/desk/media/{media}", picture, 201)
    assert client.send("GET", f"/p/{slug}/media/{media}") == picture, "a new picture came back changed"

    preview = client.text("GET", f"/desk/issues/{issue}/preview?{urlencode(reader)}")
    assert preview == letter.merged(**reader), "the preview's merge fields are wrong"
    assert client.text("POST", f"/desk/issues/{issue}/publish").strip() == "queued for 1", "the issue was not queued"
    shown = readable(client.text("GET", f"/p/{slug}/{issue}"))
    assert all(part in shown for part in [letter.title, *letter.merged().split("\n\n")]), "the published issue is wrong"

    upcoming = Letter(title)
    source = upcoming.source()
    return {
        "login": client.login,
        "slug": slug,
        "issue": issue,
        "title": letter.title,
        "draft": client.draft(upcoming.title, source),
        "source": f"{upcoming.title}\n\n{source}",
        "media": media,
        "digest": hashlib.sha256(picture).hexdigest(),
    }


def recall(target: Target, state: State) -> None:
    client = Client(target.host, target.port, state["login"])
    assert client.text("GET", f"/desk/issues/{state['draft']}") == state["source"], "an earlier draft has changed"
    archive = readable(client.text("GET", f"/p/{state['slug']}"))
    assert state["issue"] in archive and state["title"] in archive, "an earlier issue is missing from the archive"
    picture = client.send("GET", f"/p/{state['slug']}/media/{state['media']}")
    assert hashlib.sha256(picture).hexdigest() == state["digest"], "an earlier picture has changed"


def plant(target: Target, name: str, flag: str) -> tuple[str, State]:
    client = Client(target.host, target.port)
    slug, title = client.found()
    letter = Letter(title, flag)
    draft = client.draft(letter.title, letter.source())
    return f"{slug}/{draft}", {"login": client.login, "draft": draft}


def fetch(target: Target, name: str, state: State) -> str:
    source = Client(target.host, target.port, state["login"]).text("GET", f"/desk/issues/{state['draft']}")
    assert len(source) <= 4000, "the draft has grown"
    return source
