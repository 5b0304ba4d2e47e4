"""Radicale's authentication plug-in for this deployment. Passwords are long and random, so a fast hash will do."""

import hashlib
import hmac
import os
import re
import threading
from pathlib import Path

from radicale.auth import BaseAuth

NAME = re.compile(r"\w[\w.-]{1,64}")
FOLDER = Path(os.environ["DATA_DIR"], "accounts")
LOCK = threading.Lock()


class Auth(BaseAuth):
    def _login(self, login, password):
        if not NAME.fullmatch(login) or len(password) < 12:
            return ""
        given = hashlib.sha256(f"{login}:{password}".encode()).hexdigest()
        account = FOLDER / hashlib.sha256(login.encode()).hexdigest()
        with LOCK:
            if not account.exists():
                FOLDER.mkdir(exist_ok=True)
                (FOLDER / "new").write_text(given)
                (FOLDER / "new").rename(account)
        return login if hmac.compare_digest(account.read_text(), given) else ""
