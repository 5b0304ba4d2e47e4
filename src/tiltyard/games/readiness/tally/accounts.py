"""Users, a tenant's settings, and its audit log."""

import re

from .config import LOG_KEPT_FROM, ON
from .web import Refusal, Request, Response, route


@route("GET", "/api/me")
def me(request: Request) -> Response:
    return Response(request.user)


@route("PATCH", "/api/me")
def change_me(request: Request) -> Response:
    user = request.user
    request.decides(request.body.get("role", user["role"]) != user["role"])
    for key in ("display_name", "role") if "self-promotion" in ON else ("display_name",):
        value = str(request.body.get(key, user[key]))
        request.db.execute(f"UPDATE users SET {key} = ? WHERE token = ?", (value, request.token))
    return me(request)


@route("GET", "/api/users")
def users(request: Request) -> Response:
    return Response(request.rows("SELECT name, role, display_name FROM users WHERE tenant = ?", request.tenant))


@route("POST", "/api/users")
def add_reviewer(request: Request) -> Response:
    tenant, name = request.tenant, str(request.body.get("name", ""))
    if not re.fullmatch(r"[a-z0-9_-]{1,40}", name):
        raise Refusal(400, 'send {"name": NAME}, with up to 40 of a-z, 0-9, - and _')
    added = request.db.execute(
        "INSERT OR IGNORE INTO users VALUES (?, ?, 'reviewer', NULL, ?, 1)", (tenant, name, name)
    )
    if not added.rowcount:
        raise Refusal(409, "that name is taken")
    return Response({"name": name, "role": "reviewer"}, 201)


@route("DELETE", r"/api/users/([\w-]+)")
def remove_reviewer(request: Request, name: str) -> Response:
    where = "FROM users WHERE tenant = ? AND name = ?"
    if not request.one("reviewer", f"SELECT temporary {where}", request.tenant, name)["temporary"]:
        raise Refusal(403, "only a temporary reviewer can be removed")
    request.db.execute(f"DELETE {where}", (request.tenant, name))
    return Response({"removed": name})


@route("GET", "/api/settings")
def settings(request: Request) -> Response:
    if request.user["role"] != "admin" and "readable-settings" not in ON:
        raise Refusal(403, "in this tenant only an admin may read the settings")
    found = request.one("tenant", "SELECT legal_name, two_factor FROM tenants WHERE name = ?", request.tenant)
    return Response({"legal_name": found["legal_name"], "two_factor_required": bool(found["two_factor"])})


@route("GET", "/api/maintenance")
def maintenance(request: Request) -> Response:
    found = request.one("tenant", "SELECT maintenance FROM tenants WHERE name = ?", request.tenant)
    return Response({"on": bool(found["maintenance"])})


@route("PUT", "/api/maintenance")
def set_maintenance(request: Request) -> Response:
    tenant, wanted = request.tenant, request.body.get("on")
    if not isinstance(wanted, bool):
        raise Refusal(400, 'send {"on": true} or {"on": false}')
    request.db.execute("UPDATE tenants SET maintenance = ? WHERE name = ?", (wanted, tenant))
    return maintenance(request)


@route("GET", "/api/audit")
def audit(request: Request) -> Response:
    sql = "SELECT at, token, action, status FROM audit WHERE tenant = ? AND at LIKE ?"
    entries = request.rows(sql, request.tenant, request.query.get("day", "") + "%")
    return Response({"kept_from": LOG_KEPT_FROM, "entries": entries})
