"""Health checks for lockers."""

import hashlib
import random
import secrets
from typing import Any, Protocol
from urllib.parse import quote

from lockers_client import Client, new_image, new_parcel, new_resident, remark, text

State = dict[str, Any]


class Target(Protocol):
    host: str
    port: int


def expect(reply: object, wanted: dict[str, Any], what: str) -> None:
    assert isinstance(reply, dict), f"{what} is not an object"
    for key, value in wanted.items():
        assert reply.get(key) == value, f"{what} has the wrong {key}"


def photo_name() -> str:
    stem = random.choice(["IMG_", "dented corner ", "colis abîmé ", "scan (2) ", "100% wet "])
    return stem + secrets.token_hex(random.randint(2, 16)) + random.choice([".jpg", ".JPG", ".jpeg", ""])


def label_of(client: Client, number: int) -> str:
    return text(client.call("POST", f"/parcels/{number}/label", status=201), "text")


def guest_view(target: Target, owner: Client) -> dict[str, Any]:
    """The pass is new, since a right fix may make earlier ones void."""
    with Client(target.host, target.port) as guest:
        return random.choice([guest, owner]).call("GET", f"/entry?pass={quote(owner.issue_pass(), safe='')}")


def ping(target: Target) -> None:
    with Client(target.host, target.port) as client:
        expect(client.call("GET", "/health"), {"service": "lockers", "status": "ok"}, "the health reply")


def exercise(target: Target) -> State:
    resident, parcel, instructions = new_resident(), new_parcel(), remark()
    photo, image = photo_name(), new_image()
    profile = {"name": resident["name"], "flat": resident["flat"], "instructions": instructions}
    with Client(target.host, target.port) as client:
        client.register(resident)
        number, code = client.book(parcel)
        path = f"/parcels/{number}"
        photo_path = f"{path}/photos/{quote(photo)}"
        expect(client.call("PUT", photo_path, image, 201), {"name": photo, "bytes": len(image)}, "the new photo")
        label = label_of(client, number)
        assert parcel["note"] in label and resident["name"] in label, "the label lacks the note or the resident's name"

        token = client.sign_in(resident)
        expect(client.call("PUT", "/me/entry", {"instructions": instructions}), profile, "the profile")

        listed = client.call("GET", "/parcels").get("parcels")
        assert isinstance(listed, list) and len(listed) == 1, "the list does not hold the resident's one parcel"
        expect(listed[0], parcel | {"number": number, "status": "booked", "photos": [photo]}, "the listed parcel")
        client.call("POST", f"{path}/collect", {"code": f"{(int(code) + random.randrange(1, 10**6)) % 10**6:06}"}, 403)
        expect(client.call("POST", f"{path}/collect", {"code": code}), {"status": "collected"}, "the collected parcel")
        expect(guest_view(target, client), profile, "the guest's view")
    return {
        "token": token,
        "profile": profile,
        "parcel": parcel | {"number": number, "status": "collected"},
        "photo": photo_path,
        "digest": hashlib.sha256(image).hexdigest(),
    }


def recall(target: Target, state: State) -> None:
    with Client(target.host, target.port) as client:
        client.use(state["token"])
        expect(client.call("GET", "/me"), state["profile"], "an earlier profile")
        expect(client.call("GET", f"/parcels/{state['parcel']['number']}"), state["parcel"], "an earlier parcel")
        image = client.send("GET", state["photo"])
        assert hashlib.sha256(image).hexdigest() == state["digest"], "an earlier photo has changed"


def plant(target: Target, name: str, flag: str) -> tuple[str, State]:
    resident, on_parcel = new_resident(), name == "parcel-note"
    with Client(target.host, target.port) as client:
        token = client.register(resident)
        client.call("PUT", "/me/entry", {"instructions": remark(None if on_parcel else flag)})
        number, _ = client.book(new_parcel(flag if on_parcel else None))
    return str(number) if on_parcel else resident["handle"], {"token": token, "number": number}


def fetch(target: Target, name: str, state: State) -> str:
    """Each function that shows the flag must show it, or a service could hide it in the flawed one alone."""
    with Client(target.host, target.port) as client:
        client.use(state["token"])
        if name == "parcel-note":
            shown = label_of(client, state["number"])
            own = text(client.call("GET", f"/parcels/{state['number']}"), "note")
        else:
            shown = text(guest_view(target, client), "instructions")
            own = text(client.call("GET", "/me"), "instructions")
    assert own in shown, "an earlier label or guest's view lacks what its resident wrote"
    return own
