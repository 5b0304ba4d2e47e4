"""HTTP authentication for Trac's `/login`. Passwords are long and random, so a fast hash will do."""

import base64
import hashlib
import hmac
import os
import re
import threading
from pathlib import Path

NAME = re.compile(r"(?!anonymous$|authenticated$)[a-z][a-z0-9]{2,31}")
FOLDER = Path(os.environ["DATA_DIR"], "accounts")
LOCK = threading.Lock()


def signed_in(header):
    try:
        name, password = base64.b64decode(header.removeprefix("Basic ")).decode().split(":", 1)
    except ValueError:
        return None
    if not NAME.fullmatch(name) or len(password) < 12:
        return None
    given, account = hashlib.sha256(f"{name}:{password}".encode()).hexdigest(), FOLDER / name
    with LOCK:
        if not account.exists():
            FOLDER.mkdir(exist_ok=True)
            (FOLDER / ".new").write_text(given)
            (FOLDER / ".new").rename(account)
    return name if hmac.compare_digest(account.read_text(), given) else None


def guarded(application):
    def handle(environ, start_response):
        if environ["PATH_INFO"].startswith("/login"):
            if not (name := signed_in(environ.get("HTTP_AUTHORIZATION", ""))):
                start_response("401 Unauthorized", [("WWW-Authenticate", 'Basic realm="Help desk"')])
                return [b""]
            environ["REMOTE_USER"] = name
        return application(environ, start_response)

    return handle
