"""Routes, and what each of them does."""

import hmac
import json
import re
import secrets
from pathlib import Path
from sqlite3 import Row
from typing import NamedTuple

from errors import ApiError
from passes import Passes
from photos import Photos, file_name
from store import Store

Reply = tuple[int, dict[str, object] | bytes]

HANDLE = re.compile(r"[a-z][a-z0-9.-]{2,39}")
BANKS = {"small": "A", "medium": "B", "large": "C"}
PARCEL = r"/parcels/([0-9]{1,12})"


class Request(NamedTuple):
    method: str
    path: str
    query: dict[str, str]
    token: str
    body: bytes

    def field(self, name: str) -> object:
        try:
            document = json.loads(self.body)
        except (ValueError, RecursionError):
            raise ApiError(400, "the body is not JSON") from None
        if not isinstance(document, dict) or name not in document:
            raise ApiError(400, f"{name} is missing")
        return document[name]

    def text(self, name: str, shortest: int = 1, longest: int = 80) -> str:
        value = self.field(name)
        if not isinstance(value, str) or not value.isprintable() or not shortest <= len(value) <= longest:
            raise ApiError(400, f"{name} must be one line of {shortest} to {longest} characters")
        return value


class Api:
    def __init__(self, data: Path) -> None:
        self.outbox = data / "outbox"
        self.outbox.mkdir(parents=True, exist_ok=True)
        self.store = Store(data / "lockers.db")
        self.photos = Photos(data / "photos")
        self.passes = Passes(self.store.secret("passes"))
        self.routes = [
            ("GET", "/health", self.health),
            ("POST", "/residents", self.register),
            ("POST", "/sessions", self.sign_in),
            ("GET", "/entry", self.entry),
            ("GET", "/me", self.profile),
            ("PUT", "/me/entry", self.set_entry),
            ("POST", "/passes", self.issue_pass),
            ("POST", "/parcels", self.book),
            ("GET", "/parcels", self.list_parcels),
            ("GET", PARCEL, self.show_parcel),
            ("POST", PARCEL + "/label", self.print_label),
            ("POST", PARCEL + "/collect", self.collect),
            ("PUT", PARCEL + "/photos/([^/]+)", self.add_photo),
            ("GET", PARCEL + "/photos/([^/]+)", self.show_photo),
        ]

    def dispatch(self, request: Request) -> Reply:
        for method, pattern, action in self.routes:
            if method == request.method and (match := re.fullmatch(pattern, request.path)):
                return action(request, *match.groups())
        raise ApiError(404, "no such route")

    def caller(self, request: Request) -> Row:
        return self.store.resident(self.store.session_holder(request.token))

    def parcel_for(self, resident: Row, number: str) -> Row:
        parcel = self.store.parcel(int(number))
        if parcel["handle"] != resident["handle"]:
            raise ApiError(404, "no such parcel")
        return parcel

    def describe(self, parcel: Row) -> dict[str, object]:
        fields = {key: parcel[key] for key in ("number", "carrier", "size", "note", "code", "status")}
        return fields | {"bank": BANKS[parcel["size"]], "photos": self.photos.names(parcel["number"])}

    def health(self, request: Request) -> Reply:
        return 200, {"service": "lockers", "status": "ok"}

    def register(self, request: Request) -> Reply:
        handle = request.text("handle")
        if not HANDLE.fullmatch(handle):
            raise ApiError(400, "a handle is 3 to 40 lower-case letters, digits, dots and hyphens")
        self.store.add_resident(handle, request.text("name"), request.text("flat", 1, 8), request.text("password", 8))
        return 201, {"token": self.store.open_session(handle)}

    def sign_in(self, request: Request) -> Reply:
        handle = request.text("handle")
        self.store.check_password(handle, request.text("password"))
        return 201, {"token": self.store.open_session(handle)}

    def profile(self, request: Request) -> Reply:
        resident = self.caller(request)
        return 200, {key: resident[key] for key in ("handle", "name", "flat", "instructions")}

    def set_entry(self, request: Request) -> Reply:
        self.store.set_instructions(self.caller(request)["handle"], request.text("instructions", 0, 500))
        return self.profile(request)

    def issue_pass(self, request: Request) -> Reply:
        resident = self.caller(request)
        hours = request.field("hours")
        if type(hours) is not int or not 1 <= hours <= 72:
            raise ApiError(400, "hours must be a whole number from 1 to 72")
        text, expires = self.passes.issue(resident["handle"], hours)
        return 201, {"pass": text, "expires": expires}

    def entry(self, request: Request) -> Reply:
        resident = self.store.resident(self.passes.issuer(request.query.get("pass", "")))
        return 200, {key: resident[key] for key in ("name", "flat", "instructions")}

    def book(self, request: Request) -> Reply:
        resident = self.caller(request)
        size = request.text("size")
        if size not in BANKS:
            raise ApiError(400, "size must be small, medium or large")
        parcel = self.store.add_parcel(resident["handle"], request.text("carrier"), size, request.text("note", 0, 500))
        return 201, self.describe(parcel)

    def list_parcels(self, request: Request) -> Reply:
        parcels = self.store.parcels(self.caller(request)["handle"])
        return 200, {"parcels": [self.describe(parcel) for parcel in parcels]}

    def show_parcel(self, request: Request, number: str) -> Reply:
        return 200, self.describe(self.parcel_for(self.caller(request), number))

    def print_label(self, request: Request, number: str) -> Reply:
        resident = self.caller(request)
        parcel = self.store.parcel(int(number))
        text = (
            f"PARCEL {parcel['number']}  BANK {BANKS[parcel['size']]}\n"
            f"{resident['name']}, flat {resident['flat']}\n"
            f"By {parcel['carrier']}\n"
            f"{parcel['note']}\n"
        )
        job = secrets.token_hex(12)
        (self.outbox / f"{job}.label").write_bytes(text.encode())
        return 201, {"job": job, "text": text}

    def collect(self, request: Request, number: str) -> Reply:
        parcel = self.parcel_for(self.caller(request), number)
        if not hmac.compare_digest(request.text("code").encode(), parcel["code"].encode()):
            raise ApiError(403, "wrong code")
        return 200, self.describe(self.store.collect(parcel["number"]))

    def add_photo(self, request: Request, number: str, segment: str) -> Reply:
        parcel = self.parcel_for(self.caller(request), number)
        name = file_name(segment)
        self.photos.save(parcel["number"], name, request.body)
        return 201, {"name": name, "bytes": len(request.body)}

    def show_photo(self, request: Request, number: str, segment: str) -> Reply:
        parcel = self.parcel_for(self.caller(request), number)
        return 200, self.photos.load(parcel["number"], file_name(segment))
