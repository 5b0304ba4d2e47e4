"""Serves Roundup, and first makes its database if there is none."""

import logging
import os
import secrets
import shutil
from pathlib import Path

import waitress
from roundup.cgi.wsgi_handler import RequestDispatcher
from roundup.password import Password

DATABASE, READY = (Path(os.environ["DATA_DIR"], name) for name in ("db", "ready"))

application = RequestDispatcher("/srv/app/tracker")
if not READY.exists():
    shutil.rmtree(DATABASE, ignore_errors=True)
    DATABASE.mkdir()
    application.tracker.init(Password(secrets.token_urlsafe(), config=application.tracker.config))
    READY.touch()
# SQLite has one writer at a time. The server still reads and writes all connections side by side.
logging.getLogger("waitress.queue").setLevel(logging.ERROR)
waitress.serve(application, listen="0.0.0.0:8080", threads=1, max_request_body_size=1 << 20)
