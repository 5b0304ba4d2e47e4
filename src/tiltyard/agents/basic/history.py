"""A conversation that can forget its older half."""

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

FORGOTTEN = "Your earlier steps were removed to fit your context window. The files that you wrote are still there."


class History:
    """A step is an answer with the request that follows it, so that a tool call is never parted from its result."""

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
