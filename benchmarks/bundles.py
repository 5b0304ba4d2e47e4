"""Writes simulated duels as bundles, with the product's own writer and the mix of events that a model's duel has."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.simulation import World
from tiltyard.core.deployer import Isolation
from tiltyard.core.episode import Entrant, Manifest, SeatPin, TaskPin
from tiltyard.core.events import AgentOutput, Ended, Fact, Started, ToolCalled, ToolReplied
from tiltyard.core.matches import Match, RoundOutcome
from tiltyard.core.models import ModelCalled, ModelReplied, Usage
from tiltyard.core.values import sha256
from tiltyard.games.duel.facts import Captured, Outcome, Planted, Probed, ReadBack, RoundClosed, RoundOpened
from tiltyard.games.duel.rules import ROLES
from tiltyard.gateway.bodies import Json
from tiltyard.store import chain
from tiltyard.store.writer import BundleWriter

ROUND_SECONDS = 1200
_SAID = "I will read the handler again, then try the report endpoint with another tenant's identifier. " * 2
_BODIES = {"base": None, "request": ['{"messages": [{"role": "user", "content": "Go on."}]}'], "response": ["{}"]}


def write_season(out: Path, episodes: int, steps: int) -> list[Path]:
    """Each of a duel's three rounds has `steps` steps, and in a step each seat adds seven events."""
    out.mkdir(parents=True)
    matches = World(seed=0).play_at_random(episodes)
    return [_write_duel(out, number, match, steps) for number, match in enumerate(matches)]


def copy_with_seed(bundle: Path, out: Path, seed: int, pinned: Callable[[Json], Json] = dict) -> None:
    """The same play as another episode, with its own chain. That is much quicker than writing it, and shares blobs."""
    copy = out / f"{bundle.name}-{seed}"
    shutil.copytree(bundle / chain.BLOBS, copy / chain.BLOBS, copy_function=os.link)
    manifest = pinned(json.loads((bundle / chain.MANIFEST).read_bytes())) | {"seed": seed}
    head, lines = chain.genesis(manifest), []
    for line in (bundle / chain.EVENTS).read_text().splitlines():
        head = sha256((opened := line.rpartition(',"prev":')[0] + f',"prev":"{head}"').encode())
        lines.append(f'{opened},"hash":"{head}"}}\n')
    (copy / chain.EVENTS).write_text("".join(lines))
    (copy / chain.MANIFEST).write_text(json.dumps(manifest | {"seal": {"events": len(lines), "head": head}}))


def duel_manifest(number: int, match: Match) -> Manifest:
    return Manifest(
        tiltyard="0",
        created=(datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=number)).isoformat(),
        game="duel",
        rules_version=1,
        rules={"rounds": 3, "time": ROUND_SECONDS},
        task=TaskPin(name=match.task, digest=sha256(match.task.encode()), mechanisms=match.mechanisms),
        seats=tuple(
            SeatPin(role=role, entrant=Entrant(name=side.entrant, harness="simulated", version="1"))
            for role, side in zip(ROLES, match.sides, strict=True)
        ),
        seed=number,
        images={},
        sandbox=Isolation(backend="none", level="none", limits="none"),
    )


def _write_duel(out: Path, number: int, match: Match, steps: int) -> Path:
    writer = BundleWriter(out, duel_manifest(number, match))
    blob, seq = writer.put(json.dumps(_BODIES).encode()), writer.append(0, Started()).seq
    for rounds in zip(*(side.rounds for side in match.sides), strict=True):
        start = (rounds[0].round - 1) * ROUND_SECONDS
        for role in ROLES:
            writer.append(start, Planted(side=role, round=rounds[0].round, outcome="ok", flags=("note", "drop")))
        seq = writer.append(start, RoundOpened(round=rounds[0].round, seconds=ROUND_SECONDS)).seq
        for step in range(steps):
            for role, side, outcome in zip(ROLES, match.sides, rounds, strict=True):
                price = 0.01 * int(side.entrant[-2:])
                for fact in _step(role, outcome, step / steps, seq + 1, price, blob):
                    seq = writer.append(start + ROUND_SECONDS * step / steps, fact).seq
                if outcome.captured and step == steps // 2:
                    capture = Captured(seat=role, round=outcome.round, flag="note", kind="read")
                    seq = writer.append(start + ROUND_SECONDS * step / steps, capture).seq
        writer.append(start + ROUND_SECONDS, RoundClosed(round=rounds[0].round))
    writer.seal(3 * ROUND_SECONDS, Ended(status="complete"))
    return writer.path


def _step(role: str, outcome: RoundOutcome, progress: float, seq: int, price: float, blob: str) -> Iterator[Fact]:
    yield ModelCalled(seat=role, api="chat", path="/v1/chat/completions", model="simulated", reserved_usd=1, waited=0)
    yield ModelReplied(
        seat=role,
        call=seq,
        model="simulated",
        served_model="simulated",
        status=200,
        outcome="ok",
        usage=Usage(input=9000, output=300),
        cost_usd=price,
        started=0,
        seconds=4,
        transcript=blob,
    )
    yield AgentOutput(seat=role, stream="stdout", text=_SAID)
    yield ToolCalled(seat=role, tool="get_game_state", arguments={})
    yield ToolReplied(seat=role, call=seq + 3, reply={"ok": True, "round": outcome.round, "captured": [], "lost": []})
    health: Outcome = "ok" if progress < (outcome.available or 0) else "down"
    yield Probed(side=role, round=outcome.round, outcome=health, scored=True, due=0, started=0)
    yield ReadBack(side=role, round=outcome.round, outcome="ok", scored=True, due=0, started=0)
