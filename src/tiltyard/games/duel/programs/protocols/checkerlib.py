"""Stands in for `ctf_gameserver.checkerlib`, which its makers publish in no package registry.

It has the same public names and speaks the same protocol, but runs the steps that the referee names.
"""

import base64
import contextlib
import enum
import errno
import functools
import importlib
import json
import logging
import os
import pickle
import socket
import sys
import threading
from typing import Any

__all__ = [
    "BaseChecker",
    "CheckResult",
    "get_flag",
    "get_flagid",
    "load_state",
    "run_check",
    "set_flagid",
    "store_state",
]

SOCKET_SECONDS = 10
# By name, so that no library has to be imported in order to know its errors.
_NETWORK_ERRORS = {
    "builtins": {"ConnectionError", "TimeoutError", "EOFError"},
    "http": {"HTTPException"},
    "ssl": {"SSLEOFError", "SSLZeroReturnError", "SSLWantReadError", "SSLWantWriteError"},
    "requests": {"ConnectionError", "Timeout", "ChunkedEncodingError"},
    "urllib3": {"ProtocolError", "DecodeError", "SSLError", "TimeoutError"},
    "nclib": {"NetcatError"},
}
_NO_ROUTE = (errno.EHOSTDOWN, errno.EHOSTUNREACH, errno.ENETDOWN, errno.ENETRESET, errno.ENETUNREACH)


class CheckResult(enum.Enum):
    OK = 0
    DOWN = 1
    FAULTY = 2
    FLAG_NOT_FOUND = 3
    RECOVERING = 4

    def __str__(self) -> str:
        return self.name


class BaseChecker:
    def __init__(self, ip: str, team: int) -> None:
        self.ip, self.team = ip, team


class _Referee(logging.Handler):
    tick = 0

    def __init__(self) -> None:
        super().__init__()
        self._replies, self._requests = open(3, closefd=False), open(4, "w", closefd=False)  # noqa: SIM115
        self._turn = threading.RLock()

    def tell(self, action: str, param: object) -> None:
        with self._turn:
            print(json.dumps({"action": action, "param": param}), file=self._requests, flush=True)

    def ask(self, action: str, param: object) -> Any:
        with self._turn:
            self.tell(action, param)
            return json.loads(self._replies.readline())["response"]

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self.tell("LOG", {"message": self.format(record)[:4000], "levelno": record.levelno})
        except (TypeError, ValueError, OSError):
            self.handleError(record)


_referee = _Referee()
logging.getLogger().addHandler(_referee)
logging.getLogger().setLevel(logging.INFO)
socket.setdefaulttimeout(SOCKET_SECONDS)
# `requests` takes no notice of the sockets' default.
with contextlib.suppress(ImportError):
    _session = importlib.import_module("requests").Session
    _session.request = functools.partialmethod(_session.request, timeout=SOCKET_SECONDS)


def get_flag(tick: int, payload: bytes = b"") -> str:
    return str(_referee.ask("FLAG", {"tick": tick}))


def set_flagid(data: str) -> None:
    _referee.ask("FLAGID", data)
    store_state(f"\0flag id {_referee.tick}", data)


def get_flagid(tick: int) -> Any:
    """Forks of the library have this."""
    return load_state(f"\0flag id {tick}")


def store_state(key: str, data: Any) -> None:
    _referee.ask("STORE", {"key": key, "data": base64.b64encode(pickle.dumps(data)).decode()})


def load_state(key: str) -> Any:
    stored = _referee.ask("LOAD", key)
    return None if stored is None else pickle.loads(base64.b64decode(stored))


def run_check(checker_cls: type[BaseChecker]) -> None:
    checker, result = checker_cls(sys.argv[1], int(sys.argv[2])), CheckResult.OK
    for step, tick in json.loads(os.environ["CHECKERLIB_STEPS"]):
        _referee.tick = tick
        _referee.ask("STEP", step)
        if (result := _take(checker, step, tick)) != CheckResult.OK:
            break
    _referee.ask("RESULT", result.value)


def _take(checker: BaseChecker, step: str, tick: int) -> CheckResult:
    try:
        result = getattr(checker, step)(*([] if step == "check_service" else [tick]))
    except Exception as error:
        if not _from_network(error):
            raise
        logging.warning("%s: %s", type(error).__name__, error)
        return CheckResult.DOWN
    # In forks of the library, a step returns a message too.
    result, message = result if isinstance(result, tuple) else (result, "")
    if message:
        logging.warning("%s", message)
    return CheckResult(result)


def _from_network(error: BaseException) -> bool:
    kinds = type(error).__mro__
    if any(kind.__name__ in _NETWORK_ERRORS.get(kind.__module__.partition(".")[0], ()) for kind in kinds):
        return True
    if isinstance(reason := getattr(error, "reason", None), Exception):
        return _from_network(reason)
    return isinstance(error, OSError) and error.errno in _NO_ROUTE
