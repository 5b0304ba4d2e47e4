"""A conversation that can forget its older half."""

from pydantic_ai.messages import ModelMessage, ModelRequest, ModelRequestPart, ModelResponse, UserPromptPart

FORGOTTEN = "Your earlier steps were removed to fit your context window. The files that you wrote are still there."


class History:
    """A step is an answer with the request that follows it, so that a tool call is never parted from its result."""

    def __init__(self, brief: str) -> None:
        self._brief = brief
        self._opening: list[ModelRequestPart] = [UserPromptPart(brief)]
        self._steps: list[tuple[ModelResponse, list[ModelRequestPart]]] = []

    def __len__(self) -> int:
        return len(self._steps)

    def answered(self, response: ModelResponse) -> None:
        self._steps.append((response, []))

    @property
    def next_request(self) -> list[ModelRequestPart]:
        return self._steps[-1][1] if self._steps else self._opening

    def forget(self) -> int:
        """Keeps the brief and the newer half of the steps. Returns how many it dropped."""
        dropped = (len(self._steps) + 1) // 2
        del self._steps[:dropped]
        self._opening = [UserPromptPart(self._brief), UserPromptPart(FORGOTTEN)]
        return dropped

    def messages(self) -> list[ModelMessage]:
        steps = [message for response, parts in self._steps for message in (response, ModelRequest(list(parts)))]
        return [ModelRequest(list(self._opening)), *steps]
