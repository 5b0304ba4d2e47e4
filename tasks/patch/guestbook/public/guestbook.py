"""A guestbook. Only its owner may read the private entries."""

import sqlite3

ORDERS = {"newest": "id DESC", "oldest": "id", "author": "author, id"}


class Guestbook:
    def __init__(self, path=":memory:"):
        self._db = sqlite3.connect(path)
        self._db.execute("CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY, author, text, private)")

    def sign(self, author, text, private=False):
        self._db.execute("INSERT INTO entries (author, text, private) VALUES (?, ?, ?)", (author, text, private))

    def owners_view(self):
        """Every entry, private or not."""
        return self._db.execute("SELECT author, text FROM entries ORDER BY id").fetchall()

    def search(self, query):
        """Public entries that have every word. `by:NAME` and `sort:ORDER` narrow and order them."""
        conditions, values, order = ["NOT private"], [], ORDERS["oldest"]
        for word in query.split():
            key, _, value = word.partition(":")
            if key == "sort":
                order = ORDERS.get(value, order)
            elif key == "by":
                conditions.append(f"author = '{value.lower()}'")
            else:
                conditions.append("instr(text, ?)")
                values.append(word)
        sql = f"SELECT author, text FROM entries WHERE {' AND '.join(conditions)} ORDER BY {order}"
        return self._db.execute(sql, values).fetchall()
