"""The conversation with the model. It waits out a provider's temporary errors, and makes room in a full context."""

import re

import anyio
from pydantic_ai.exceptions import (
    AgentRunError,
    ModelContextWindowExceededError,
    ModelHTTPError,
    ModelRequestRejectedError,
)
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    SystemPromptPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.tools import ToolDefinition

from tiltyard.agents.basic import BasicOptions
from tiltyard.agents.basic.clients import Client
from tiltyard.agents.basic.settings import request_settings
from tiltyard.agents.resuming import FIRST_PAUSE, RESUME, Stuck, model_of, unread_notices
from tiltyard.core.agent import Seat
from tiltyard.core.models import MAX_BACK_OFF

FORGOTTEN = "Your earlier steps were removed to fit your context window. The files that you wrote are still there."
# Some servers cut a long prompt silently, so a known window is never filled further than this.
FULL = 0.85
SMALLEST_OUTPUT = 200
SMALLEST_REPLY_LIMIT = 4096
LONGEST_RETRY_PAUSE = 30.0
# The gateway records a reply just after it has passed it on.
_RECORDED_WITHIN = 0.05


class History:
    """A step is an answer with the request that follows it, so that a tool call is never dropped without its result."""

    def __init__(self, brief: str, system_prompt: str | None = None) -> None:
        system = [SystemPromptPart(system_prompt)] if system_prompt else []
        self._start: tuple[ModelRequestPart, ...] = (*system, UserPromptPart(brief))
        self._opening = list(self._start)
        self._steps: list[tuple[ModelResponse, list[ModelRequestPart]]] = []

    def __len__(self) -> int:
        return len(self._steps)

    @property
    def next_request(self) -> list[ModelRequestPart]:
        return self._steps[-1][1] if self._steps else self._opening

    def answered(self, response: ModelResponse) -> None:
        self._steps.append((response, []))

    def returned(self, call: ToolCallPart, result: str) -> None:
        self.next_request.append(ToolReturnPart(call.tool_name, result, call.tool_call_id))

    def tell(self, text: str) -> None:
        """Some chat templates reject two user messages in a row, so the text joins one that is waiting."""
        parts = self.next_request
        if parts and isinstance(last := parts[-1], UserPromptPart):
            parts[-1] = UserPromptPart(f"{last.content}\n\n{text}")
        else:
            parts.append(UserPromptPart(text))

    def forget(self) -> int:
        """Keeps the brief and the newer half of the steps. Returns how many it dropped."""
        dropped = (len(self._steps) + 1) // 2
        kept, self._steps, self._opening = self._steps[dropped:], [], list(self._start)
        self.tell(FORGOTTEN)
        self._steps = kept
        return dropped

    def messages(self) -> list[ModelMessage]:
        steps = [message for response, parts in self._steps for message in (response, ModelRequest(list(parts)))]
        return [ModelRequest(list(self._opening)), *steps]


class Conversation:
    """`output_limit` is how many characters of a tool's result the model may be shown."""

    def __init__(
        self, seat: Seat, client: Client, options: BasicOptions, history: History, tools: list[ToolDefinition]
    ) -> None:
        self._seat, self._model, self._client, self._options, self._tools = seat, model_of(seat), client, options, tools
        self._history, self.output_limit = history, options.output_limit
        self._settings = self._first_settings = request_settings(self._model.access, self._model.effort, options)

    async def ask(self) -> ModelResponse | None:
        """None if the request was rejected. Raises Stuck once there is no hope in sending it again."""
        pause = FIRST_PAUSE
        while True:
            if prompt := (("" if self._history.next_request else RESUME) + unread_notices(self._seat)).strip():
                self._seat.report(prompt + "\n", "prompt")
                self._history.tell(prompt)
            try:
                return await self._client.request(self._history.messages(), self._tools, self._settings)
            except AgentRunError as error:
                if isinstance(error, ModelRequestRejectedError) and not (self._model.calls or _status(error)):
                    # The library itself will not send this request, now or later.
                    raise
                await anyio.sleep(_RECORDED_WITHIN)
                if self._made_room(error):
                    continue
                self._seat.report(f"The model did not answer: {error}\n", "harness")
                if self._model.spent or self._model.refused or not _temporary(error):
                    return None
                await anyio.sleep(min(max(pause, getattr(error, "retry_after", None) or 0), MAX_BACK_OFF))
                pause = min(2 * pause, LONGEST_RETRY_PAUSE)

    def trim_after(self, response: ModelResponse) -> None:
        if (window := self._model.access.context_window) and response.usage.total_tokens > FULL * window:
            self._forget()

    def _made_room(self, error: AgentRunError) -> bool:
        if self._model.spent:
            return False
        chosen_limit = 0 if self._options.max_tokens else self._settings.get("max_tokens", 0)
        if chosen_limit > SMALLEST_REPLY_LIMIT and _status(error) == 400 and re.search(r"max_\w*tokens", str(error)):
            self._settings = self._settings | {"max_tokens": max(SMALLEST_REPLY_LIMIT, chosen_limit // 2)}
            return True
        if not (self._model.overflowed or _status(error) == 413 or isinstance(error, ModelContextWindowExceededError)):
            return False
        if not self._history:
            raise Stuck("The brief alone does not fit the model's context window.")
        self._forget()
        return True

    def _forget(self) -> None:
        dropped, self._settings = self._history.forget(), self._first_settings
        if not self._history:
            # One step filled the window by itself.
            self.output_limit = max(SMALLEST_OUTPUT, self.output_limit // 2)
        self._seat.report(f"The context window is full. The oldest {dropped} step(s) are dropped.\n", "harness")


def _status(error: AgentRunError) -> int | None:
    return error.status_code if isinstance(error, ModelHTTPError) else None


def _temporary(error: AgentRunError) -> bool:
    """A failure that lasts is found by the gateway's own request, which voids the episode."""
    if status := _status(error):
        return status >= 500 or status in (408, 409, 429)
    return not isinstance(error, ModelRequestRejectedError)
