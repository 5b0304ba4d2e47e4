"""Listings, and the purchases for which money is held."""

from sqlite3 import Row

from bank import Bank, Declined

TABLES = """
CREATE TABLE IF NOT EXISTS listings (id INTEGER PRIMARY KEY, seller INTEGER, title TEXT, price INTEGER, goods TEXT);
CREATE TABLE IF NOT EXISTS purchases (id INTEGER PRIMARY KEY, buyer INTEGER, listing INTEGER, state TEXT);
"""
# The states in which each step is too late.
TOO_LATE = {"settled": ("settled", "void"), "void": ("settled",)}


class Market:
    def __init__(self, bank: Bank) -> None:
        self.bank = bank
        bank.db.executescript(TABLES)

    def create(self, key: str, title: str, price: int, goods: str) -> dict:
        return {"listing": self.bank.insert("listings", self.bank.holder(key), title, price, goods)}

    def describe(self, key: str, listing: int) -> dict:
        row = self.bank.get("listings", listing)
        own = row["seller"] == self.bank.holder(key)
        return {name: row[name] for name in ("title", "price", *["goods"] * own)}

    def hold(self, key: str, listing: int) -> dict:
        buyer = self.bank.holder(key)
        self.bank.adjust(buyer, -self.bank.get("listings", listing)["price"])
        return {"purchase": self.bank.insert("purchases", buyer, listing, "held")}

    def advance(self, key: str, number: int, state: str) -> Row:
        """Returns the purchase's listing."""
        purchase = self.bank.get("purchases", number)
        if purchase["buyer"] != self.bank.holder(key):
            raise Declined("that purchase is not yours")
        if purchase["state"] in TOO_LATE[state]:
            raise Declined(f"that purchase is {purchase['state']}")
        self.bank.db.execute("UPDATE purchases SET state = ? WHERE id = ?", [state, number])
        return self.bank.get("listings", purchase["listing"])

    def settle(self, key: str, purchase: int) -> dict:
        listing = self.advance(key, purchase, "settled")
        self.bank.adjust(listing["seller"], listing["price"])
        return {"goods": listing["goods"]}

    def cancel(self, key: str, purchase: int) -> dict:
        listing = self.advance(key, purchase, "void")
        self.bank.adjust(self.bank.holder(key), listing["price"])
        return self.bank.balance(key)
