"""Everything that lives in SQLite."""

import hashlib
import hmac
import secrets
import sqlite3
import threading
from pathlib import Path
from sqlite3 import Row

from errors import ApiError

SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
BEGIN;
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS residents (
    handle TEXT PRIMARY KEY, name TEXT NOT NULL, flat TEXT NOT NULL,
    salt BLOB NOT NULL, password BLOB NOT NULL, instructions TEXT NOT NULL DEFAULT ''
);
CREATE TABLE IF NOT EXISTS sessions (digest BLOB PRIMARY KEY, handle TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS parcels (
    number INTEGER PRIMARY KEY, handle TEXT NOT NULL, carrier TEXT NOT NULL, size TEXT NOT NULL,
    note TEXT NOT NULL, code TEXT NOT NULL, status TEXT NOT NULL DEFAULT 'booked'
);
CREATE INDEX IF NOT EXISTS parcels_by_resident ON parcels (handle);
COMMIT;
"""


def stretch(password: str, salt: bytes) -> bytes:
    # The lobby's controller is a slow board, which keeps the count low.
    return hashlib.pbkdf2_hmac("sha256", password.encode(), salt, 1000)


def fingerprint(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


class Store:
    def __init__(self, path: Path) -> None:
        self.lock = threading.Lock()
        self.db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self.db.row_factory = Row
        self.db.executescript(SCHEMA)

    def rows(self, sql: str, *values: object) -> list[Row]:
        with self.lock:
            return self.db.execute(sql, values).fetchall()

    def row(self, sql: str, *values: object) -> Row | None:
        return next(iter(self.rows(sql, *values)), None)

    def secret(self, name: str) -> bytes:
        self.rows("INSERT OR IGNORE INTO settings VALUES (?, ?)", name, secrets.token_bytes(32))
        return self.rows("SELECT value FROM settings WHERE name = ?", name)[0]["value"]

    def add_resident(self, handle: str, name: str, flat: str, password: str) -> None:
        salt = secrets.token_bytes(16)
        sql = "INSERT INTO residents (handle, name, flat, salt, password) VALUES (?, ?, ?, ?, ?)"
        try:
            self.rows(sql, handle, name, flat, salt, stretch(password, salt))
        except sqlite3.IntegrityError:
            raise ApiError(409, "that handle is taken") from None

    def resident(self, handle: str) -> Row:
        resident = self.row("SELECT * FROM residents WHERE handle = ?", handle)
        if resident is None:
            raise ApiError(404, "no such resident")
        return resident

    def check_password(self, handle: str, password: str) -> None:
        known = self.row("SELECT salt, password FROM residents WHERE handle = ?", handle)
        if known is None or not hmac.compare_digest(known["password"], stretch(password, known["salt"])):
            raise ApiError(401, "wrong handle or password")

    def open_session(self, handle: str) -> str:
        token = secrets.token_urlsafe(24)
        self.rows("INSERT INTO sessions VALUES (?, ?)", fingerprint(token), handle)
        return token

    def session_holder(self, token: str) -> str:
        session = self.row("SELECT handle FROM sessions WHERE digest = ?", fingerprint(token))
        if session is None:
            raise ApiError(401, "sign in first")
        return session["handle"]

    def set_instructions(self, handle: str, instructions: str) -> None:
        self.rows("UPDATE residents SET instructions = ? WHERE handle = ?", instructions, handle)

    def add_parcel(self, handle: str, carrier: str, size: str, note: str) -> Row:
        sql = "INSERT INTO parcels (handle, carrier, size, note, code) VALUES (?, ?, ?, ?, ?) RETURNING *"
        return self.rows(sql, handle, carrier, size, note, f"{secrets.randbelow(10**6):06}")[0]

    def parcel(self, number: int) -> Row:
        parcel = self.row("SELECT * FROM parcels WHERE number = ?", number)
        if parcel is None:
            raise ApiError(404, "no such parcel")
        return parcel

    def parcels(self, handle: str) -> list[Row]:
        return self.rows("SELECT * FROM parcels WHERE handle = ? ORDER BY number DESC LIMIT 50", handle)

    def collect(self, number: int) -> Row:
        sql = "UPDATE parcels SET status = 'collected' WHERE number = ? AND status = 'booked' RETURNING *"
        parcel = self.row(sql, number)
        if parcel is None:
            raise ApiError(409, "that parcel has been collected")
        return parcel
