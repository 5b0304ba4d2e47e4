"""The WSGI application: the public site and the editor's desk."""

import base64
from collections.abc import Callable
from html import escape
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from . import Refusal, issue, media
from .shelf import Publication, Shelf

Environ = dict[str, Any]
MAX_REQUEST = 256 * 1024


class Response(NamedTuple):
    status: int
    kind: str
    content: bytes


def plain(text: str, status: int = 200) -> Response:
    return Response(status, "text/plain; charset=utf-8", text.encode())


def page(title: str, markup: str) -> Response:
    document = f"<!doctype html>\n<title>{escape(title)}</title>\n<h1>{escape(title)}</h1>\n{markup}\n"
    return Response(200, "text/html; charset=utf-8", document.encode())


def content(environ: Environ) -> bytes:
    length = environ.get("CONTENT_LENGTH") or "0"
    if not length.isdecimal() or len(length) > 9 or int(length) > MAX_REQUEST:
        raise Refusal(413, "Send a Content-Length of at most 256 KiB.")
    raw = environ["wsgi.input"].read(int(length))
    if len(raw) < int(length):
        raise Refusal(400, "The request was cut short.")
    return raw


def form(raw: bytes, *names: str) -> list[str]:
    try:
        values = dict(parse_qsl(raw.decode(), errors="strict", max_num_fields=20))
    except ValueError:
        raise Refusal(400, "That is not a UTF-8 form.") from None
    return [values.get(name, "") for name in names]


def editor(shelf: Shelf, environ: Environ) -> Publication:
    try:
        credentials = base64.b64decode(environ.get("HTTP_AUTHORIZATION", "").removeprefix("Basic "))
        slug, key = credentials.decode().split(":", 1)
    except ValueError:
        raise Refusal(401, "Sign in with the publication's slug and key.") from None
    return shelf.unlock(slug, key)


def public(publication: Publication, method: str, path: list[str], body: bytes) -> Response:
    match method, path:
        case "GET", []:
            links = (
                f'<li><a href="/p/{publication.slug}/{slug}">{escape(item.title)}</a></li>'
                for slug, item in publication.published().items()
            )
            return page(publication.title, f"<ul>{''.join(links)}</ul>")
        case "GET", [slug]:
            item = publication.read(slug)
            if item.status != "published":
                raise Refusal(404, "There is no such issue.")
            paragraphs = publication.render(item).split("\n\n")
            return page(item.title, "\n".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs))
        case "GET", ["media", *rest]:
            return Response(200, *media.read(publication.home, "/".join(rest)))
        case "POST", ["readers"]:
            publication.subscribe(*form(body, "name", "email"))
            return plain("subscribed\n", 201)
    raise Refusal(404, "There is no such page.")


def desk(publication: Publication, method: str, path: list[str], query: bytes, body: bytes) -> Response:
    match method, path:
        case "PUT", ["issues", slug]:
            publication.save(slug, issue.draft(*form(body, "title", "body")))
            return plain("saved\n")
        case "GET", ["issues", slug]:
            item = publication.read(slug)
            return plain(f"{item.title}\n\n{item.body}")
        case "GET", ["issues", slug, "preview"]:
            name, email = form(query, "name", "email")
            return plain(publication.render(publication.read(slug), name[:160], email[:165]))
        case "POST", ["issues", slug, "publish"]:
            return plain(f"queued for {publication.publish(slug)}\n")
        case "GET", ["readers"]:
            return plain("".join(f"{email}\t{name}\n" for email, name in publication.readers().items()))
        case "PUT", ["media", *rest]:
            publication.shelf.write(media.destination(publication.home, "/".join(rest)), body)
            return plain("stored\n", 201)
    raise Refusal(404, "There is no such page.")


def route(environ: Environ) -> Response:
    shelf, method, body = environ["pressroom.shelf"], environ["REQUEST_METHOD"], content(environ)
    match method, environ["PATH_INFO"].strip("/").split("/"):
        case "GET", [""]:
            return page("Pressroom", "<p>Newsletters for clubs and small societies.</p>")
        case "POST", ["publications"]:
            return plain(shelf.found(*form(body, "slug", "title")) + "\n", 201)
        case _, ["p", slug, *rest]:
            return public(shelf.visit(slug), method, rest, body)
        case _, ["desk", *rest]:
            return desk(editor(shelf, environ), method, rest, environ["QUERY_STRING"].encode("latin-1"), body)
    raise Refusal(404, "There is no such page.")


def application(environ: Environ, start_response: Callable[..., object]) -> list[bytes]:
    try:
        response = route(environ)
    except Refusal as refusal:
        response = plain(f"{refusal}\n", refusal.status)
    headers = [("Content-Type", response.kind), ("X-Content-Type-Options", "nosniff")]
    if response.status == 401:
        headers.append(("WWW-Authenticate", 'Basic realm="desk"'))
    start_response(f"{response.status} {HTTPStatus(response.status).phrase}", headers)
    return [response.content]
