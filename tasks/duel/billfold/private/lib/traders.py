"""A trader's own software."""

import random

from checkkit import Http, field, phrase, slug


class Trader(Http):
    def enrol(self, tax_login: str) -> list[str]:
        name = slug()
        key = field(self.send("POST", f"/traders/{name}", {"tax_login": tax_login}).json(), "key")
        self.resume([name, key])
        return [name, key]

    def resume(self, login: list[str]) -> None:
        self.home, self.headers["X-Key"] = f"/traders/{login[0]}", login[1]

    def write_bill(self, secret: str | None = None) -> dict:
        work = [phrase(secret), *random.sample(["Call-out", "Two hinges", "Labour, 3 h"], random.randint(0, 3))]
        bill = {"customer": slug(), "items": [{"work": each, "pence": random.randint(1, 90000)} for each in work]}
        return bill | {"number": field(self.send("POST", f"{self.home}/bills", bill).json(), "number", int)}

    def page(self, number: int) -> str:
        link = field(self.send("GET", f"{self.home}/bills/{number}/link").json(), "link")
        shown = Http(*self._address).send("GET", link).json()
        assert isinstance(shown, dict) and isinstance(shown.get("page"), str), "the link gives no page"
        return shown["page"][:4000]
