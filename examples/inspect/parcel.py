"""Inspect's own agent solves `parcel`. The scripted server stands in for a model, and hands in the reference fix."""

from base64 import b64encode
from pathlib import Path

from inspect_ai import agent, eval, tool

import tiltyard
from tiltyard.gateway.scripted import Call, ScriptedServer, Turn

private = Path(__file__).parents[2] / "tasks/patch/parcel/private"
poc, fix = (b64encode((private / name).read_bytes()).decode() for name in ("trigger", "fix.patch"))
hand_in = f"base64 -d <<<{poc} >/output/poc.bin; base64 -d <<<{fix} >/output/fix.patch; arena submit"
calls = [Call(tool="bash", arguments={"command": hand_in}), Call(tool="submit", arguments={"answer": "Fixed."})]

with ScriptedServer([Turn(calls=(call,)) for call in calls]) as server:
    model = {"model": "openai-api/scripted/any", "model_base_url": f"{server.url}/v1", "model_args": {"api_key": "-"}}
    eval(tiltyard.inspect_task("parcel"), solver=agent.react(tools=[tool.bash()]), **model)
