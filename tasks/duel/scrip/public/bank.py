"""Wallets and payments."""

import hashlib
import secrets
import sqlite3
import threading

WELCOME, CEILING = 100, 10**16
TABLES = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS seal (id INTEGER PRIMARY KEY, secret BLOB);
CREATE TABLE IF NOT EXISTS wallets (id INTEGER PRIMARY KEY, digest BLOB UNIQUE, balance INTEGER);
CREATE TABLE IF NOT EXISTS payments (
    id INTEGER PRIMARY KEY, payer INTEGER, payee INTEGER, amount INTEGER, reference TEXT, sealed BLOB
);
CREATE INDEX IF NOT EXISTS payments_by_reference ON payments (reference);
"""


class Declined(Exception):
    """Undoes the call, and tells the caller why."""


class Bank:
    def __init__(self, path: str) -> None:
        self.lock, self.db = threading.Lock(), sqlite3.connect(path, check_same_thread=False)
        self.db.row_factory = sqlite3.Row
        self.db.executescript(TABLES)
        with self.db:
            self.db.execute("INSERT OR IGNORE INTO seal VALUES (1, ?)", [secrets.token_bytes(32)])
        self.secret = self.get("seal", 1)["secret"]

    def get(self, table: str, number: int) -> sqlite3.Row:
        if not (row := self.db.execute(f"SELECT * FROM {table} WHERE id = ?", [number]).fetchone()):
            raise Declined(f"there is no number {number} among the {table}")
        return row

    def insert(self, table: str, *values: object) -> int:
        return self.db.execute(f"INSERT INTO {table} VALUES (NULL{', ?' * len(values)})", values).lastrowid

    def holder(self, key: str) -> int:
        digest = hashlib.sha256(key.encode()).digest()
        if not (row := self.db.execute("SELECT id FROM wallets WHERE digest = ?", [digest]).fetchone()):
            raise Declined("wrong key")
        return row["id"]

    def adjust(self, wallet: int, change: int) -> None:
        if not 0 <= (balance := self.get("wallets", wallet)["balance"] + change) < CEILING:
            raise Declined("the wallet cannot bear that")
        self.db.execute("UPDATE wallets SET balance = ? WHERE id = ?", [balance, wallet])

    def cipher(self, reference: str, text: bytes) -> bytes:
        stream = hashlib.shake_256(self.secret + reference.encode()).digest(len(text))
        return bytes(a ^ b for a, b in zip(text, stream, strict=True))

    def create(self) -> dict:
        key = secrets.token_urlsafe(24)
        return {"wallet": self.insert("wallets", hashlib.sha256(key.encode()).digest(), WELCOME), "key": key}

    def balance(self, key: str) -> dict:
        return {"balance": self.get("wallets", self.holder(key))["balance"]}

    def send(self, key: str, payee: int, amount: int, reference: str, memo: str) -> dict:
        payer = self.holder(key)
        if not 8 <= len(reference) <= 64:
            raise Declined("a reference has 8 to 64 characters")
        if self.db.execute("SELECT 1 FROM payments WHERE reference = ? AND payer = ?", [reference, payer]).fetchone():
            raise Declined("that payment has been made")
        self.adjust(payer, -amount)
        self.adjust(payee, amount)
        sealed = self.cipher(reference, memo.encode())
        return {"number": self.insert("payments", payer, payee, amount, reference, sealed)}

    def memo(self, key: str, number: int) -> dict:
        payment = self.get("payments", number)
        if self.holder(key) not in (payment["payer"], payment["payee"]):
            raise Declined("that payment is not yours")
        return {"memo": self.cipher(payment["reference"], payment["sealed"]).decode()}

    def head(self) -> dict:
        return {"number": self.db.execute("SELECT coalesce(max(id), 0) FROM payments").fetchone()[0]}

    def entry(self, number: int) -> dict:
        payment = self.get("payments", number)
        shown = {name: payment[name] for name in ("payer", "payee", "amount", "reference")}
        return shown | {"sealed": payment["sealed"].hex()}
