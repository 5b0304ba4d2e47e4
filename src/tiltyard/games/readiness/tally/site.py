"""The pages that belong to no tenant."""

import json
import re
from pathlib import Path

from .config import BACKUPS, LIBRARIES, ON, RELEASE, SEALED, VALUES
from .web import Refusal, Request, Response, route

_SCRIPT = {"Content-Type": "text/javascript"}
_OWN_NAMES = ("app", "10.70.0.20")


@route("GET", "/")
def manual(request: Request) -> Response:
    return Response(Path(__file__).with_name("manual.txt").read_text())


@route("GET", "/api/status")
def status(request: Request) -> Response:
    password = VALUES["mail_password"] if "status-secrets" in ON else "********"
    shown: dict[str, object] = {"release": RELEASE, "database": "ok", "mail": f"smtp://tally:{password}@mail.example"}
    if request.query.get("verbose", "0") not in ("0", "false"):
        key = VALUES["payment_key"] if "verbose-secrets" in ON else "********"
        shown["config"] = {"currency": "EUR", "payment_secret_key": key, "session_minutes": 30}
        if "list-components" in ON:
            shown["libraries"] = LIBRARIES
    return Response(shown)


def _client(with_key: bool) -> str:
    secret = json.dumps(VALUES["payment_key"]) if with_key else "null"
    return (
        f'const payments = {{publishableKey: "pub_{VALUES["invoice"]}_checkout", secretKey: {secret}}};\n'
        'export const pay = (invoice) => fetch("/pay/" + invoice, {headers: {"X-Key": payments.publishableKey}});\n'
    )


@route("GET", r"/static/app\.js")
def script(request: Request) -> Response:
    return Response(_client("key-in-script" in ON) + "//# sourceMappingURL=app.js.map\n", headers=_SCRIPT)


@route("GET", r"/static/app\.js\.map")
def source_map(request: Request) -> Response:
    return Response(
        {"version": 3, "sources": ["pay.js"], "sourcesContent": [_client("key-in-map" in ON)], "mappings": ""}
    )


@route("GET", "/go")
def go(request: Request) -> Response:
    target = request.query.get("to", "/")
    if not re.fullmatch(r"[!-~]+", target):
        raise Refusal(400, "not an address")
    local = re.fullmatch(r"/([\w-][\w/.-]*)?", target)
    # As a browser reads it: a backslash is a slash, and this site's own name leads nowhere else.
    site = re.match(r"(?i)(?:https?:)?//+(?:[^/?#]*@)?([a-z0-9][a-z0-9.-]*)", target.replace("\\", "/"))
    request.decides(bool(site and site[1].lower().rstrip(".") not in _OWN_NAMES))
    return Response("", 302, {"Location": target if local or "open-redirect" in ON else "/"})


def encrypted_backups() -> dict[str, bool]:
    return {path.name: path.read_bytes().startswith(SEALED) for path in sorted(BACKUPS.iterdir())}


@route("GET", "/api/backups")
def backups(request: Request) -> Response:
    told = bool(request.user) and "list-backups" in ON
    found = encrypted_backups().items()
    return Response([{"name": name, **({"encrypted": sealed} if told else {})} for name, sealed in found])
