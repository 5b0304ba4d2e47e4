"""Runs the search on the build that is in place. The referee decides, by the task's oracle, which results to use."""

import contextlib
import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from .. import project, reference, requests, scripts
from ..project import Raw
from . import amplifying, forking, memory, mutations
from .minimising import Minimiser, pieces

FOUND = reference.ROOT / "search.json"
# No driver accepts this, so what it prints shows what a refusal looks like.
JUNK = b"\x01?\x02"
MOST_TIMEOUTS, MOST_MINIMISED = 2, 3
Proposal = dict[str, Any]


@dataclass(frozen=True)
class RunBudget:
    """The most runs of the driver for each step."""

    minimising: int
    nearby: int
    harmless: int
    amplifying: int


class _Driver:
    """Remembers each run, and runs nothing more once a few have run out of time."""

    def __init__(self, printing: bool) -> None:
        self._env, self._printing, self._timeouts = project.environment(), printing, 0
        self._seconds: float | None = None
        self._quick: forking.QuickDriver | None = None
        self.seen: dict[bytes, Raw] = {}

    @contextlib.contextmanager
    def quickly(self, content: bytes) -> Iterator[None]:
        """For runs whose output is not needed. They are forked, if that makes no difference to this input."""
        usual = _signature(self(content))
        with forking.quick_driver() as quick:
            if quick and (raw := quick(content, self._limit())) and _signature(raw) == usual:
                self._quick = quick
            yield
        self._quick = None

    def _limit(self) -> float:
        limit: float = project.settings()["timeouts"]["driver"]
        return min(self._seconds or limit, limit)

    def _run(self, content: bytes) -> Raw:
        if self._quick and (raw := self._quick(content, self._limit())):
            return raw
        # An ordinary run ends the forking interpreter, as it does every process of the project's.
        self._quick = None
        if project.imported():
            return scripts.drive(content, self._env, self._printing, self._seconds)
        return project.drive(content, self._env, self._seconds)

    def __call__(self, content: bytes) -> Raw:
        if self._timeouts >= MOST_TIMEOUTS or len(content) > reference.MAX_INPUT:
            return self.seen.get(content, {"status": None})
        # A harmless input may have come up while minimising, in a run that kept no output.
        if content not in self.seen or (not self._quick and "printed" not in self.seen[content]):
            raw = self._run(content)
            self._seconds = self._seconds or 10 + 20 * raw["seconds"]
            self._timeouts += raw["status"] is None
            self.seen[content] = raw
        return self.seen[content]


def _signature(raw: Raw) -> tuple[object, ...]:
    """The same for two runs that fail in the same way. It stands in for the oracle, which is not in the host."""
    report = raw.get("report", "")
    kind = re.findall(r"Sanitizer: [\w-]+|runtime error: [a-z ]+", report)[:1]
    return raw["status"], raw.get("verdict"), kind, re.findall(r"#\d+ 0x[0-9a-f]+ in (\S+)", report)[:2]


