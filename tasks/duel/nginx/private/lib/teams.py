"""A client for one member of a team."""

import base64
import hashlib
import secrets

from checkkit import Http, slug


class Member:
    def __init__(self, host, port, name=None, password=None):
        self.name, self.password = name or slug(), password or secrets.token_urlsafe(18)
        self.http = Http(host, port)
        login = base64.b64encode(f"{self.name}:{self.password}".encode()).decode()
        self.http.headers["Authorization"] = f"Basic {login}"

    def line(self):
        salt = secrets.token_bytes(8)
        hashed = base64.b64encode(hashlib.sha1(self.password.encode() + salt).digest() + salt).decode()
        return f"{self.name}:{{SSHA}}{hashed}\n"

    def found_team(self, *others):
        """Returns the team's folder."""
        team, lines = slug(), "".join(member.line() for member in (self, *others))
        self.http.send("PUT", f"/teams/{team}", lines.encode(), status=201)
        return f"/files/{team}/"

    def put(self, path, text):
        self.http.send("PUT", path, text.encode(), status=201)

    def send(self, method, path, status=200, **headers):
        usual = self.http.headers
        self.http.headers = usual | headers
        try:
            return self.http.send(method, path, status=status)
        finally:
            self.http.headers = usual
