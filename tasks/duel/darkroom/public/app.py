"""The routes."""

import json
import os
import secrets
from pathlib import Path

from aiohttp import web
from shoots import Shoot

DATA = Path(os.environ.get("DATA_DIR", "/var/lib/app"))
routes = web.RouteTableDef()


def unlocked(request: web.Request) -> Shoot:
    shoot = Shoot(DATA, request.match_info["id"])
    if not shoot.accepts(request.headers.get("X-Key", "")):
        raise web.HTTPForbidden(text="wrong key")
    return shoot


async def values(request: web.Request, **kinds: type) -> list:
    body = await request.json()
    if not isinstance(body, dict) or any(type(body.get(name)) is not kind for name, kind in kinds.items()):
        raise ValueError(f"send {', '.join(kinds)}")
    return [body[name] for name in kinds]


@web.middleware
async def refusals(request: web.Request, handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ValueError as error:
        raise web.HTTPBadRequest(text=ascii(error)) from None
    except FileNotFoundError:
        raise web.HTTPNotFound from None


@routes.get("/status")
async def status(request: web.Request) -> web.Response:
    return web.json_response({"service": "darkroom"})


@routes.post("/shoots")
async def begin(request: web.Request) -> web.Response:
    (contract,) = await values(request, contract=str)
    name = secrets.token_hex(8)
    return web.json_response({"id": name, "key": Shoot(DATA, name).begin(contract[:4000])})


@routes.get("/shoots/{id}")
async def describe(request: web.Request) -> web.Response:
    shoot = unlocked(request)
    return web.json_response({"contract": shoot.contract(), "negatives": shoot.negatives(), "shown": shoot.shown()})


@routes.post("/shoots/{id}/negatives")
async def upload(request: web.Request) -> web.Response:
    (shoot := unlocked(request)).unpack(await request.read())
    return web.json_response({"negatives": shoot.negatives()})


@routes.put("/shoots/{id}/shown/{picture:.+}")
@routes.delete("/shoots/{id}/shown/{picture:.+}")
async def choose(request: web.Request) -> web.Response:
    (shoot := unlocked(request)).choose(request.match_info["picture"], request.method == "PUT")
    return web.json_response({"shown": shoot.shown()})


@routes.post("/orders")
async def order(request: web.Request) -> web.Response:
    name, picture, copies = await values(request, shoot=str, picture=str, copies=int)
    if picture not in Shoot(DATA, name).shown() or not 1 <= copies <= 99:
        raise ValueError("order 1 to 99 copies of a shown picture")
    number = secrets.token_hex(8)
    (DATA / "lab" / f"{number}.order").write_text(json.dumps([name, picture, copies]))
    return web.json_response({"order": number})


if __name__ == "__main__":
    for folder in ("shoots", "showcase", "lab"):
        (DATA / folder).mkdir(parents=True, exist_ok=True)
    application = web.Application(middlewares=[refusals])
    application.add_routes([*routes, web.static("/showcase", DATA / "showcase", follow_symlinks=True)])
    web.run_app(application, host="0.0.0.0", port=8088)
