"""Speakers, talks and ratings."""

import hashlib
import re
import secrets
import sqlite3
import threading
from dataclasses import dataclass
from http import HTTPStatus

import tokens
from redaction import redact

guard = threading.Lock()
db = sqlite3.connect(tokens.DATA / "programme.db", isolation_level=None, check_same_thread=False)
db.row_factory = lambda cursor, row: {column[0]: value for column, value in zip(cursor.description, row, strict=True)}
db.executescript("""
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS speakers (handle TEXT PRIMARY KEY, salt, digest, name, employer, needs);
    CREATE TABLE IF NOT EXISTS talks (id INTEGER PRIMARY KEY, speaker TEXT, title, outline);
    CREATE TABLE IF NOT EXISTS ratings (talk INTEGER, judge TEXT, stars INTEGER, PRIMARY KEY (talk, judge));
""")


@dataclass
class Declined(Exception):
    status: HTTPStatus
    reason: str


def query(sql: str, *values: object) -> list[dict]:
    with guard:
        return db.execute(sql, values).fetchall()


def one(sql: str, *values: object) -> dict:
    if not (rows := query(sql, *values)):
        raise Declined(HTTPStatus.NOT_FOUND, "not found")
    return rows[0]


def line(body: dict, key: str, longest: int = 120) -> str:
    if not isinstance(value := body.get(key), str) or not value.isprintable() or not 2 <= len(value) <= longest:
        raise Declined(HTTPStatus.BAD_REQUEST, f"{key} is one line of 2 to {longest} characters")
    return value


def hashed(body: dict, salt: bytes) -> bytes:
    return hashlib.pbkdf2_hmac("sha512", line(body, "password").encode(), salt, 800)


def summary(body: dict) -> dict:
    return {"service": "greenroom", **one("SELECT count(*) AS talks FROM talks")}


def sign_up(body: dict) -> dict:
    handle, salt = line(body, "handle"), secrets.token_bytes(16)
    details = hashed(body, salt), line(body, "name"), line(body, "employer"), line(body, "needs", 1000)
    sql = "INSERT OR IGNORE INTO speakers VALUES (?, ?, ?, ?, ?, ?) RETURNING handle"
    if not re.fullmatch(r"[a-z0-9]{3,32}", handle) or not query(sql, handle, salt, *details):
        raise Declined(HTTPStatus.CONFLICT, "choose another handle, of 3 to 32 small letters and digits")
    return {"token": tokens.grant(handle)}


def sign_in(body: dict) -> dict:
    speaker = one("SELECT * FROM speakers WHERE handle = ?", line(body, "handle"))
    if not secrets.compare_digest(speaker["digest"], hashed(body, speaker["salt"])):
        raise Declined(HTTPStatus.FORBIDDEN, "wrong password")
    return {"token": tokens.grant(speaker["handle"])}


def own_page(handle: str, body: dict) -> dict:
    sql = """SELECT id, title, count(stars) AS ratings, avg(stars) AS mean
             FROM talks LEFT JOIN ratings ON talk = id WHERE speaker = ? GROUP BY id LIMIT 50"""
    return one("SELECT name, employer, needs FROM speakers WHERE handle = ?", handle) | {"talks": query(sql, handle)}


def propose(handle: str, body: dict) -> dict:
    title, outline = line(body, "title"), line(body, "outline", 4000)
    return one("INSERT INTO talks VALUES (?, ?, ?, ?) RETURNING id", secrets.randbits(48), handle, title, outline)


def blind_copy(handle: str, body: dict, number: int) -> dict:
    talk = one("SELECT * FROM talks JOIN speakers ON handle = speaker WHERE id = ?", number)
    hidden = redact(f"{talk['title']}\n{talk['outline']}", [talk["name"], talk["employer"]])
    title, _, outline = hidden.partition("\n")
    return {"title": title, "outline": outline}


def rate(handle: str, body: dict, number: int) -> dict:
    if type(stars := body.get("stars")) is not int or not 1 <= stars <= 5:
        raise Declined(HTTPStatus.BAD_REQUEST, "give 1 to 5 stars")
    if one("SELECT speaker FROM talks WHERE id = ?", number)["speaker"] == handle:
        raise Declined(HTTPStatus.FORBIDDEN, "that talk is your own")
    query("REPLACE INTO ratings VALUES (?, ?, ?)", number, handle, stars)
    return {}
