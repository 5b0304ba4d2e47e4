"""CPU time and peak memory of `export` in each format, as the number of long episodes grows.

An episode is a simulated duel in which one seat makes `CALLS` streamed chat calls (300) of 200 events, stored as the
gateway stores them. The folder has `SIZE` of them (10), and again a tenth as many. Only the network game records
telemetry, so that format is given copies of a recorded network episode, thirty times as many. `FORMATS` picks formats.
"""

import os
import shutil
import tempfile
from pathlib import Path

from benchmarks.bundles import copy_with_seed, duel_manifest
from benchmarks.costs import cost_of, two_sizes
from benchmarks.simulation import World
from benchmarks.token_streams import EVENTS, Chat, reply
from tiltyard.core.events import Ended, Started
from tiltyard.core.models import ModelCalled, ModelReplied, Usage
from tiltyard.formats.export import FORMATS
from tiltyard.games.duel.facts import RoundOpened
from tiltyard.gateway.transcripts import Transcripts
from tiltyard.store.writer import BundleWriter

NETWORK = Path(__file__).parents[1] / "tests" / "golden" / "network-2"


def _write_long_episode(out: Path, calls: int) -> Path:
    writer = BundleWriter(out, duel_manifest(0, World(seed=0).play_at_random(1)[0]))
    transcripts, chat = Transcripts(writer.put), Chat()
    for fact in (Started(), RoundOpened(round=1, seconds=calls)):
        writer.append(0, fact)
    for number in range(calls):
        said, events = reply(number)
        asked = ModelCalled(seat="north", api="chat", path="/v1/chat/completions", model="m", reserved_usd=1, waited=0)
        replied = ModelReplied(
            seat="north",
            call=writer.append(number, asked).seq,
            model="m",
            served_model="m",
            status=200,
            outcome="ok",
            usage=Usage(input=600 * number, output=EVENTS),
            cost_usd=0.01,
            started=number,
            seconds=0.5,
            transcript=transcripts.put(chat.request(), b"".join(events)),
        )
        writer.append(number + 0.5, replied)
        chat.go_on(said)
    writer.seal(calls, Ended(status="complete"))
    return writer.path


def main() -> None:
    sizes = sorted(set(two_sizes(10)))
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        long = _write_long_episode(folder, int(os.environ.get("CALLS") or 300))
        network = shutil.copytree(NETWORK, folder / "network")
        for kind in os.environ.get("FORMATS", "").split() or (*FORMATS, "html", "figures"):
            episode, times = (network, 30) if kind == "telemetry" else (long, 1)
            costs = []
            for count in (times * size for size in sizes):
                runs, out = folder / "runs", folder / "out"
                for seed in range(count):
                    copy_with_seed(episode, runs, seed)
                command = "-m", "tiltyard", "export", runs, "--format", kind, "--out", out
                cost = cost_of(*command, environment={"TILTYARD_CACHE": f"{temporary}/cache"})
                costs.append(f"{count:4}: {cost}")
                shutil.rmtree(runs)
                shutil.rmtree(out)
            print(f"{kind:10}", *costs, sep="   ", flush=True)
