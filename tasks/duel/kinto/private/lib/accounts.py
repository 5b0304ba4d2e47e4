"""A client for one Kinto account."""

import base64
import secrets
from urllib.parse import urlencode

from checkkit import Http, field, slug


class Account:
    def __init__(self, host, port, name=None, password=None):
        self.name, self.password = name or slug(), password or secrets.token_urlsafe(18)
        self.principal = f"account:{self.name}"
        self.anonymous, self.http = Http(host, port), Http(host, port)
        self.http.headers["Authorization"] = (
            "Basic " + base64.b64encode(f"{self.name}:{self.password}".encode()).decode()
        )

    def open(self, status=201):
        self.anonymous.send("PUT", f"/v1/accounts/{self.name}", {"data": {"password": self.password}}, status=status)
        return self

    def create(self, path, data=None, **permissions):
        granted = {name.replace("_", ":"): principals for name, principals in permissions.items()}
        reply = self.http.send("PUT", f"/v1{path}", {"data": data or {}, "permissions": granted}, status=201)
        return field(reply.json(), "data", dict)

    def get(self, path, query=None, status=200):
        return self.http.send("GET", f"/v1{path}" + (f"?{urlencode(query)}" if query else ""), status=status)

    def listed(self, path, query=None):
        found = field(self.get(path, query).json(), "data", list)
        assert all(isinstance(each, dict) for each in found), f"{path} lists something that is not an object"
        return found
