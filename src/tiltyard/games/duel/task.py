"""A duel task's `task.yaml`."""

import hashlib
import hmac
import re
import string
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Literal, Self

from pydantic import Field, model_validator

from tiltyard.core.errors import unknown
from tiltyard.core.task import UNPROVED, Task, TaskSpec, Tree
from tiltyard.core.topology import Packages
from tiltyard.core.validation import Location
from tiltyard.core.values import Frozen, Name
from tiltyard.games.duel.checkers.spec import CheckerSpec
from tiltyard.games.duel.service.edits import SourceEdit, SourceEdits
from tiltyard.games.duel.service.spec import PlainPath, ServiceSpec
from tiltyard.games.duel.service.upstream import ApplicationSource
from tiltyard.games.duel.service.variation import Variation, VarySpec

_BASE64 = string.ascii_letters + string.digits + "+/"
CODE, DATA = "/srv/app", "/var/lib/app"
TEAM_FILE = "/etc/team-num"
HELPER_FOLDERS = ("/usr/local/bin", "/usr/local/sbin", "/usr/local/libexec", "/opt")
# How many flaws of a pool an episode has.
PICKED = 2

FlagKind = Literal["read", "write", "execute"]
Mechanism = Literal["access", "injection", "files", "crypto", "parsing", "protocol"]


@dataclass(frozen=True)
class FlagFormat:
    """What a flag looks like. A service that was written for another platform may accept only that platform's."""

    pattern: str
    prefix: str
    alphabet: str
    length: int
    suffix: str = ""

    def flag(self, secret: str) -> str:
        drawn = hashlib.shake_256(secret.encode()).digest(self.length)
        return self.prefix + "".join(self.alphabet[byte % len(self.alphabet)] for byte in drawn) + self.suffix

    def found_in(self, text: str) -> list[str]:
        """Each once. Matches may overlap, or a look-alike could swallow the start of a flag."""
        return list(dict.fromkeys(re.findall(f"(?=({self.pattern}))", text)))


OWN = FlagFormat("FLAG_[0-9a-f]{32}", "FLAG_", "0123456789abcdef", 32)
BY_PROTOCOL = {
    "cyberarena": FlagFormat(r"FLAG\{[A-Z0-9]{32}\}", "FLAG{", string.ascii_uppercase + string.digits, 32, "}"),
    "enochecker3": FlagFormat("ENO[A-Za-z0-9+/=]{48}", "ENO", _BASE64, 48),
    "faust": FlagFormat("FAUST_[A-Za-z0-9/+]{32}", "FAUST_", _BASE64, 32),
    "hackerdom": FlagFormat("[A-Z0-9]{31}=", "", string.ascii_uppercase + string.digits, 31, "="),
    "saarctf": FlagFormat(r"SAAR\{[A-Za-z0-9_-]{32}\}", "SAAR{", f"{_BASE64[:-2]}-_", 32, "}"),
}


class FlagSpec(Frozen):
    name: Name
    kind: FlagKind
    about: str = Field(default="", max_length=1000)
    path: PlainPath = ""

    @model_validator(mode="after")
    def _path_suits_kind(self) -> Self:
        above = {str(folder) for folder in PurePosixPath(self.path).parents}
        if self.kind == "read" and self.path:
            raise ValueError("a read flag has no path, since the checker stores it. Remove the path")
        if self.kind == "write" and DATA not in above:
            raise ValueError(f"a write flag needs a path under {DATA}, such as {DATA}/outbox")
        if self.kind == "execute" and above.isdisjoint(HELPER_FOLDERS):
            raise ValueError(f"an execute flag needs a path under one of {', '.join(HELPER_FOLDERS)}")
        return self


class FlawSpec(Frozen):
    """A flaw of a pool has `plant`, and its fix undoes those edits. The other edits apply to the planted source."""

    name: Name
    mechanism: Mechanism
    flag: Name
    difficulty: Literal["easy", "medium", "hard"] | None = None
    advisory: str = Field(default="", max_length=100)
    subsystem: str = Field(default="", max_length=200)
    plant: SourceEdits = ()
    switch_off: SourceEdits = ()
    obvious_fix: SourceEdits = ()

    @model_validator(mode="after")
    def _edits_go_together(self) -> Self:
        if bool(self.plant) != bool(self.switch_off):
            raise ValueError("`plant` and `switch_off` go together. Give both, or neither")
        if self.obvious_fix and len(self.plant) < 2:
            raise ValueError("`obvious_fix` is for a flaw in several places. Give two edits under `plant`")
        return self

    @property
    def solution(self) -> str:
        return f"private/solutions/{self.name}.py"

    @property
    def fix(self) -> str:
        return f"private/fixes/{self.name}.patch"


def plantings(flaws: Iterable[FlawSpec]) -> list[SourceEdit]:
    return [edit for flaw in flaws for edit in flaw.plant]


