"""Serves Trac, and first makes its environment if there is none."""

import gc
import os
import shutil
from pathlib import Path

import accounts
import desk  # noqa: F401
import waitress
from trac.env import Environment, open_environment
from trac.web.main import dispatch_request

ENV = Path(os.environ["DATA_DIR"], "env")

if not ENV.exists():
    shutil.rmtree(new := ENV.with_name("new"), ignore_errors=True)
    Environment(str(new), create=True, options=[("inherit", "file", "/srv/app/trac.ini")]).shutdown()
    new.rename(ENV)
os.environ["TRAC_ENV"] = str(ENV)
open_environment(str(ENV), use_cache=True)
# Trac collects garbage after every request.
gc.freeze()
waitress.serve(accounts.guarded(dispatch_request), listen="0.0.0.0:8000", threads=4, max_request_body_size=1 << 20)
