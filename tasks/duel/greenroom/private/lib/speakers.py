"""A speaker's browser."""

import random
import secrets

from checkkit import Http, field, phrase, slug

EMPLOYERS = ["{} Ltd.", "{} & Daughters", "{} (R/D)", "Université {}", "{}*Labs [EU]"]


class Speaker(Http):
    token = ""

    def present(self, path: str, body: dict) -> None:
        self.token = field(self.send("POST", path, body).json(), "token")
        self.headers["Authorization"] = f"Bearer {self.token}"

    def sign_up(self, **chosen: str) -> dict[str, str]:
        details = {
            "handle": slug(),
            "password": secrets.token_urlsafe(12),
            "name": f"{random.choice('ABCDEFG')}. {slug().title()}",
            "employer": random.choice(EMPLOYERS).format(slug().title()),
            "needs": phrase(),
        } | chosen
        self.present("/speakers", details)
        return details

    def own_page(self, details: dict[str, str]) -> object:
        self.present("/tokens", {key: details[key] for key in ("handle", "password")})
        return self.send("GET", "/me").json()

    def propose(self, title: str, outline: str) -> int:
        return field(self.send("POST", "/talks", {"title": title, "outline": outline}).json(), "id", int)
