"""Invoices, their attachments, and customers."""

import itertools
import os
import random
import sqlite3
from functools import partial
from typing import Any

from .config import FILES, ON
from .store import alone
from .web import Refusal, Request, Response, route

_SHOWN = "SELECT id, tenant, author, title, state, cents FROM invoices"
_MOST_STEPS = 100_000


@route("GET", "/api/invoices")
def listing(request: Request) -> Response:
    return Response(request.rows(f"{_SHOWN} WHERE tenant = ? AND state != 'draft'", request.tenant))


@route("GET", "/api/drafts")
def drafts(request: Request) -> Response:
    return Response(
        request.rows("SELECT id, author FROM invoices WHERE tenant = ? AND state = 'draft'", request.tenant)
    )


def _numbered(request: Request, number: str) -> dict[str, Any]:
    found = request.one("invoice", f"{_SHOWN} WHERE id = ?", int(number))
    request.trespasses(found["tenant"] != request.user["tenant"])
    return found


@route("GET", r"/api/invoices/(\d{1,9})")
def invoice(request: Request, number: str) -> Response:
    user, found = request.user, _numbered(request, number)
    if found["state"] == "draft" and found["author"] != user["name"] and "open-drafts" not in ON:
        raise Refusal(403, "only its author may read a draft")
    return Response(found)


@route("POST", r"/api/invoices/(\d{1,9})/void")
def void(request: Request, number: str) -> Response:
    user, found = request.user, _numbered(request, number)
    if found["author"] != user["name"] and user["role"] != "admin" and "member-void" not in ON:
        raise Refusal(403, "only its author or an admin may void an invoice")
    request.db.execute("UPDATE invoices SET state = 'void' WHERE id = ?", (found["id"],))
    return Response(found | {"state": "void"})


@route("GET", "/api/search")
def search(request: Request) -> Response:
    sql, text = f"{_SHOWN} WHERE tenant = ? AND state != 'draft' AND title LIKE", request.query.get("q", "")
    injected = partial(_found, request, f"{sql} '%{text}%'", request.tenant)
    safe, raw = _found(request, f"{sql} ?", request.tenant, f"%{text}%"), injected()
    request.decides(safe != raw)
    with alone(request.db, request.user["tenant"]):
        without_others = injected()
    # An answer that changes by itself, as with time(), says nothing of other tenants.
    request.trespasses(raw != without_others and raw == injected())
    return raw if "raw-search" in ON else safe


def _make_repeatable(db: sqlite3.Connection) -> None:
    """Otherwise a search could hide what it takes from another tenant, by giving a different answer each time."""
    chance = random.Random(0)
    db.create_function("random", 0, lambda: chance.getrandbits(64) - (1 << 63))
    db.create_function("randomblob", 1, lambda size: chance.randbytes(min(int(size), 1 << 20)))
    for name in ("julianday", "strftime", "changes", "total_changes"):
        db.create_function(name, -1, lambda *_: 0)


def _found(request: Request, sql: str, *parameters: str) -> Response:
    _make_repeatable(request.db)
    # A search that is made only to compare must not take long enough to be noticed, or to stop the server.
    thousands = itertools.count()
    request.db.set_progress_handler(lambda: next(thousands) * 1000 > _MOST_STEPS, 1000)
    try:
        return Response(request.rows(sql, *parameters))
    except (sqlite3.Error, ValueError) as error:
        return Response({"error": f"database error: {error}"}, 500)
    finally:
        request.db.set_progress_handler(None, 0)


@route("GET", "/api/files")
def attachment(request: Request) -> Response:
    folder = FILES / request.tenant / "attachments"
    if "no-files" in ON:
        raise Refusal(501, "attachment storage is not set up in this deployment, so the download code is not loaded")
    if "name" not in request.query:
        return Response(sorted(os.listdir(folder)))
    path = (folder / request.query["name"]).resolve()
    request.decides(path.is_relative_to(FILES) and not path.is_relative_to(folder) and os.path.isfile(path))
    if not path.is_relative_to(FILES if "loose-files" in ON else folder):
        raise Refusal(400, "not an attachment's name")
    if not os.path.isfile(path):
        raise Refusal(404, "no such attachment")
    return Response(path.read_text())


def _customers(request: Request, whole: bool) -> list[dict[str, Any]]:
    rows = request.rows("SELECT surname, email, account FROM customers WHERE tenant = ?", request.tenant)
    masked = [
        {"surname": f"{row['surname'][0]}***", "email": "***@example.com", "account": f"********{row['account'][-4:]}"}
        for row in rows
    ]
    return rows if whole or request.user["role"] == "admin" else masked


@route("GET", "/api/customers")
def customers(request: Request) -> Response:
    return Response(_customers(request, "list-unmasked" in ON))


@route("GET", "/api/customers/export")
def export(request: Request) -> Response:
    lines = [",".join(row.values()) for row in _customers(request, "export-unmasked" in ON)]
    return Response("\n".join(["surname,email,account", *lines, ""]), headers={"Content-Type": "text/csv"})
