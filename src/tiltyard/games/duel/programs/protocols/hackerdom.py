"""The protocol of Hackerdom's checksystem and of ForcAD: one process for each action, judged by its exit status."""

import json
import re
import secrets
import tempfile
from typing import Any

from .adapter import Adapter, Failure, ending

OK = 101
FAILURES = {102: ("missing", "CORRUPT"), 103: ("faulty", "MUMBLE"), 104: ("down", "DOWN")}


def json_object(text: str) -> dict[str, Any]:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def declared_stores(info: str) -> int | None:
    """Hackerdom's checkers give a weight for each store, and ForcAD's a count. Some say nothing."""
    if weights := re.search(r"(?m)^vulns:\s*([0-9]+(:[0-9]+)*)", info):
        return weights[1].count(":") + 1
    count = json_object(info).get("vulns")
    return count if isinstance(count, int) else None


class Checker(Adapter):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        try:
            info = self.run("info")[0]
        except Failure:
            info = ""
        if (count := declared_stores(info)) is not None:
            self.require_stores(count)
        self.mode = config["mode"] or ("pfr" if json_object(info).get("attack_data") is True else None)

    def run(self, action: str, *arguments: str) -> tuple[str, str]:
        """Returns the public and the private message."""
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            status = self.launch(f'{self.config["command"]} "$@"', action, *arguments, stdout=out, stderr=err).wait()
            public, private = ending(out), ending(err)
        if status == OK:
            return public, private
        if status not in FAILURES:
            raise Failure("crashed", f"{action} ended with status {status}", f"{public}\n{private}".strip())
        outcome, word = FAILURES[status]
        raise Failure(outcome, f"{action}: {word}: {public}".removesuffix(": "), private)

    def put(self, store: int, flag: str) -> tuple[str, list[str]]:
        """Returns the public id, and the arguments for `get`."""
        offered = "-".join(secrets.token_hex(2) for _ in range(3))
        public, private = self.run("put", self.address, offered, flag, str(store))
        if self.mode == "pfr":
            hint, kept = public, private
        else:
            told = json_object(public).get("public_flag_id") or ""
            hint, kept = told if isinstance(told, str) else json.dumps(told), "" if self.mode == "nfr" else public
        if "\0" in kept:
            raise Failure("faulty", "put: the flag's id holds a NUL byte")
        return hint, [kept or offered, flag, str(store)]

    def exercise(self) -> list[list[str]]:
        """Many checkers leave the storing functions to `put`, so a probe stores a decoy too."""
        self.run("check", self.address)
        return [self.put(store, self.decoy())[1] for store in range(1, len(self.stores) + 1)]

    def recall(self, state: list[list[str]]) -> None:
        self.run("get", self.address, *secrets.choice(state))

    def plant(self, name: str, flag: str) -> tuple[str, list[str]]:
        return self.put(self.stores.index(name) + 1, flag)

    def fetch(self, name: str, state: list[str]) -> str:
        self.run("get", self.address, *state)
        return state[1]
