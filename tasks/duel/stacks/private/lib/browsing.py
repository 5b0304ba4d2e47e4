"""A browser that keeps the site's cookie."""

import html
import re
import secrets

from checkkit import Http, slug


class Browser(Http):
    def submit(self, path: str, **form: str) -> str:
        """Returns where the site sends the browser next."""
        headers = self.send("POST", path, form=form, status=303).headers
        if cookie := re.match(r"visit=\w{8,200}", headers.get("Set-Cookie", ""), re.ASCII):
            self.headers["Cookie"] = cookie[0]
        assert re.fullmatch(r"/[a-z0-9/]{1,80}", place := headers.get("Location", "")), f"{path} leads nowhere"
        return place

    def look(self, path: str) -> str:
        markup = self.send("GET", path).text[:20000]
        assert not re.search(r"&#[0-9]{10}", markup), "the page is malformed"
        return html.unescape(markup)

    def join(self, invitation: str = "") -> dict[str, str]:
        login = {"name": slug(), "password": secrets.token_urlsafe(12)}
        self.submit("/join", **login, invitation=invitation)
        return login
