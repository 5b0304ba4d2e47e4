"""A client for one WordPress author."""

import base64
import xmlrpc.client
from urllib.parse import urlencode
from xml.parsers.expat import ExpatError

from checkkit import Http, field, slug


def rest(route, **query):
    return f"/?{urlencode({'rest_route': route, **query})}"


def rendered(reply):
    return str(field(reply.json(), "content", dict).get("rendered"))


class Author:
    """Without a name and a password, it joins as a new author."""

    def __init__(self, host, port, name=None, password=None):
        self.name, self.anonymous, self.http = name or slug(), Http(host, port), Http(host, port)
        self.password = password or self._join()
        login = base64.b64encode(f"{self.name}:{self.password}".encode()).decode()
        self.http.headers["Authorization"] = f"Basic {login}"

    def _join(self):
        return field(self.anonymous.send("POST", rest("/room/v1/join"), {"name": self.name}).json(), "password")

    def write(self, content, kind="posts", **fields):
        post = {"title": slug(), "content": content, "status": "publish"} | fields
        return field(self.http.send("POST", rest(f"/wp/v2/{kind}", _fields="id"), post, status=201).json(), "id", int)

    def read(self, number, status=200, **query):
        return self.http.send("GET", rest(f"/wp/v2/posts/{number}", **query), status=status)

    def call(self, method, *arguments):
        """A call for `send_calls`."""
        return {"methodName": method, "params": [1, self.name, self.password, *arguments]}

    def send_calls(self, *calls):
        """Returns a result or a fault for each."""
        request = xmlrpc.client.dumps((list(calls),), "system.multicall").encode()
        reply = self.anonymous.send("POST", "/xmlrpc.php", request).content
        assert b"<!" not in reply and b"\0" not in reply, "XML-RPC gave a malformed reply"
        try:
            return [each[0] if isinstance(each, list) else each for each in xmlrpc.client.loads(reply)[0][0]]
        except (xmlrpc.client.Error, ExpatError, LookupError, TypeError, ValueError, ArithmeticError):
            raise AssertionError("XML-RPC calls failed") from None
