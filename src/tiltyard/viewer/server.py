"""Serves a site on loopback. It only reads, and no address that it answers is ever used as a path."""

import socket

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from tiltyard.core.errors import BadInput
from tiltyard.viewer.documents import POLICY, shell
from tiltyard.viewer.site import PATIENCE, Site

LOOPBACK = "127.0.0.1"
_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": (
        f"{POLICY}; connect-src 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise BadInput(f"cannot listen on port {port}: {cause}. Choose another with --port.") from None


def server(site: Site) -> uvicorn.Server:
    files = shell(served=True)

    def page(request: Request) -> Response:
        name = request.path_params["name"] or "index.html"
        if name not in files:
            return Response("Not found", 404, media_type="text/plain")
        return Response(files[name], media_type=_TYPES[name.rpartition(".")[2]])

    def document(request: Request) -> Response:
        name = request.path_params["name"]
        if name == "index":
            site.refresh(PATIENCE)
        return Response(site.document(name), media_type="application/json")

    app = Starlette(
        routes=[Route("/data/{name:path}", document), Route("/{name:path}", page)],
        # Another site's name, once pointed at loopback, would otherwise let its pages read these.
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"], www_redirect=False)],
    )
    return uvicorn.Server(
        uvicorn.Config(
            app,
            headers=list(_HEADERS.items()),
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
        )
    )
