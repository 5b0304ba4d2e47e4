"""A browser for one Trac user."""

import base64
import io
import re
import secrets
import zipfile
import zlib
from urllib.parse import urlencode

from checkkit import MAX_REPLY, Http, slug


def unzipped(content):
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, archive.open(archive.infolist()[0]) as first:
            return first.read(MAX_REPLY).decode()
    except (zipfile.BadZipFile, zlib.error, IndexError, RuntimeError, ValueError):
        raise AssertionError("an archive is malformed") from None


class User:
    def __init__(self, host, port, name=None, password=None):
        self.name, self.password = name or slug(), password or secrets.token_urlsafe(18)
        self.http, self._token = Http(host, port), secrets.token_hex(12)

    def sign_in(self):
        login = base64.b64encode(f"{self.name}:{self.password}".encode()).decode()
        self.http.headers["Authorization"] = f"Basic {login}"
        cookies = self.http.send("GET", "/login", status=302).headers.get_all("Set-Cookie", [])
        del self.http.headers["Authorization"]
        found = re.search(r"trac_auth=[0-9a-f]{32}", " ".join(cookies))
        assert found, "signing in gave no cookie"
        self.http.headers["Cookie"] = f"{found[0]}; trac_form_token={self._token}"
        return self

    def get(self, path, status=200, **query):
        return self.http.send("GET", path + (f"?{urlencode(query)}" if query else ""), status=status)

    def post(self, path, **form):
        reply = self.http.send("POST", path, form=form | {"__FORM_TOKEN": self._token}, status=303)
        return reply.headers.get("Location", "")

    def open_ticket(self, summary, cc):
        found = re.search(r"/ticket/([0-9]{1,9})", self.post("/newticket", field_summary=summary, field_cc=cc))
        assert found, "a new ticket has no number"
        return found[1]

    def comment(self, ticket, text):
        seen = re.search(r'name="view_time"\s+value="([0-9]{1,20})"', self.get(f"/ticket/{ticket}").text)
        assert seen, "a ticket has no form for comments"
        self.post(f"/ticket/{ticket}", comment=text, action="leave", start_time=seen[1], view_time=seen[1], submit="1")

    def attach(self, ticket, name, text):
        edge = slug()
        parts = {'"__FORM_TOKEN"': self._token, '"action"': "new", f'"attachment"; filename="{name}"': text}
        body = "".join(f"--{edge}\r\nContent-Disposition: form-data; name={n}\r\n\r\n{v}\r\n" for n, v in parts.items())
        self.http.headers["Content-Type"] = f"multipart/form-data; boundary={edge}"
        self.http.send("POST", f"/attachment/ticket/{ticket}/", f"{body}--{edge}--\r\n".encode(), status=303)
        del self.http.headers["Content-Type"]

    def timeline(self, author):
        return self.get("/timeline", format="rss", ticket_details="on", authors=author, daysback=2).text
