"""A CalDAV client for one user."""

import base64
import secrets
from urllib.parse import quote

from checkkit import Http, slug

CALDAV = 'xmlns:D="DAV:" xmlns:C="urn:ietf:params:xml:ns:caldav"'
EVENTS = f"""<C:calendar-query {CALDAV}><D:prop><D:getetag/><C:calendar-data/></D:prop>
<C:filter><C:comp-filter name="VCALENDAR"><C:comp-filter name="VEVENT"/></C:comp-filter></C:filter>
</C:calendar-query>"""


def unfolded(reply):
    """Without the folding of long lines, or the escaping of commas."""
    return reply.text.replace("&#13;", "").replace("\r", "").replace("\n ", "").replace("\\,", ",")


class User:
    def __init__(self, host, port, name=None, password=None):
        self.name, self.password = name or slug(), password or secrets.token_urlsafe(18)
        self.http = Http(host, port)
        login = base64.b64encode(f"{self.name}:{self.password}".encode()).decode()
        self.http.headers["Authorization"] = f"Basic {login}"

    def send(self, method, path, text=None, status=200):
        return unfolded(self.http.send(method, quote(path), text and text.encode(), status=status))

    def sharing(self, action, status=200, **fields):
        return self.http.send("POST", f"/.sharing/v1/{action}", fields, status=status)
