"""Every trader's books."""

import hashlib
import json
import secrets
from pathlib import Path

PLAIN = "{{ bill.customer }}{% for item in bill.items %}\n{{ item.work }}: {{ item.pence | money }}{% endfor %}"


class Books:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.traders = {path.stem: json.loads(path.read_bytes()) for path in folder.glob("*.json")}

    def save(self, name: str) -> None:
        (draft := self.folder / f"{name}.new").write_text(json.dumps(self.traders[name]))
        draft.replace(draft.with_suffix(".json"))

    def enrol(self, name: str, tax_login: str) -> str:
        if name in self.traders:
            raise PermissionError("that name is taken")
        key = secrets.token_hex(16)
        digest = hashlib.sha256(key.encode()).hexdigest()
        self.traders[name] = {"key": digest, "tax_login": tax_login, "layout": PLAIN, "bills": []}
        self.save(name)
        return key

    def unlock(self, name: str, key: str) -> dict:
        if self.traders[name]["key"] != hashlib.sha256(key.encode()).hexdigest():
            raise PermissionError("wrong key")
        return self.traders[name]


class Bill:
    """A bill as a layout sees it."""

    def __init__(self, books: Books, trader: str, number: int) -> None:
        self._books, self.trader, self.number = books, trader, number
        self.customer, self.items, self.paid = (self._entry[key] for key in ("customer", "items", "paid"))

    @property
    def _entry(self) -> dict:
        return self._books.traders[self.trader]["bills"][self.number - 1]

    @property
    def total(self) -> int:
        return sum(item["pence"] for item in self.items)
