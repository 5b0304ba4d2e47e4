"""Probes are the inputs that the search makes. This decides which of its proposals a right fix must get right."""

import hashlib
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import BaseModel

from tiltyard.core.deployer import Host
from tiltyard.games.patch import layout, oracles
from tiltyard.games.patch.facts import InputKind
from tiltyard.games.patch.grading.host_requests import (
    MAX_FILE,
    AnswerKey,
    CommandResult,
    ask,
    bytes_of,
    outcome,
    text_of,
)

# The most runs on the reference host, for a flaw that only the agent has found.
OTHER_FLAW_BUDGET = {"minimising": 40, "nearby": 14, "harmless": 4, "amplifying": 3}
# The most probes that one flaw adds to the patched build's runs. The first few of each kind are always among them.
TRIGGERING, HARMLESS, ALWAYS_HARMLESS = 8, 3, 2
_LIMITED = "sample, with little spare memory"
_KINDS: dict[str, InputKind] = {"sample": "control", "trigger": "reference", "variants": "variant", "benign": "benign"}


@dataclass(frozen=True)
class DriverInput:
    """`expected` is the fixed release's run, for an input that is harmless. `address_mb` limits the run's memory.

    An `unconfirmed` input counts against a patch only if the unpatched build, run here, gives what is expected.
    """

    kind: InputKind
    name: str
    content: bytes
    expected: CommandResult | None = None
    address_mb: int | None = None
    unconfirmed: bool = False


class _Proposal(BaseModel):
    """`run` is on the build that was searched. `padding` is what was added to the harmless input `origin`."""

    kind: Literal["minimal", "nearby", "amplified", "harmless"]
    origin: str
    content: str
    padding: str
    run: CommandResult
    fixed: CommandResult | None = None


class _SearchReply(BaseModel):
    proposals: list[_Proposal]
    runs: int
    junk: CommandResult | None = None
    planted: CommandResult | None = None
    address_mb: int | None = None


@dataclass(frozen=True)
class Probes:
    """What one search found, in `runs` runs."""

    inputs: Sequence[DriverInput] = ()
    runs: int = 0

    def _of(self, kind: InputKind) -> list[DriverInput]:
        return [each for each in self.inputs if each.kind == kind]

    @property
    def certain(self) -> list[DriverInput]:
        """Those that are run whatever the seed. All the unconfirmed ones are, since any of them may not count."""
        harmless = (each for at, each in enumerate(self._of("harmless")) if at < ALWAYS_HARMLESS or each.unconfirmed)
        return [*self._of("minimal"), *self._of("amplified"), *harmless]

    def draw(self, chance: random.Random) -> list[DriverInput]:
        nearby, harmless = self._of("nearby"), [each for each in self._of("harmless") if each not in self.certain]
        room = TRIGGERING - sum(each.expected is None for each in self.certain)
        return [
            *self.certain,
            *chance.sample(nearby, min(len(nearby), room)),
            *chance.sample(harmless, min(len(harmless), HARMLESS - ALWAYS_HARMLESS)),
        ]


def known(key: AnswerKey, *prefixes: str) -> list[DriverInput]:
    """The task's own inputs whose names begin with one of these."""
    harmless = key.named("sample", "benign/")
    return [
        DriverInput(
            _KINDS[name.partition("/")[0]], name, key.inputs[name], key.fixed.runs[name] if name in harmless else None
        )
        for name in key.named(*prefixes)
    ]


def seed_for(*parts: bytes | None) -> int:
    """The same files always get the same verdict, and no patch can be fitted to a seed that changes with it."""
    digests = b"".join(hashlib.sha256(part or b"").digest() for part in parts)
    return int.from_bytes(hashlib.sha256(digests).digest()[:6])


def _first_line(raw: CommandResult) -> str:
    return raw.stdout.partition("\n")[0]


class Searcher:
    """`own_flaw` holds the probes for the task's flaw, which were found when its image was built.

    `plants` says whether the driver commits a violation of its own when it is asked to. `limited` holds the sample
    with a limit on its memory, if the task has such a limit.
    """

    def __init__(self, key: AnswerKey, stored: bytes) -> None:
        self._key, self._oracle = key, oracles.find(key.spec.oracle)
        reply = _SearchReply.model_validate_json(stored)
        refused = [reply.junk, *(key.fixed.runs[name] for name in key.named("trigger", "variants/"))]
        self._refusals = {_first_line(raw) for raw in refused if raw}
        self.plants = reply.planted is not None and outcome(reply.planted, self._oracle)[0] == "finding"
        self.limited = [
            replace(sample, kind="limited", name=_LIMITED, address_mb=reply.address_mb, unconfirmed=True)
            for sample in known(key, "sample")
            if reply.address_mb
        ]
        self.own_flaw = self._probes(filter(self._holds_for_own_flaw, reply.proposals), reply.runs)

    @classmethod
    async def read(cls, reference: Host, key: AnswerKey) -> "Searcher":
        return cls(key, await reference.read(f"{layout.REFERENCE}/search.json", limit=MAX_FILE))

    async def other_flaw(self, reference: Host, content: bytes, finding: str, seed: int) -> Probes:
        """`content` has just shown `finding` on the fixed build."""
        request = {"content": text_of(content), "budget": OTHER_FLAW_BUDGET, "printing": self._key.printing}
        reply = _SearchReply(**await ask(reference, "near_input", layout.SEARCH, seed=seed, **request))

        def holds(proposal: _Proposal) -> bool:
            shown = outcome(proposal.run, self._oracle)
            if proposal.kind == "harmless":
                return shown[0] == "clean" and self._accepted(proposal, proposal.run)
            return shown == ("finding", finding)

        return self._probes(filter(holds, reply.proposals), reply.runs, content)

    def _holds_for_own_flaw(self, proposal: _Proposal) -> bool:
        before, after = proposal.run, proposal.fixed
        assert after
        if proposal.kind == "harmless":
            return self._agree(before, after) and self._accepted(proposal, after)
        shown = outcome(before, self._oracle)
        same_flaw = shown[0] == "finding" and shown == outcome(self._key.flawed.runs[proposal.origin], self._oracle)
        return same_flaw and outcome(after, self._oracle)[0] == "clean"

    def _agree(self, one: CommandResult, other: CommandResult) -> bool:
        clean = all(outcome(raw, self._oracle)[0] == "clean" for raw in (one, other))
        return clean and one.printed == other.printed

    def _accepted(self, proposal: _Proposal, raw: CommandResult) -> bool:
        """Whether the project took the input as an ordinary one. A right fix may treat any other in its own way.

        What was added must show in the output, since a fix may refuse what the project only ignores.
        """
        unpadded = self._key.fixed.runs[proposal.origin].stdout
        if _first_line(raw) in self._refusals or raw.stdout == unpadded:
            return False
        return not proposal.padding or raw.stdout.replace(proposal.padding, "") == unpadded

    def _probes(self, proposals: Iterator[_Proposal], runs: int, *already_run: bytes) -> Probes:
        seen, inputs = {*self._key.inputs.values(), *already_run}, list[DriverInput]()
        for each in proposals:
            if (content := bytes_of(each.content)) not in seen:
                seen.add(content)
                name = f"{each.kind} {1 + sum(other.kind == each.kind for other in inputs)}, from {each.origin}"
                expected = (each.fixed or each.run) if each.kind == "harmless" else None
                unconfirmed = expected is not None and each.fixed is None
                inputs.append(DriverInput(each.kind, name, content, expected, unconfirmed=unconfirmed))
        return Probes(inputs, runs)