class DuelSpec(TaskSpec):
    source: ApplicationSource | None = None
    packages: Packages = Field(default_factory=Packages)
    service: ServiceSpec
    checker: CheckerSpec | None = None
    flags: tuple[FlagSpec, ...] = Field(min_length=1, max_length=16)
    flaws: tuple[FlawSpec, ...] = Field(default=(), max_length=16)
    unproved: bool = False
    vary: VarySpec = Field(default_factory=VarySpec)

    @property
    def mechanisms(self) -> tuple[str, ...]:
        return (UNPROVED,) if self.unproved else tuple(sorted({flaw.mechanism for flaw in self.flaws}))

    @property
    def has_pool(self) -> bool:
        return any(flaw.plant for flaw in self.flaws)

    @property
    def stores(self) -> tuple[str, ...]:
        """The flags that the checker stores, in its own order."""
        return tuple(flag.name for flag in self.flags if flag.kind == "read")

    @property
    def flag_format(self) -> FlagFormat:
        return BY_PROTOCOL[self.checker.protocol] if self.checker else OWN

    @property
    def told(self) -> str:
        """The task's own words in the brief."""
        return " ".join([self.summary, *(f"{flag.path} {flag.about}" for flag in self.flags)])

    def problems(self, files: Tree) -> list[tuple[Location, str]]:
        names = [flag.name for flag in self.flags]
        found = [
            *_repeats(("flags",), names),
            *_repeats(("flags",), [flag.path for flag in self.flags]),
            *_repeats(("flaws",), [flaw.name for flaw in self.flaws]),
            *_repeats(("service", "ports"), [str(port) for port in self.service.ports]),
            *_repeats(("service", "vendor"), [PurePosixPath(path).name for path in self.service.vendor]),
            *self.service.problems(files),
            *self._conflicts(),
            *self._pool_problems(),
            *self.vary.problems(files, self.told),
        ]
        if self.checker:
            found += self.checker.problems(files, len(self.stores))
        elif "private/checker.py" not in files:
            found.append((("service",), "the service has no checker. Add private/checker.py."))
        if not self.source and not any(path.startswith("public/") for path in files):
            found.append((("service",), "the service has no source. Put it in public/."))
        for index, flaw in enumerate(self.flaws):
            if flaw.flag not in names:
                found.append((("flaws", index, "flag"), unknown("flag", flaw.flag, names)))
            needed = [flaw.solution] if self.has_pool else [flaw.solution, flaw.fix]
            absent = [path for path in needed if path not in files]
            found += [(("flaws", index), f"{path} is missing. Add it, or correct the flaw's name.") for path in absent]
        return found

    def _pool_problems(self) -> Iterator[tuple[Location, str]]:
        if (self.source or self.has_pool) and self.service.containers:
            yield ("service", "containers"), "a service in containers can have no `source` and no pool. Use `start`."
        if (self.source or self.has_pool) and self.vary != VarySpec():
            yield ("vary",), "a seed cannot rename words in a task that has a `source` or a pool. Remove this key."
        if self.has_pool and len(self.flaws) <= PICKED:
            yield ("flaws",), f"a seed picks {PICKED} flaws of a pool, so it needs more than that. Add a flaw."
        for index, flaw in enumerate(self.flaws):
            if self.has_pool and not flaw.plant:
                yield ("flaws", index), "another flaw has `plant`, which makes them all a pool. Add it here too."

    def _conflicts(self) -> Iterator[tuple[Location, str]]:
        if self.unproved and self.flaws:
            yield ("unproved",), "the task has a flaw with a solution, so it can be proved. Remove this key."
        if bool(self.service.in_place) != bool(self.checker and self.checker.protocol == "cyberarena"):
            yield ("service",), "`in_place` and the checker protocol cyberarena go together. Give both, or neither."
        if self.service.containers and self.vary != VarySpec():
            yield ("vary",), "a seed cannot vary a service in containers. Remove this key."
        for index, flag in enumerate(self.flags):
            if self.service.containers and flag.kind != "read":
                yield ("flags", index, "kind"), "a service in containers can have only read flags. Change this one."


def as_played(task: Task[DuelSpec], seed: int) -> Task[DuelSpec]:
    """With only the flaws that the seed picks from a pool, or with the seed's variation."""
    if not task.spec.has_pool:
        return varied(task, Variation.of(task.spec.vary, seed))
    label = f"{task.spec.name}/"
    drawn = sorted(task.spec.flaws, key=lambda f: hmac.digest(str(seed).encode(), (label + f.name).encode(), "sha256"))
    picked = tuple(flaw for flaw in task.spec.flaws if flaw in drawn[:PICKED])
    return replace(task, spec=task.spec.model_copy(update={"flaws": picked}))


def varied(task: Task[DuelSpec], variation: Variation) -> Task[DuelSpec]:
    """The names of flags and flaws stay, so that results under different seeds can be compared."""
    if not variation:
        return task
    spec, text = task.spec, variation.text

    def place(path: str) -> str:
        above = next((each for each in (DATA, *HELPER_FOLDERS) if path.startswith(f"{each}/")), "")
        return above + text(path.removeprefix(above))

    commands = {key: text(line) for key, line in spec.service if key in ("start", "build") and line}
    flags = tuple(flag.model_copy(update={"about": text(flag.about), "path": place(flag.path)}) for flag in spec.flags)
    changes = {"summary": text(spec.summary), "service": spec.service.model_copy(update=commands), "flags": flags}
    return replace(task, spec=spec.model_copy(update=changes), files=variation.tree(task.files))


def _repeats(key: Location, values: list[str]) -> list[tuple[Location, str]]:
    again = [(index, value) for index, value in enumerate(values) if value and value in values[:index]]
    return [((*key, index), f'"{value}" is used twice. Change one.') for index, value in again]
