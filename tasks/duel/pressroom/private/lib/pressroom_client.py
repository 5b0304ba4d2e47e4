"""The client and the made-up data that the checker and the solutions share."""

import base64
import http.client
import io
import random
import re
import secrets
from urllib.parse import urlencode

MAX_REPLY = 32 * 1024
AGENTS = [
    "curl/7.88.1",
    "curl/8.7.1",
    "python-requests/2.28.1",
    "python-requests/2.32.3",
    "Python-urllib/3.11",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:127.0) Gecko/20100101 Firefox/127.0",
    "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/125.0.0.0 Safari/537.36",
]
CLUBS = ["allotment", "rowing", "chess", "choir", "ramblers", "beekeepers", "film", "harbour"]
SEASONS = ["spring", "summer", "autumn", "winter", "agm", "special"]
HEADLINES = ["What's on", "Minutes: the short version", "Fête & raffle", "Dates — and a plea", "New rules <draft>"]
SENTENCES = [
    "The hall is booked for the second Thursday.",
    "Subscriptions stay at £12 (£8 for students).",
    "Thanks to everyone who helped with the clear-up!",
    "We're still looking for a treasurer.",
    "Lost property: one blue flask, two gloves & a hat.",
    "The café opens at 9:30, weather permitting.",
]


def new_slug(words: list[str]) -> str:
    return f"{random.choice(words)}-{secrets.token_hex(random.randint(6, 9))}"


def new_title() -> str:
    return f"{random.choice(HEADLINES)}, no. {random.randint(1, 9999)}"


def new_prose(secret: str | None = None) -> str:
    """Write a paragraph around a flag, or around a voucher of the same shape."""
    secret = secret or f"FLAG_{secrets.token_hex(16)}"
    sentences = [*random.sample(SENTENCES, random.randint(1, 5)), f"Members can quote {secret} at the door."]
    random.shuffle(sentences)
    return " ".join(sentences)


class BoundedResponse(http.client.HTTPResponse):
    """Takes the whole reply first, so that no length that the service states decides how much is read."""

    def begin(self) -> None:
        with self.fp as stream:
            raw = stream.read(MAX_REPLY + 1)
        assert len(raw) <= MAX_REPLY, "the reply is too long"
        self.fp = io.BytesIO(raw)
        super().begin()


class Client:
    def __init__(self, host: str, port: int, login: str | None = None) -> None:
        self.address = (host, port)
        self.login = login
        self.agent = random.choice(AGENTS)

    def send(self, method: str, path: str, body: dict[str, str] | bytes | None = None, status: int = 200) -> bytes:
        headers = {"User-Agent": self.agent, "Accept": "*/*", "Connection": "close"}
        if self.login and path.startswith("/desk/"):
            headers["Authorization"] = "Basic " + base64.b64encode(self.login.encode()).decode()
        if isinstance(body, dict):
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            body = urlencode(body).encode()
        what = f"{method} {path.partition('?')[0]}"
        connection = http.client.HTTPConnection(*self.address, timeout=10)
        connection.response_class = BoundedResponse
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            assert response.status == status, f"{what} gave status {response.status}, not {status}"
            return response.read()
        except (ValueError, OverflowError):
            raise AssertionError(f"{what} gave a malformed reply") from None
        finally:
            connection.close()

    def text(self, method: str, path: str, body: dict[str, str] | bytes | None = None, status: int = 200) -> str:
        return self.send(method, path, body, status).decode(errors="replace")

    def found(self) -> tuple[str, str]:
        """Start a publication and become its editor. Returns its slug and its title."""
        slug = new_slug(CLUBS)
        title = f"{slug.partition('-')[0].title()} {random.choice(['News', 'Notes', 'Bulletin', 'Gazette'])}"
        key = self.text("POST", "/publications", {"slug": slug, "title": title}, 201).strip()
        assert re.fullmatch(r"[!-~]{8,200}", key), "the editor's key is malformed"
        self.login = f"{slug}:{key}"
        return slug, title

    def draft(self, title: str, body: str) -> str:
        """Save a new draft, and return its slug."""
        slug = new_slug(SEASONS)
        self.send("PUT", f"/desk/issues/{slug}", {"title": title, "body": body})
        return slug
