"""Health checks for darkroom."""

import random
import tarfile
from urllib.parse import quote

from camera import Camera, pack
from checkkit import Http, expect, field, phrase, slug


def ping(target):
    expect(Http(target.host, target.port).send("GET", "/status").json(), {"service": "darkroom"}, "the status")


def exercise(target):
    camera, client, contract = Camera(target.host, target.port), Http(target.host, target.port), phrase()
    shoot, roll = camera.begin(contract), tarfile.TarInfo(f"roll {random.randint(1, 40)}")
    roll.type, home = tarfile.DIRTYPE, f"/shoots/{shoot['id']}"
    names = [f"{place}{slug()}{random.choice(['.jpg', '.v2.png', '..raw'])}" for place in ("", f"{roll.name}/") * 2]
    pictures = {name: random.randbytes(random.randint(300, 2000)) for name in names}
    uploaded = camera.send("POST", f"{home}/negatives", pack(pictures, (roll,))).json()
    expect(uploaded, {"negatives": sorted(names)}, "the upload")

    kept, dropped = random.sample(names, 2)
    for method, name in (("PUT", kept), ("PUT", dropped), ("DELETE", dropped)):
        camera.send(method, f"{home}/shown/{quote(name)}")
    client.send("GET", f"/showcase/{shoot['id']}/{quote(dropped)}", status=404)
    wanted = {"shoot": shoot["id"], "picture": kept, "copies": random.randint(1, 99)}
    field(client.send("POST", "/orders", wanted).json(), "order")
    described = {"contract": contract, "negatives": sorted(names), "shown": [kept]}
    state = {"shoot": shoot, "described": described, "picture": pictures[kept].hex()}
    recall(target, state)
    return state


def recall(target, state):
    expect(Camera(target.host, target.port).describe(state["shoot"]), state["described"], "a shoot")
    client, picture = Http(target.host, target.port), bytes.fromhex(state["picture"])
    path, start = f"/showcase/{state['shoot']['id']}/{quote(state['described']['shown'][0])}", random.randrange(200)
    assert client.send("GET", path).content == picture, "a shown picture has changed"
    client.headers["Range"] = f"bytes={start}-"
    assert client.send("GET", path, status=206).content == picture[start:], "part of a picture is wrong"


def plant(target, name, flag):
    shoot = Camera(target.host, target.port).begin(phrase(flag))
    return shoot["id"], shoot


def fetch(target, name, state):
    return field(Camera(target.host, target.port).describe(state), "contract")
