"""One request to a seat's gateway, through pydantic-ai's client for whichever of the four APIs it speaks."""

import contextlib
import re
from collections.abc import AsyncIterator
from typing import cast

import httpx2
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.exceptions import AgentRunError, ModelConnectionError
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from tiltyard.agents.basic import BasicOptions
from tiltyard.agents.basic.settings import RequestSettings, api_spoken
from tiltyard.agents.basic.transport import Transport
from tiltyard.core.agent import Endpoint
from tiltyard.core.models import ModelAccess

REPLY_SECONDS = 1800
# For a request that is never sent. With a larger limit, Anthropic's library would insist on a stream.
_REPLAY: RequestSettings = {"max_tokens": 1024, "max_retries": 0}


class Client:
    def __init__(self, model: Model, transport: Transport, *, stream: bool) -> None:
        self._model, self._transport, self._stream = model, transport, stream

    async def request(
        self, messages: list[ModelMessage], tools: list[ToolDefinition], given: RequestSettings
    ) -> ModelResponse:
        """Returns only a reply that arrived to its end. Raises the library's AgentRunError."""
        parameters = ModelRequestParameters(function_tools=tools)
        if self._stream:
            try:
                return await self._streamed(messages, parameters, given)
            except AgentRunError:
                if self._transport.kept is None:
                    raise
            given = _REPLAY
        settings = cast(ModelSettings, given | {"timeout": REPLY_SECONDS})
        return await model_request(
            self._model, messages, model_settings=settings, model_request_parameters=parameters, instrument=False
        )

    async def _streamed(
        self, messages: list[ModelMessage], parameters: ModelRequestParameters, given: RequestSettings
    ) -> ModelResponse:
        settings = cast(ModelSettings, given)
        async with model_request_stream(
            self._model, messages, model_settings=settings, model_request_parameters=parameters, instrument=False
        ) as stream:
            async for _ in stream:
                pass
            response = stream.get()
        if not self._ended(response):
            raise ModelConnectionError(self._model.model_name, "The reply ended before the model did.")
        return response

    def _ended(self, response: ModelResponse) -> bool:
        details = response.provider_details or {}
        if isinstance(self._model, OpenAIChatModel):
            # The library makes up a reason for a chat that gave none. The usage comes last, so it also marks the end.
            return bool(details.get("finish_reason") or details.get("refusal") or response.usage.output_tokens)
        return response.state == "complete" and bool(response.finish_reason or details.get("finish_reason"))


@contextlib.asynccontextmanager
async def connect(
    access: ModelAccess, effort: str | None, gateway: Endpoint, options: BasicOptions
) -> AsyncIterator[Client]:
    transport = Transport(options.extra_body)
    # The machine's proxy is for the provider, not for the gateway.
    async with httpx2.AsyncClient(transport=transport, trust_env=False, timeout=REPLY_SECONDS) as http:
        yield Client(_model(access, effort, gateway, http), transport, stream=options.stream)


def _model(access: ModelAccess, effort: str | None, gateway: Endpoint, http: httpx2.AsyncClient) -> Model:
    name, url, key = access.model, gateway.url, gateway.key
    if access.api == "messages":
        return AnthropicModel(name, provider=AnthropicProvider(base_url=url, api_key=key, http_client=http))
    if access.api == "gemini":
        return GoogleModel(name, provider=GoogleProvider(base_url=url, api_key=key, http_client=http))
    provider = OpenAIProvider(base_url=f"{url}/v1", api_key=key, http_client=http)
    # Other servers ignore OpenAI's newer name for the output limit.
    profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=access.openai)
    if effort not in (None, "none") or re.match(r"gpt-([5-9]|\d\d)", name):
        # Or else a model that the library does not know would lose its reasoning after each tool call.
        profile["openai_supports_encrypted_reasoning_content"] = True
    kind = OpenAIResponsesModel if api_spoken(access) == "responses" else OpenAIChatModel
    return kind(name, provider=provider, profile=profile)
