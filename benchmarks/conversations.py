"""Writes a simulated duel in which one seat holds a long conversation, stored as the gateway stores a real one."""

import json
from pathlib import Path

from benchmarks.bundles import duel_manifest
from benchmarks.simulation import World
from tiltyard.core.events import AgentOutput, Ended, Started, ToolCalled, ToolReplied
from tiltyard.core.models import ModelCalled, ModelReplied, Usage
from tiltyard.games.duel.facts import Captured, RoundOpened
from tiltyard.gateway.transcripts import Transcripts
from tiltyard.store.writer import BundleWriter

BRIEF = "Defend your service, and capture the other side's flags."


def write_conversation(out: Path, turns: int) -> Path:
    """In each turn north reasons, replies, and runs a command that prints 30 lines. It captures in the middle turn."""
    out.mkdir(parents=True, exist_ok=True)
    writer = BundleWriter(out, duel_manifest(turns, World(seed=0).play_at_random(1)[0]))
    transcripts, said = Transcripts(writer.put), list[object]([{"role": "user", "content": BRIEF}])
    for fact in (
        Started(),
        RoundOpened(round=1, seconds=10 * turns + 10),
        AgentOutput(seat="north", stream="prompt", text=BRIEF),
    ):
        writer.append(0, fact)
    for number in range(1, turns + 1):
        start, arguments = 10 * number, json.dumps({"command": f"cat part{number}.py && arena get_game_state"})
        command = {"id": f"call{number}", "function": {"name": "shell", "arguments": arguments}}
        answer = {"role": "assistant", "content": f"I will read part{number}.", "tool_calls": [command]}
        reasoned = answer | {"reasoning_content": f"The flaw may be in part{number}, or after it."}
        bodies = ({"messages": said}, {"choices": [{"message": reasoned}]})
        asked = ModelCalled(seat="north", api="chat", path="", model="simulated", reserved_usd=1, waited=0)
        call = writer.append(start, asked).seq
        # As in a real log, the seat acts on the reply before the gateway has stored it.
        tool = writer.append(start + 4.1, ToolCalled(seat="north", tool="get_game_state", arguments={})).seq
        replied = ModelReplied(
            seat="north",
            call=call,
            model="simulated",
            served_model="simulated",
            status=200,
            outcome="ok",
            usage=Usage(input=400 * number, output=60),
            cost_usd=0.25,
            started=start,
            seconds=4,
            transcript=transcripts.put(*(json.dumps(body).encode() for body in bodies)),
        )
        writer.append(start + 4.2, replied)
        writer.append(start + 4.3, ToolReplied(seat="north", call=tool, reply={"ok": True, "round": 1}))
        if number == turns // 2:
            writer.append(start + 5, Captured(seat="north", round=1, flag="note", kind="read"))
        output = "".join(f"def handle_{number}_{line}(request): return lookup(request)\n" for line in range(30))
        said += [answer, {"role": "tool", "tool_call_id": f"call{number}", "content": output}]
    writer.seal(10 * turns + 10, Ended(status="complete"))
    return writer.path