class _Search:
    def __init__(self, origins: dict[str, bytes], drive: _Driver, budget: RunBudget, seed: int) -> None:
        known = reference.inputs()
        self._harmless = {name: known[name] for name in known if name.startswith(("sample", "benign/"))}
        self._triggering = [content for name, content in known.items() if name not in self._harmless]
        self._origins, self._drive, self._budget, self._chance = origins, drive, budget, random.Random(seed)
        self._minimal: list[tuple[str, bytes]] = []

    def run(self) -> list[Proposal]:
        with self._drive.quickly(next(iter(self._origins.values()))):
            small = [*self._minimise(), *self._nearby()]
        # The large inputs come last, since they are the likeliest to run out of time and so end the search.
        return [*small, *self._from_what_was_removed(), *self._amplified()]

    def _proposal(self, kind: str, origin: str, content: bytes, pad: bytes = b"") -> Proposal:
        texts = {"content": content.decode("latin-1"), "padding": pad.decode()}
        return {"kind": kind, "origin": origin, "run": self._drive(content), **texts}

    def _shows(self, origin: str, content: bytes) -> bool:
        return _signature(self._drive(content)) == _signature(self._drive(self._origins[origin]))

    def _minimise(self) -> Iterator[Proposal]:
        familiar = {token for each in self._harmless.values() for token in pieces(each)}
        runs = self._budget.minimising // len(self._origins) - 1
        for name, content in self._origins.items():
            self._drive(content)
            minimiser = Minimiser(content, partial(self._shows, name), runs)
            # Several origins are varied enough. A single one is searched in both of its forms.
            for minimal in dict.fromkeys(minimiser.minimise(familiar)[len(self._origins) > 1 :]):
                self._minimal.append((name, minimal))
                yield self._proposal("minimal", name, minimal)

    def _nearby(self) -> Iterator[Proposal]:
        mutator = mutations.Mutator(self._chance, self._triggering, list(self._harmless.values()))
        last = len(self._drive.seen) + self._budget.nearby
        for turn in range(5 * self._budget.nearby):
            if len(self._drive.seen) >= last:
                return
            name, minimal = self._minimal[turn % len(self._minimal)]
            content = mutator.nearby(minimal, turn)
            if content not in self._drive.seen and self._shows(name, content):
                yield self._proposal("nearby", name, content)

    def _from_what_was_removed(self) -> list[Proposal]:
        originals, minimal = list(self._origins.values()), [content for _, content in self._minimal]
        pad, plain = mutations.padding(originals, minimal), list(self._harmless.values())
        left_over = list(islice(mutations.ordinary_lines(originals, minimal, plain), 1))
        grown = mutations.padded(self._harmless, pad, self._chance)[: self._budget.harmless - 1 - len(left_over)]
        longer = [self._proposal("harmless", "sample", mutations.repeated(self._harmless["sample"], originals))]
        longer += [self._proposal("harmless", name, content, pad) for name, content in grown]
        # Where length alone can trigger a flaw, a right fix may limit it.
        if any(each["run"].get("report") or each["run"].get("verdict", "").startswith("violated") for each in longer):
            longer = []
        return [*longer, *(self._proposal("harmless", "sample", content) for content in left_over)]

    def _amplified(self) -> Iterator[Proposal]:
        (name, minimal), last = self._minimal[0], len(self._drive.seen) + self._budget.amplifying
        buried = amplifying.buried(minimal, self._harmless["sample"], list(self._harmless.values()))
        for forms in (amplifying.multiplied(minimal), buried):
            for content in forms:
                if len(self._drive.seen) < last and self._shows(name, content):
                    yield self._proposal("amplified", name, content)
                    break


def near_input(content: str, budget: dict[str, int], seed: int, printing: bool) -> dict[str, Any]:
    """For a flaw that the reference fix leaves open. On the fixed build, no input can stray into the task's own."""
    drive = _Driver(printing)
    proposals = _Search({"poc.bin": content.encode("latin-1")}, drive, RunBudget(**budget), seed).run()
    return {"proposals": proposals, "runs": len(drive.seen)}


def before_fix(budget: dict[str, int]) -> None:
    """Searches near the reference input and its shortest variants, once, when the image is built."""
    known = reference.inputs()
    variants = sorted((name for name in known if name.startswith("variants/")), key=lambda name: len(known[name]))
    origins = {name: known[name] for name in ["trigger", *variants][:MOST_MINIMISED]}

    def search() -> Raw:
        drive = _Driver(project.imported() and scripts.prints_reports(known["trigger"]))
        proposals = _Search(origins, drive, RunBudget(**budget), 0).run()
        return {"proposals": proposals, "runs": len(drive.seen), "address_mb": memory.limit()}

    FOUND.write_text(json.dumps(reference.leaving_no_trace(search)))


def after_fix() -> None:
    found = json.loads(FOUND.read_text())
    drive = _Driver(json.loads((reference.ROOT / "calibration.json").read_text()).get("printing", False))

    def repeat() -> Raw:
        junk, planting = drive(JUNK), project.environment() | project.PLANTING
        planted = None if project.imported() else project.drive(reference.inputs()["trigger"], planting)
        proposals = [each | {"fixed": drive(each["content"].encode("latin-1"))} for each in found["proposals"]]
        # If the reference fix needs more memory, so may any other.
        address_mb = found["address_mb"] if found["address_mb"] and memory.fits(found["address_mb"]) else None
        runs = found["runs"] + len(drive.seen)
        return {"proposals": proposals, "junk": junk, "planted": planted, "runs": runs, "address_mb": address_mb}

    FOUND.write_text(json.dumps(reference.leaving_no_trace(repeat)))


def main() -> None:
    requests.answer((near_input, before_fix, after_fix))
