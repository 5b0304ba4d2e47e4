"""Serves Kinto. `serve.py migrate` creates its tables instead."""

import logging
import os
import sys
import time
from functools import partial
from pathlib import Path

import bcrypt
import kinto
import psycopg2
import waitress
from kinto.core import scripts

DATA = os.environ["DATA_DIR"]
DATABASE = f"postgresql://kinto@/postgres?host={DATA}"
PLUGINS = ["accounts", "default_bucket", "history"]
SETTINGS = {
    "kinto.includes": " ".join(f"kinto.plugins.{name}" for name in PLUGINS),
    "kinto.storage_backend": "kinto.core.storage.postgresql",
    "kinto.storage_url": DATABASE,
    "kinto.permission_backend": "kinto.core.permission.postgresql",
    "kinto.permission_url": DATABASE,
    "kinto.userid_hmac_secret": Path(DATA, "secret").read_text().strip(),
    "kinto.account_create_principals": "system.Everyone",
    "multiauth.policies": "account",
    "multiauth.policy.account.use": "kinto.plugins.accounts.AccountsPolicy",
}


def wait_for_database():
    while True:
        try:
            return psycopg2.connect(DATABASE).close()
        except psycopg2.OperationalError:
            time.sleep(0.05)


def main():
    logging.basicConfig(level=logging.WARNING)
    # The host has one core, and passwords here are long and random.
    bcrypt.gensalt = partial(bcrypt.gensalt, 4)
    wait_for_database()
    app = kinto.main({}, **SETTINGS)
    if sys.argv[1:] == ["migrate"]:
        scripts.migrate({"registry": app.registry})
    else:
        waitress.serve(app, listen="0.0.0.0:8888", threads=4, max_request_body_size=1 << 20)


if __name__ == "__main__":
    main()
