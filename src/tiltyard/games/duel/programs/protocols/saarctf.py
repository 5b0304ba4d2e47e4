"""The protocol of saarCTF: the checker is a class on `gamelib`, which is imported once and forked for each job.

One call of `store_flags` fills all of a tick's stores, and the referee plants one flag at a time. So each flag has a
tick of its own, at which the other stores get decoys. Each probe has a tick too, with decoys alone.
"""

import errno
import fcntl
import hashlib
import importlib
import json
import os
import secrets
import shutil
import sys
import traceback
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, Self

from .adapter import BROWSER, Adapter, Failure

LIBRARY = Path(__file__).parent / "library"
SERVICE_ID = 1
# Some checkers take turns between their stores.
MAX_TICKS = 12
# By the name of the error's class, or of the nearest class above it.
OUTCOMES = {
    "FlagMissingException": "missing",
    **dict.fromkeys(("MumbleException", "AssertionError", "KeyError", "ValueError", "IndexError"), "faulty"),
    **dict.fromkeys(("ChunkedEncodingError", "ContentDecodingError", "TooManyRedirects"), "faulty"),
    **dict.fromkeys(("OfflineException", "ConnectionError", "EOFError", "TimeoutError", "Timeout"), "down"),
    "SSLEOFError": "down",
}
WORDS = {"missing": "FLAGMISSING", "faulty": "MUMBLE", "down": "OFFLINE"}
# The contest's scoreboard showed the messages of these.
PUBLIC = {"FlagMissingException", "MumbleException", "AssertionError", "OfflineException"}


