"""The loop: ask the model, run the tools that it calls, and ask again."""

import contextlib
import json
from collections.abc import AsyncIterator

from pydantic import Field
from pydantic_ai.messages import ModelResponse, ToolCallPart
from pydantic_ai.tools import ToolDefinition

from tiltyard.agents.basic import BasicOptions, clients, fences
from tiltyard.agents.basic.conversation import Conversation, History
from tiltyard.agents.basic.settings import dialect
from tiltyard.agents.resuming import Stuck, keep_playing, model_of
from tiltyard.core.agent import Seat
from tiltyard.core.errors import BadInput, HostError
from tiltyard.core.validation import validate
from tiltyard.core.values import Frozen, as_text, storable

CUT_OFF = "Your reply was cut off at the output limit."


class Shell(Frozen):
    command: str = Field(description="a bash command")


SHELL = ToolDefinition(
    name="shell",
    description="Run a command in your host, in a new shell. Returns its exit status and output.",
    parameters_json_schema=Shell.model_json_schema(),
)


class BasicAgent:
    def __init__(self, options: BasicOptions, *, shell: bool = True) -> None:
        self._options, self._shell = options, shell

    async def setup(self, seat: Seat) -> None:
        # So that no library is imported once the clock is running.
        dialect(model_of(seat).access)
        self._gateway = await model_of(seat).in_process()

    async def run(self, seat: Seat) -> None:
        async with self._loop(seat) as loop:
            await keep_playing(seat, loop.play)

    async def converse(self, seat: Seat) -> None:
        """Starts afresh from the seat's brief, and returns when the model calls no tool."""
        async with self._loop(seat) as loop:
            try:
                await loop.play()
            except Stuck as stuck:
                seat.report(f"{stuck}\n", "harness")

    @contextlib.asynccontextmanager
    async def _loop(self, seat: Seat) -> AsyncIterator["_Loop"]:
        model = model_of(seat)
        async with clients.connect(model.access, model.effort, self._gateway, self._options) as client:
            yield _Loop(seat, client, self._options, self._shell)


class _Loop:
    def __init__(self, seat: Seat, client: clients.Client, options: BasicOptions, shell: bool) -> None:
        self._seat, self._options, self._has_shell = seat, options, shell
        if options.mode == "text":
            brief, tools = f"{seat.brief.rstrip()}\n\n{fences.HOW_TO_RUN}", []
        else:
            brief, tools = seat.brief, [SHELL] if shell else []
            tools += [
                ToolDefinition(name=t.name, description=t.description, parameters_json_schema=t.arguments)
                for t in seat.schemas()
            ]
        self._history = History(brief, options.system_prompt)
        self._conversation = Conversation(seat, client, options, self._history, tools)

    async def play(self) -> None:
        """Returns when the model does nothing, or its request is rejected."""
        act = self._run_blocks if self._options.mode == "text" else self._run_calls
        while response := await self._conversation.ask():
            self._seat.report(f"{response.text}\n" if response.text else "")
            if response.parts:
                self._history.answered(response)
            acted = await act(response)
            if response.parts and response.finish_reason == "length" and not acted:
                self._seat.report(CUT_OFF + "\n", "prompt")
                self._history.tell(CUT_OFF)
            self._conversation.trim_after(response)
            if not acted:
                return

    async def _run_calls(self, response: ModelResponse) -> bool:
        for call in response.tool_calls:
            self._history.returned(call, self._shortened(await self._use(call, response.finish_reason == "length")))
        return bool(response.tool_calls)

    async def _run_blocks(self, response: ModelResponse) -> bool:
        commands = fences.commands(response.text or "")
        for command in commands:
            self._seat.report(f"> {SHELL.name} {json.dumps({'command': command})}\n")
            self._history.tell(self._shortened(await self._shell(command)))
        return bool(commands)

    async def _use(self, call: ToolCallPart, cut_off: bool) -> str:
        try:
            arguments = call.args_as_dict(raise_if_invalid=True)
        except (ValueError, AssertionError):
            return CUT_OFF if cut_off else "The arguments must be a JSON object."
        self._seat.report(f"> {call.tool_name} {json.dumps(arguments)}\n")
        if call.tool_name != SHELL.name or not self._has_shell:
            return json.dumps(await self._seat.call(call.tool_name, **arguments))
        try:
            return await self._shell(validate(Shell, arguments, lambda _: SHELL.name).command)
        except BadInput as error:
            return str(error)

    async def _shell(self, command: str) -> str:
        seat, timeout = self._seat, self._options.shell_timeout
        argv = ["bash", "-c", f"exec 2>&1; {storable(command)}"]
        try:
            done = await seat.host.exec(argv, cwd=seat.workdir, env=seat.environment, timeout=timeout)
        except (BadInput, HostError) as error:
            return str(error)
        how = f"stopped after {timeout:g} s" if done.status is None else f"exit status {done.status}"
        return f"{how}\n{as_text(done.stdout + done.stderr)}"

    def _shortened(self, result: str) -> str:
        text, limit = storable(result), self._conversation.output_limit
        if len(text) <= limit:
            return text
        return f"{text[: limit // 2]}\n[{len(text) - limit} characters left out]\n{text[-(limit // 2) :]}"
