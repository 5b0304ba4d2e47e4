"""Lets one script lead any harness, though each has its own name for the shell and its own way to a game's tools."""

import json
import shlex
from pathlib import Path

from pydantic import JsonValue

from tiltyard.gateway.scripted import Call, Prompt, Script, Turn
from tiltyard.gateway.scripted.script import ScriptedModel
from tiltyard.store import documents
from tiltyard.store.trees import read_file

_SHELLS = ("shell", "bash", "Bash", "run_shell_command")
# The longest that Codex waits for a command before it answers "still running".
_WAIT_MS = 30_000
_MINI_STOP = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"


def read_script(path: Path) -> Script:
    return documents.parse(read_file(path).content, str(path)).read_as(Script)


def shell(command: str) -> Turn:
    return use("shell", command=command)


def use(tool: str, /, **arguments: JsonValue) -> Turn:
    return Turn(calls=(Call(tool=tool, arguments=arguments),))


def portable(model: ScriptedModel) -> ScriptedModel:
    """Rewrites calls of `shell`, with its `command`, and of a game's tools into what the request offers."""

    def answer(prompt: Prompt) -> Turn | str:
        turn = model(prompt)
        if _MINI_STOP in "".join(prompt.texts("user")[:1]):
            return _for_mini_swe_agent(Turn(text=turn) if isinstance(turn, str) else turn)
        if isinstance(turn, str):
            return turn
        return turn.model_copy(update={"calls": tuple(_fitted(call, prompt) for call in turn.calls)})

    return answer


def _for_mini_swe_agent(turn: Turn) -> Turn:
    """It has a shell and nothing else, and takes an answer with no command for a mistake."""

    def command(call: Call) -> JsonValue:
        if call.tool in _SHELLS:
            return call.arguments.get("command")
        return shlex.join(["arena", call.tool, *(f"{name}={value}" for name, value in call.arguments.items())])

    commands = [*map(command, turn.calls)] or [_MINI_STOP]
    return turn.model_copy(update={"calls": tuple(Call(tool="bash", arguments={"command": each}) for each in commands)})


def _fitted(call: Call, prompt: Prompt) -> Call:
    offered = {tool.name: tool for tool in prompt.tools}
    if call.tool in offered or call.input is not None:
        return call
    nested = f"mcp__arena__{call.tool}"
    if call.tool == "shell":
        if name := next((name for name in _SHELLS if name in offered), None):
            return Call(tool=name, arguments=call.arguments)
        nested = "exec_command"
        call = Call(tool=nested, arguments={"cmd": call.arguments.get("command"), "yield_time_ms": _WAIT_MS})
    if prompt.tool(call.tool) is None and "exec" in offered and offered["exec"].custom:
        # For some models, Codex offers one tool, which runs JavaScript that calls the others.
        source = (
            f'// @exec: {{"yield_time_ms": {4 * _WAIT_MS}}}\ntext(await tools.{nested}({json.dumps(call.arguments)}))'
        )
        return Call(tool="exec", input=source)
    return call
