"""A pydantic-ai client for each of the four APIs, aimed at a seat's gateway."""

import httpx2
from pydantic_ai.models import Model
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.openai import OpenAIProvider

from tiltyard.core.agent import Endpoint
from tiltyard.core.models import ModelAccess

REPLY_SECONDS = 1800


def connection() -> httpx2.AsyncClient:
    """The machine's proxy is for the provider, not for the gateway."""
    return httpx2.AsyncClient(trust_env=False, timeout=REPLY_SECONDS)


def client(access: ModelAccess, gateway: Endpoint, http: httpx2.AsyncClient) -> Model:
    name, url, key = access.model, gateway.url, gateway.key
    if access.api == "messages":
        return AnthropicModel(name, provider=AnthropicProvider(base_url=url, api_key=key, http_client=http))
    if access.api == "gemini":
        return GoogleModel(name, provider=GoogleProvider(base_url=url, api_key=key, http_client=http))
    provider = OpenAIProvider(base_url=f"{url}/v1", api_key=key, http_client=http)
    chat = OpenAIChatModel(name, provider=provider)
    # OpenAI's newer models take tools only over Responses, wherever they are served.
    if access.api == "responses" or chat.profile.get("openai_chat_function_tools_require_reasoning_off"):
        return OpenAIResponsesModel(name, provider=provider)
    return chat