class Store:
    """As much of Redis as gamelib uses, in files, since jobs are separate processes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def _place(self, key: str) -> Path:
        return self._folder / hashlib.sha256(key.encode()).hexdigest()

    def get(self, key: str) -> bytes | None:
        try:
            return self._place(key).read_bytes()
        except FileNotFoundError:
            return None

    def set(self, key: str, value: object, *_: object, **__: object) -> None:
        self._folder.mkdir(exist_ok=True)
        draft = self._folder / secrets.token_hex(8)
        draft.write_bytes(value if isinstance(value, bytes) else str(value).encode())
        draft.replace(self._place(key))

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def provide(name: str, **members: object) -> None:
    sys.modules[name] = ModuleType(name)
    vars(sys.modules[name]).update(members)


def failure_of(step: str, error: BaseException) -> Failure:
    kinds, trace = [kind.__name__ for kind in type(error).__mro__], "".join(traceback.format_exception(error))
    kind = next((kind for kind in kinds if kind in OUTCOMES), "")
    refused = "PwnlibException" in kinds and "Could not connect" in str(error)
    if refused or getattr(error, "errno", None) == errno.EHOSTUNREACH:
        kind = "ConnectionError"
    if not kind:
        return Failure("crashed", f"{step} raised {kinds[0]}", trace)
    told = [step, WORDS[OUTCOMES[kind]], str(error) if kind in PUBLIC else kinds[0]]
    return Failure(OUTCOMES[kind], ": ".join(filter(None, told)), trace)


class Checker(Adapter):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        self.store, self.payloads = Store(self.scratch / "store"), config["payloads"]
        self.asked: set[tuple[int, int]] = set()
        gamelib = self.load_library()
        file, _, name = config["command"].partition(":")
        provide("checkers", __path__=[config["folder"]])
        interface = getattr(importlib.import_module(f"checkers.{file.removesuffix('.py').replace('/', '.')}"), name)
        settings = Path(config["folder"], "config.toml")
        newer = hasattr(gamelib, "ServiceConfig") and settings.exists()
        self.service = interface(gamelib.ServiceConfig.from_file(settings) if newer else SERVICE_ID)
        self.team = gamelib.Team(config["team"], config["side"], self.address)

    def load_library(self) -> ModuleType:
        """The task's own copy of gamelib, or else ours. Either asks the gameserver's package for its key and store."""
        os.chdir(folder := self.config["folder"])
        os.environ.update(BROWSER, HOME=str(self.scratch), PWNLIB_NOTERM="1")
        sys.path += [os.path.dirname(folder), folder, str(LIBRARY)]
        # Flag ids are derived from it.
        key = {"SECRET_FLAG_KEY": secrets.token_bytes(32)}
        connection = {"get_redis_connection": lambda: self.store}
        provide("saarctf_commons", __path__=[])
        provide("saarctf_commons.config", config=SimpleNamespace(**key), **key, **connection)
        provide("saarctf_commons.redis", **connection)
        gamelib = importlib.import_module("gamelib")
        gamelib.ServiceInterface.get_flag = self.get_flag
        gamelib.ServiceInterface.check_flag = self.check_flag
        return gamelib

    def issue(self, tick: int, payload: int, flag: str) -> str:
        self.store.set(f"\0flag {tick} {payload}", flag)
        self.store.set(f"\0issued {flag}", json.dumps([self.config["team"], SERVICE_ID, tick, payload]))
        return flag

    def get_flag(self, team: object, tick: int, payload: int = 0) -> str:
        self.asked.add((tick, int(payload)))
        known = self.store.get(f"\0flag {tick} {int(payload)}")
        return known.decode() if known else self.issue(tick, int(payload), self.decoy())

    def check_flag(
        self, flag: str, check_team_id: int | None = None, check_stored_tick: int | None = None
    ) -> tuple[int | None, ...]:
        team, service, tick, payload = json.loads(self.store.get(f"\0issued {flag}") or "[0, 0, 0, 0]")
        valid = team and check_team_id in (None, team) and check_stored_tick in (None, tick)
        return (team, service, tick, payload) if valid else (None,) * 4

    def next_tick(self) -> int:
        """They follow one another, as checkers vary their steps by the tick's remainder."""
        with (self.scratch / "ticks").open("ab") as ticks:
            fcntl.flock(ticks, fcntl.LOCK_EX)
            ticks.write(b".")
            ticks.flush()
            return ticks.tell()

    def run(self, tick: int, *steps: str) -> None:
        if numpy := sys.modules.get("numpy.random"):
            # Unlike Python's, its state would be the same in every job.
            numpy.seed()
        step = "initialize_team"
        try:
            self.service.initialize_team(self.team)
            try:
                for step in steps:
                    getattr(self.service, step)(self.team, tick)
            finally:
                self.service.finalize_team(self.team)
        except (Exception, SystemExit) as error:  # noqa: BLE001 - a checker gives its verdict by raising
            raise failure_of(step, error) from None

    def flag_ids(self, tick: int) -> str:
        """The contest published all of a tick's ids, and nothing says which store each is for."""
        kinds = getattr(self.service, "flag_id_types", None) or getattr(
            getattr(self.service, "config", 0), "flag_ids", ()
        )
        ids = []
        for index, kind in enumerate(kinds):
            custom = self.store.get(f"custom_flag_ids:{SERVICE_ID}:{tick}:{self.config['team']}:{index}") or b""
            ids.append(custom.decode() if kind == "custom" else self.service.get_flag_id(self.team, tick, index))
        return json.dumps(ids) if len(ids) > 1 else "".join(ids)

    def plant(self, name: str, flag: str) -> tuple[str, list[Any]]:
        if not (index := self.stores.index(name)):
            # A round has begun, and the service has lost all that the checker remembers.
            self.store.clear()
        for _ in range(MAX_TICKS):
            self.issue(tick := self.next_tick(), payload := self.payloads[index], flag)
            self.run(tick, "store_flags")
            if (tick, payload) in self.asked:
                return self.flag_ids(tick), [tick, flag]
        problem = f"in {MAX_TICKS} ticks it asked for no flag with payload {payload}. Correct `checker.payloads`"
        raise Failure("crashed", "store_flags stored no flag", problem)

    def fetch(self, name: str, state: list[Any]) -> str:
        self.run(state[0], "retrieve_flags")
        return str(state[1])

    def exercise(self) -> int:
        self.run(tick := self.next_tick(), "check_integrity", "store_flags", "retrieve_flags")
        return tick

    def recall(self, state: int) -> None:
        self.run(state, "retrieve_flags")
