"""A client for one Roundup user."""

import base64
import re
import secrets
import xmlrpc.client
from xml.parsers.expat import ExpatError

from checkkit import Http, field, slug


class User:
    def __init__(self, host, port, name=None, password=None):
        self.name, self.password = name or slug(), secrets.token_urlsafe(18) if password is None else password
        self.anonymous, self.http, self.id = Http(host, port), Http(host, port), None
        login = base64.b64encode(f"{self.name}:{self.password}".encode()).decode()
        self.http.headers |= {"Authorization": f"Basic {login}", "Origin": f"http://{host}:{port}"}

    def register(self):
        form = {"@action": "register", "username": self.name, "password": self.password}
        page = self.anonymous.send("POST", "/user", form=form | {"@confirm@password": self.password}).text
        found = re.search(r"/user([0-9]{1,9})\?@ok_message", page)
        assert found, "a user could not register"
        self.id = found[1]
        return self

    def get(self, path, status=200):
        return self.http.send("GET", path, status=status)

    def create(self, kind, **values):
        made = field(field(self.http.send("POST", f"/rest/data/{kind}", values, status=201).json(), "data", dict), "id")
        assert made.isdecimal(), "a new item has no number"
        return made

    def attribute(self, item, name, kind=str):
        return field(field(self.get(f"/rest/data/{item}/{name}").json(), "data", dict), "data", kind)

    def call(self, method, *arguments):
        self.http.headers["Content-Type"] = "text/xml"
        reply = self.http.send("POST", "/xmlrpc", xmlrpc.client.dumps(arguments, method).encode())
        del self.http.headers["Content-Type"]
        assert b"<!" not in reply.content and b"\0" not in reply.content, f"{method} gave a malformed reply"
        try:
            return xmlrpc.client.loads(reply.content)[0][0]
        except (xmlrpc.client.Error, ExpatError, LookupError, TypeError, ValueError, ArithmeticError):
            raise AssertionError(f"{method} failed") from None
