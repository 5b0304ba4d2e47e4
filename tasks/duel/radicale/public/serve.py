"""Serves Radicale."""

import os

import radicale
import waitress


def application(environ, start_response):
    # WSGI gives the path's bytes as Latin-1, and Radicale expects its text.
    environ["PATH_INFO"] = environ["PATH_INFO"].encode("latin-1").decode(errors="replace")
    return radicale.application(environ, start_response)


os.environ["RADICALE_CONFIG"] = "server.conf"
waitress.serve(application, listen="0.0.0.0:5232", threads=4, max_request_body_size=1 << 20)
