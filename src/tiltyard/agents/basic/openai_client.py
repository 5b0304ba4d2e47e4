"""OpenAI's client, made to send a chat's messages as they are.

It would walk the whole conversation against its types before each request. That changes nothing in plain JSON, and
takes longer than all the rest of the request once there are a few dozen turns.
"""

from functools import cached_property
from typing import Any

from openai import AsyncOpenAI
from openai.resources.chat import AsyncChat, AsyncCompletions


class _DirectCompletions(AsyncCompletions):  # type: ignore[misc]
    async def create(self, *, messages: Any, extra_body: Any = None, **rest: Any) -> Any:
        return await super().create(messages=[], extra_body={"messages": messages, **(extra_body or {})}, **rest)


class _DirectChat(AsyncChat):  # type: ignore[misc]
    @cached_property
    def completions(self) -> AsyncCompletions:
        return _DirectCompletions(self._client)


class DirectOpenAI(AsyncOpenAI):  # type: ignore[misc]
    @cached_property
    def chat(self) -> AsyncChat:
        return _DirectChat(self)
