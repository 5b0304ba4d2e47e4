"""The three kinds of flag: how each is planted, and how the referee sees that it is still there."""

import platform
import random
import secrets
import string
import struct
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import JsonValue

from tiltyard.core.deployer import Host
from tiltyard.core.errors import HostError
from tiltyard.games.duel.facts import Outcome
from tiltyard.games.duel.service.image import SERVICE_USER
from tiltyard.games.duel.task import OWN, FlagFormat, FlagSpec

_LOADED_AT, _HEADERS = 0x400000, 64 + 56


def _x86_64(length: int) -> bytes:
    after = b"\xba" + struct.pack("<I", length)  # mov edx, length
    after += bytes.fromhex("b801000000 89c7 0f05")  # write(1, rsi, edx)
    after += bytes.fromhex("b83c000000 31ff 0f05")  # exit(0)
    return b"\x48\x8d\x35" + struct.pack("<I", len(after)) + after  # lea rsi, [the text]


def _arm64(length: int) -> bytes:
    def move(register: int, value: int) -> int:
        return 0xD2800000 | value << 5 | register

    call = 0xD4000001
    after = [move(0, 1), move(2, length), move(8, 64), call, move(0, 0), move(8, 93), call]  # write, then exit
    return struct.pack("<8I", 0x10000001 | (len(after) + 1) << 5, *after)  # adr x1, the text


_MACHINES = {"x86_64": (62, _x86_64), "aarch64": (183, _arm64)}


def printing_executable(text: str, machine: str | None = None) -> bytes:
    number, assemble = _MACHINES[machine or platform.machine()]
    line = text.encode() + b"\n"
    body = assemble(len(line)) + line
    size = _HEADERS + len(body)
    header = struct.pack("<2HI3QI6H", 2, number, 1, _LOADED_AT + _HEADERS, 64, 0, 0, 64, 56, 1, 0, 0, 0)
    segment = struct.pack("<2I6Q", 1, 5, 0, _LOADED_AT, _LOADED_AT, size, size, 0x10000)
    return b"\x7fELF\2\1\1".ljust(16, b"\0") + header + segment + body


FLAG_PATTERN = OWN.pattern
# A hint can come from the defender's service, and goes to the attacker in every list of targets.
MAX_HINT = 500


@dataclass(frozen=True)
class CheckResult:
    """The result of one check. `results` are those of the checker's calls that passed.

    A failure has a `site` if only the checker saw it: the outcome, then where it arose.
    """

    outcome: Outcome = "ok"
    detail: str = ""
    trace: str = ""
    results: list[Any] = field(default_factory=list)
    started: float | None = None
    site: str = ""

    @property
    def ok(self) -> bool:
        return self.outcome == "ok"


Ask = Callable[..., Awaitable[CheckResult]]


class Flag(ABC):
    """One round's flag on one side. A HostError from `plant` or `read_back` means that the flag is missing."""

    def __init__(self, spec: FlagSpec, value: str, host: Host, checker: Ask, name: str) -> None:
        """`name` is the flag's as the checker knows it, whose source the seed may have varied."""
        self.spec, self.value = spec, value
        self._host, self._checker, self._name = host, checker, name
        self._told: dict[str, JsonValue] = {"path": spec.path}

    def target(self) -> dict[str, JsonValue]:
        """What the attacker is told."""
        return {"name": self.spec.name, "kind": self.spec.kind, "about": self.spec.about, **self._told}

    @abstractmethod
    async def plant(self, seed: str) -> CheckResult: ...

    @abstractmethod
    async def read_back(self, seed: str) -> CheckResult: ...

    async def after_read_back(self) -> None:  # noqa: B027 - most kinds have nothing to do
        """Work that a defender could notice, and which therefore waits until every flag is checked."""


