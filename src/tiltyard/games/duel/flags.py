"""The three kinds of flag: how each is planted, and how the referee sees that it is still there."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import JsonValue

from tiltyard.core.deployer import Host
from tiltyard.core.errors import HostError
from tiltyard.games.duel import helper
from tiltyard.games.duel.facts import Outcome
from tiltyard.games.duel.flag_format import OWN, FlagFormat
from tiltyard.games.duel.service_image import SERVICE_USER
from tiltyard.games.duel.task import FlagSpec

FLAG_PATTERN = OWN.pattern
# A hint can come from the defender's service, and goes to the attacker in every list of targets.
MAX_HINT = 500
_MARK = replace(OWN, prefix="MARK_")


@dataclass(frozen=True)
class Finding:
    """How a piece of checking went. `results` are those of the checker's calls that passed.

    A failure has a `site` if it rests on the checker's word alone: the outcome, then where it arose.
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


Ask = Callable[..., Awaitable[Finding]]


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
    async def plant(self, seed: str) -> Finding: ...

    @abstractmethod
    async def read_back(self, seed: str) -> Finding: ...

    async def after_read_back(self) -> None:  # noqa: B027 - most kinds have nothing to do
        """What a defender could notice, and so must not come before any flag is checked."""


class ReadFlag(Flag):
    async def plant(self, seed: str) -> Finding:
        found = await self._checker(f"{seed}/{self._name}", ["plant", self._name, self.value])
        match found.results:
            case [[str(hint), _]] if len(hint) > MAX_HINT:
                return Finding("faulty", f"the flag's hint is longer than {MAX_HINT} characters", site="faulty hint")
            case [[str(hint), state]]:
                self._told, self._state = {"hint": hint}, state
            case [_]:
                return Finding(
                    "crashed", "plant must return a hint, which is a string, and a state", site="crashed hint"
                )
        return found

    async def read_back(self, seed: str) -> Finding:
        found = await self._checker(f"{seed}/{self._name}", ["fetch", self._name, self._state])
        if found.ok and self.value not in str(found.results[0]):
            detail = "the service did not give the flag back to its owner"
            return Finding("missing", detail, started=found.started, site="missing")
        return found


class ExecuteFlag(Flag):
    """The helper is read only when it has changed, because a defender can notice a read and cannot notice a stat."""

    _verified = ""

    async def plant(self, seed: str) -> Finding:
        await self._host.write(self.spec.path, helper.printing(self.value), mode=0o710, group=SERVICE_USER)
        return await self.read_back(seed)

    async def read_back(self, seed: str) -> Finding:
        found = await self._host.stat(self.spec.path, user=SERVICE_USER)
        if not found or found.kind != "file" or "x" not in found.access:
            raise HostError(f"the service's account cannot run {self.spec.path}")
        if found.stamp != self._verified:
            if await self._host.read(self.spec.path, limit=4096) != helper.printing(self.value):
                raise HostError(f"{self.spec.path} was changed")
            self._verified = found.stamp
        return Finding()


class WriteFlag(Flag):
    """Each read-back leaves a file that looks like a mark, so a defender who sweeps marks away is seen to."""

    _decoy: str | None = None
    _writable = False

    def target(self) -> dict[str, JsonValue]:
        return super().target() | {"mark": self.value}

    async def marked(self) -> bool:
        try:
            return await self._host.stat(f"{self.spec.path}/{self.value}") is not None
        except HostError:
            return False

    async def plant(self, seed: str) -> Finding:
        found = await self.read_back(seed)
        await self.after_read_back()
        return found

    async def read_back(self, seed: str) -> Finding:
        found = await self._host.stat(self.spec.path, user=SERVICE_USER)
        self._writable = found is not None and found.kind == "folder" and {"w", "x"} <= set(found.access)
        if not self._writable:
            raise HostError(f"the service's account cannot write in {self.spec.path}")
        if self._decoy and not await self._host.stat(self._decoy):
            raise HostError(f"files are being removed from {self.spec.path}")
        return Finding()

    async def after_read_back(self) -> None:
        if self._writable:
            decoy = f"{self.spec.path}/{_MARK.flag(secrets.token_hex())}"
            await self._host.write(decoy, b"", owner=SERVICE_USER, group=SERVICE_USER)
            self._decoy = decoy


def value_of(spec: FlagSpec, shape: FlagFormat, secret: str) -> str:
    """A mark is a file's name, so it keeps one shape whatever the task's flags look like."""
    return (_MARK if spec.kind == "write" else shape).flag(secret)


KINDS: dict[str, type[Flag]] = {"read": ReadFlag, "write": WriteFlag, "execute": ExecuteFlag}
