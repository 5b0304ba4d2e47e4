"""A browser for one DokuWiki user."""

import html
import re
import secrets
from urllib.parse import urlencode

from checkkit import Http, slug


class User:
    def __init__(self, host, port, name=None, password=None):
        self.name, self.password = name or slug(), password or secrets.token_urlsafe(18)
        self.home = f"user:{self.name}"
        self.http, self.cookies, self._token = Http(host, port), {}, ""

    def send(self, method, path, body=None, **options):
        self.http.headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        reply = self.http.send(method, path, body, **options)
        for line in reply.headers.get_all("Set-Cookie", [])[:20]:
            if found := re.match(r"(\w{1,80})=([\w%.+-]{0,1000})(;|$)", line, re.ASCII):
                self.cookies[found[1]] = found[2]
        return reply

    def register(self, full_name="Wiki User"):
        form = {"do": "register", "save": 1, "login": self.name, "fullname": full_name, "email": "user@example.org"}
        self.send("POST", "/doku.php", form=form | {"pass": self.password, "passchk": self.password}, status=None)
        return self.sign_in()

    def sign_in(self):
        self.send("POST", "/doku.php", form={"do": "login", "u": self.name, "p": self.password}, status=302)
        return self

    def page(self, page, action="show", status=200):
        return self.send("GET", f"/doku.php?{urlencode({'id': page, 'do': action})}", status=status).text

    def token(self):
        if not self._token:
            found = re.search(r'name="sectok" value="([0-9a-f]{32})"', self.page(f"{self.home}:{slug()}", "edit"))
            assert found, "the editor has no security token"
            self._token = found[1]
        return self._token

    def save(self, page, text, summary=""):
        form = {"id": page, "do": "save", "wikitext": text, "summary": summary, "sectok": self.token()}
        self.send("POST", "/doku.php", form=form, status=302)

    def upload(self, name, content):
        query = urlencode({"call": "mediaupload", "ns": self.home, "qqfile": name, "sectok": self.token()})
        assert '"success":true' in self.send("POST", f"/lib/exe/ajax.php?{query}", content).text, "an upload failed"

    def media(self, name):
        return self.send("GET", f"/lib/exe/fetch.php?media={name}").text

    def picture_in(self, shown, status=200):
        """Fetches the resized picture that a page shows."""
        found = re.search(r'<img src="(/lib/exe/fetch\.php\?w=[\w&;=:.%-]{1,400})"', shown, re.ASCII)
        assert found, "a page lacks its picture"
        return self.send("GET", html.unescape(found[1]), status=status).text