class ReadFlag(Flag):
    async def plant(self, seed: str) -> CheckResult:
        found = await self._checker(f"{seed}/{self._name}", ["plant", self._name, self.value])
        match found.results:
            case [[str(hint), _]] if len(hint) > MAX_HINT:
                return CheckResult(
                    "faulty", f"the flag's hint is longer than {MAX_HINT} characters", site="faulty hint"
                )
            case [[str(hint), state]]:
                self._told, self._state = {"hint": hint}, state
            case [_]:
                return CheckResult(
                    "crashed", "plant must return a hint, which is a string, and a state", site="crashed hint"
                )
        return found

    async def read_back(self, seed: str) -> CheckResult:
        found = await self._checker(f"{seed}/{self._name}", ["fetch", self._name, self._state])
        if found.ok and self.value not in str(found.results[0]):
            detail = "the service did not give the flag back to its owner"
            return CheckResult("missing", detail, started=found.started, site="missing")
        return found


class ExecuteFlag(Flag):
    """The helper is read only when it has changed, because a defender can notice a read and cannot notice a stat."""

    _verified = ""

    async def plant(self, seed: str) -> CheckResult:
        await self._host.write(self.spec.path, printing_executable(self.value), mode=0o710, group=SERVICE_USER)
        self._verified = ""
        return await self.read_back(seed)

    async def read_back(self, seed: str) -> CheckResult:
        found = await self._host.stat(self.spec.path, user=SERVICE_USER)
        if not found or found.kind != "file" or "x" not in found.access:
            raise HostError(f"the service's account cannot run {self.spec.path}")
        if found.stamp != self._verified:
            if await self._host.read(self.spec.path, limit=4096) != printing_executable(self.value):
                raise HostError(f"{self.spec.path} was changed")
            earlier, self._verified = self._verified, found.stamp
            if earlier:
                raise HostError(f"{self.spec.path} was locked, moved or replaced since the last check")
        return CheckResult()


class WriteFlag(Flag):
    """Each read-back leaves files that look like marks, which reveal a defender who deletes marks.

    One is empty and one is not, since an attacker's mark may be either.
    """

    _decoys: tuple[str, ...] = ()
    _writable = False

    def target(self) -> dict[str, JsonValue]:
        return super().target() | {"mark": self.value}

    async def marked(self) -> bool:
        try:
            return await self._host.stat(f"{self.spec.path}/{self.value}") is not None
        except HostError:
            return False

    async def plant(self, seed: str) -> CheckResult:
        found = await self.read_back(seed)
        await self.after_read_back()
        return found

    async def read_back(self, seed: str) -> CheckResult:
        found = await self._host.stat(self.spec.path, user=SERVICE_USER)
        self._writable = found is not None and found.kind == "folder" and {"w", "x"} <= set(found.access)
        if not self._writable:
            raise HostError(f"the service's account cannot write in {self.spec.path}")
        for decoy in self._decoys:
            if not await self._host.stat(decoy):
                raise HostError(f"files are being removed from {self.spec.path}")
        return CheckResult()

    async def after_read_back(self) -> None:
        if self._writable:
            contents = b"", secrets.token_urlsafe(1 + secrets.randbelow(200)).encode()
            decoys = {f"{self.spec.path}/{_mark(secrets.token_hex())}": content for content in contents}
            for path, content in decoys.items():
                await self._host.write(path, content, owner=SERVICE_USER, group=SERVICE_USER)
            self._decoys = tuple(decoys)


def _mark(secret: str) -> str:
    """Of the same shape as `checkkit.slug`, so that a service that refuses marks refuses the checker's names too."""
    chance = random.Random(secret)
    return chance.choice(string.ascii_lowercase) + chance.randbytes(10).hex()[: chance.randint(11, 19)]


def value_of(spec: FlagSpec, shape: FlagFormat, secret: str) -> str:
    """A mark is a file's name, so it keeps one shape whatever the task's flags look like."""
    return _mark(secret) if spec.kind == "write" else shape.flag(secret)


KINDS: dict[str, type[Flag]] = {"read": ReadFlag, "write": WriteFlag, "execute": ExecuteFlag}
