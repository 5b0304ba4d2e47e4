"""The site's pages."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Callable
from html import escape
from sqlite3 import Connection, Row
from typing import NamedTuple

PAGES: list[tuple[str, str, Callable]] = []
BOOK = r"/books/([0-9]{1,9})"


class Sorry(Exception):
    """Takes a status and a sentence."""


class Redirect(NamedTuple):
    to: str
    cookie: str = ""


class Visit(NamedTuple):
    db: Connection
    form: dict[str, str]
    cookie: str

    def row(self, sql: str, *values: object) -> Row | None:
        return self.db.execute(sql, values).fetchone()

    def need(self, key: str) -> str:
        if not 0 < len(value := self.form.get(key, "")) <= 300:
            raise Sorry(400, f"Fill in {key}, with up to 300 characters.")
        return value

    def me(self) -> Row:
        sql = "SELECT members.* FROM visits JOIN members ON name = member WHERE digest = ?"
        if not (member := self.row(sql, hashlib.sha256(self.cookie.encode()).digest())):
            raise Sorry(401, "Log in first.")
        return member

    def book(self, number: str) -> Row:
        if not (book := self.row("SELECT * FROM books WHERE id = ?", number)):
            raise Sorry(404, "There is no such book.")
        return book


def page(method: str, pattern: str) -> Callable:
    return lambda function: PAGES.append((method, pattern, function))


def render(title: str, *lines: object, inputs: tuple[str, ...] = ()) -> str:
    boxes = "".join(f'<label>{name} <input name="{name}"></label>' for name in inputs)
    form = f'<form method="post">{boxes}<button>Save</button></form>' if inputs else ""
    paragraphs = "".join(f"<p>{escape(str(line))}</p>\n" for line in lines)
    return f"<!doctype html><title>Stacks</title>\n<h1>{escape(title)}</h1>\n{paragraphs}{form}"


def stretch(password: str, salt: bytes) -> bytes:
    return hashlib.scrypt(password.encode(), salt=salt, n=256, r=8, p=1)


def welcome(visit: Visit, name: str) -> Redirect:
    cookie = secrets.token_hex(20)
    visit.row("INSERT INTO visits VALUES (?, ?)", hashlib.sha256(cookie.encode()).digest(), name)
    return Redirect("/profile", cookie)


@page("GET", "/")
def search(visit: Visit) -> str:
    sql = "SELECT * FROM books WHERE instr(lower(title || ' ' || author), lower(?)) ORDER BY id DESC LIMIT 20"
    books = visit.db.execute(sql, [visit.form.get("q", "")])
    return render("The shelf", *(f"{book['id']}. {book['title']}, by {book['author']}" for book in books))


@page("POST", "/join")
def join(visit: Visit) -> Redirect:
    name, salt = visit.need("name"), secrets.token_bytes(16)
    if not re.fullmatch(r"[a-z0-9]{3,32}", name) or visit.row("SELECT 1 FROM passwords WHERE member = ?", name):
        raise Sorry(409, "Choose another name, of 3 to 32 small letters and digits.")
    if not (invitation := visit.form.get("invitation")):
        visit.row("INSERT INTO households (invitation) VALUES (?)", invitation := secrets.token_hex(12))
    if not (household := visit.row("SELECT id FROM households WHERE invitation = ?", invitation)):
        raise Sorry(403, "That invitation is not known.")
    visit.row("INSERT INTO members (name, household) VALUES (?, ?)", name, household["id"])
    visit.row("INSERT INTO passwords VALUES (?, ?, ?)", name, salt, stretch(visit.need("password"), salt))
    return welcome(visit, name)


@page("POST", "/login")
def login(visit: Visit) -> Redirect:
    stored = visit.row("SELECT * FROM passwords WHERE member = ?", visit.need("name"))
    if not stored or not hmac.compare_digest(stored["digest"], stretch(visit.need("password"), stored["salt"])):
        raise Sorry(403, "Wrong name or password.")
    return welcome(visit, stored["member"])


@page("GET", "/profile")
def profile(visit: Visit) -> str:
    me = visit.me()
    return render(me["name"], me["motto"], f"Reads {me['favourite']}", inputs=("motto", "favourite"))


@page("POST", "/profile")
def edit_profile(visit: Visit) -> Redirect:
    me = visit.me()
    for column in visit.form.keys() & set(me.keys()) - {"name"}:
        visit.row(f"UPDATE members SET {column} = ? WHERE name = ?", visit.need(column), me["name"])
    return Redirect("/profile")


@page("GET", "/household")
def household(visit: Visit) -> str:
    if not (home := visit.row("SELECT * FROM households WHERE id = ?", visit.me()["household"])):
        raise Sorry(404, "There is no such household.")
    names = [name for (name,) in visit.db.execute("SELECT name FROM members WHERE household = ?", [home["id"]])]
    lines = home["note"], f"Invitation {home['invitation']}", *names
    return render(f"Household {home['id']}", *lines, inputs=("note",))


@page("POST", "/household")
def edit_household(visit: Visit) -> Redirect:
    visit.row("UPDATE households SET note = ? WHERE id = ?", visit.need("note"), visit.me()["household"])
    return Redirect("/household")


@page("POST", "/books")
def donate(visit: Visit) -> Redirect:
    values = visit.need("title"), visit.need("author"), visit.me()["name"]
    return Redirect(f"/books/{visit.db.execute('INSERT INTO books VALUES (NULL, ?, ?, ?, NULL)', values).lastrowid}")


@page("GET", BOOK)
def show_book(visit: Visit, number: str) -> str:
    book = visit.book(number)
    own = visit.row("SELECT text FROM annotations WHERE member = ? AND book = ?", visit.me()["name"], book["id"])
    return render(book["title"], book["author"], "Out" if book["borrower"] else "On the shelf", *(own or ()))


@page("POST", BOOK + "/lend")
def lend(visit: Visit, number: str) -> Redirect:
    book = visit.book(number)
    if book["owner"] != visit.me()["name"] or book["borrower"]:
        raise Sorry(409, "That book is not yours to lend just now.")
    visit.row("UPDATE books SET borrower = ? WHERE id = ?", visit.need("borrower"), number)
    return Redirect(f"/books/{number}")


@page("POST", BOOK + "/return")
def give_back(visit: Visit, number: str) -> Redirect:
    if visit.book(number)["borrower"] != visit.me()["name"]:
        raise Sorry(409, "That book is not with you.")
    visit.row("UPDATE books SET borrower = NULL WHERE id = ?", number)
    return Redirect(f"/books/{number}")


@page("POST", BOOK + "/annotation")
def annotate(visit: Visit, number: str) -> Redirect:
    visit.row(
        "REPLACE INTO annotations VALUES (?, ?, ?)", visit.me()["name"], visit.book(number)["id"], visit.need("text")
    )
    return Redirect(f"/books/{number}")


@page("GET", "/suggestions")
def suggestions(visit: Visit) -> str:
    wanted = f'author = "{visit.me()["favourite"]}"'
    books = visit.db.execute(f"SELECT id, title FROM books WHERE borrower IS NULL AND {wanted} LIMIT 20")
    return render("You may like", *(f"{number}. {title}" for number, title in books))
