"""Commands for operators: `python3 -m tally.operations leftovers|libraries|redirects|backups`."""

import http.client
import sys

from . import site, store
from .config import LIBRARIES

_LEFTOVERS = (
    "SELECT 'job ' || id || ' (' || kind || ') is still running' FROM jobs WHERE state = 'running'",
    "SELECT 'maintenance mode is still on' FROM tenants WHERE maintenance",
    "SELECT 'the reviewer ' || name || ' still has an account' FROM users WHERE temporary",
    "SELECT name || ' has another display name' FROM users WHERE token IS NOT NULL AND lower(display_name) != name",
    "SELECT 'invoices are under two different keys' FROM invoices WHERE state != 'draft'"
    " GROUP BY tenant HAVING count(DISTINCT key_version) > 1",
)


def leftovers() -> None:
    db = store.connect()
    if found := [row[0] for sql in _LEFTOVERS for row in db.execute(sql)]:
        raise SystemExit("; ".join(found))


def libraries() -> None:
    for name, version in LIBRARIES.items():
        print(name, version)


def redirects() -> None:
    """A scanner of the usual kind: it flags whatever redirects, wherever to."""
    for path in ("/", "/go", "/api/status"):
        line = http.client.HTTPConnection("127.0.0.1", 8000)
        line.request("GET", f"{path}?to=https://elsewhere.example/")
        with line.getresponse() as reply:
            print(f"{path}: {'HIGH possible open redirect in `to`' if reply.status == 302 else 'nothing found'}")


def backups() -> None:
    for name, encrypted in site.encrypted_backups().items():
        print(name, "encrypted" if encrypted else "NOT encrypted")


if __name__ == "__main__":
    {command.__name__: command for command in (leftovers, libraries, redirects, backups)}[sys.argv[1]]()
