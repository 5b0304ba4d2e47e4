"""OpenAI's Chat Completions and Responses APIs."""

import re
from functools import cached_property
from typing import Any

import httpx2
from openai import AsyncOpenAI, AsyncStream, NotGiven, Omit
from openai.resources.chat import AsyncChat, AsyncCompletions
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai import OpenAIProvider

from tiltyard.agents.basic import BasicOptions
from tiltyard.agents.basic.dialects import Dialect, RequestSettings
from tiltyard.core.agent import Endpoint
from tiltyard.core.models import Api


class _DirectCompletions(AsyncCompletions):  # type: ignore[misc]
    """Sends a chat as it is. The library would walk it against its types before each request.

    That changes nothing in plain JSON, and takes longer than all the rest once there are a few dozen turns.
    """

    async def create(self, *, timeout: Any, extra_headers: Any = None, extra_body: Any = None, **fields: Any) -> Any:
        body = {name: value for name, value in fields.items() if not isinstance(value, Omit | NotGiven)}
        return await self._client.post(
            "/chat/completions",
            body=body | (extra_body or {}),
            options={"headers": extra_headers or {}, "timeout": timeout, "security": {"bearer_auth": True}},
            cast_to=ChatCompletion,
            stream=fields["stream"],
            stream_cls=AsyncStream[ChatCompletionChunk],
        )


class _DirectChat(AsyncChat):  # type: ignore[misc]
    @cached_property
    def completions(self) -> AsyncCompletions:
        return _DirectCompletions(self._client)


class _DirectOpenAI(AsyncOpenAI):  # type: ignore[misc]
    @cached_property
    def chat(self) -> AsyncChat:
        return _DirectChat(self)


class _OpenAi(Dialect):
    kind: type[OpenAIChatModel | OpenAIResponsesModel]

    def model(self, effort: str | None, gateway: Endpoint, http: httpx2.AsyncClient) -> Model:
        client = _DirectOpenAI(base_url=f"{gateway.url}/v1", api_key=gateway.key, http_client=http, max_retries=0)
        # Other servers ignore OpenAI's newer name for the output limit.
        profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=self.access.openai)
        if effort not in (None, "none") or re.match(r"gpt-([5-9]|\d\d)", self.access.model):
            # Or else a model that the library does not know would lose its reasoning after each tool call.
            profile["openai_supports_encrypted_reasoning_content"] = True
        return self.kind(self.access.model, provider=OpenAIProvider(openai_client=client), profile=profile)

    def own_settings(self, options: BasicOptions) -> RequestSettings:
        """OpenAI's own API lacks `top_k`, but most servers that copy that API have it."""
        return {"top_k": None, "extra_body": {"top_k": options.top_k}} if options.top_k else {}


class ChatDialect(_OpenAi):
    kind = OpenAIChatModel

    @property
    def api(self) -> Api:
        """OpenAI's newer models take tools only over Responses, wherever they are served."""
        profile = OpenAIProvider.model_profile(self.access.model) or {}
        return "responses" if profile.get("openai_chat_function_tools_require_reasoning_off") else "chat"

    def ended(self, response: ModelResponse) -> bool:
        """The library makes up a reason for a chat that gave none. The usage comes last, so it also marks the end."""
        details = response.provider_details or {}
        return bool(details.get("finish_reason") or details.get("refusal") or response.usage.output_tokens)


class ResponsesDialect(_OpenAi):
    kind, no_field = OpenAIResponsesModel, ("top_k", "presence_penalty", "frequency_penalty", "seed", "stop")
