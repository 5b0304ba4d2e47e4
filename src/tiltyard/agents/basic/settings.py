"""For each wire API that `basic` speaks: pydantic-ai's model, and how efforts and options become its settings."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import httpx2
from pydantic_ai.models import Model
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.openai import OpenAIProvider

from tiltyard.agents import entry_for
from tiltyard.agents.basic import BasicOptions
from tiltyard.agents.basic.openai_client import DirectOpenAI
from tiltyard.core.agent import EFFORTS, Endpoint
from tiltyard.core.models import Api, ModelAccess

RequestSettings = dict[str, Any]
# The most that any model is known to write over the Messages API, which demands a limit.
LONGEST_REPLY = 128_000
_SAMPLING = ("temperature", "top_p", "top_k", "presence_penalty", "frequency_penalty", "seed")


class Dialect(ABC):
    """`no_field` names the options that the API cannot carry."""

    no_field: tuple[str, ...] = ()

    def __init__(self, access: ModelAccess) -> None:
        self.access = access

    @abstractmethod
    def model(self, effort: str | None, gateway: Endpoint, http: httpx2.AsyncClient) -> Model: ...

    def efforts(self) -> dict[str, RequestSettings]:
        """The efforts that can be sent to this model, each as a different request.

        The library's `thinking` drops or rounds an effort by the model's name, so it is used only to choose a number of
        tokens for the older models that take one.
        """
        return {effort: {"openai_reasoning_effort": effort} for effort in EFFORTS}

    def can_require_tools(self, effort: str | None) -> bool:
        return True

    def own_settings(self, options: BasicOptions) -> RequestSettings:
        return {}


class _Chat(Dialect):
    kind: type[OpenAIChatModel | OpenAIResponsesModel] = OpenAIChatModel

    def model(self, effort: str | None, gateway: Endpoint, http: httpx2.AsyncClient) -> Model:
        client = DirectOpenAI(base_url=f"{gateway.url}/v1", api_key=gateway.key, http_client=http)
        # Other servers ignore OpenAI's newer name for the output limit.
        profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=self.access.openai)
        if effort not in (None, "none") or re.match(r"gpt-([5-9]|\d\d)", self.access.model):
            # Or else a model that the library does not know would lose its reasoning after each tool call.
            profile["openai_supports_encrypted_reasoning_content"] = True
        return self.kind(self.access.model, provider=OpenAIProvider(openai_client=client), profile=profile)

    def own_settings(self, options: BasicOptions) -> RequestSettings:
        """OpenAI's own API lacks `top_k`, but most servers that copy that API have it."""
        return {"top_k": None, "extra_body": {"top_k": options.top_k}} if options.top_k else {}


class _Responses(_Chat):
    kind, no_field = OpenAIResponsesModel, ("top_k", "presence_penalty", "frequency_penalty", "seed", "stop")


class _Messages(Dialect):
    no_field = ("presence_penalty", "frequency_penalty", "seed")

    @property
    def _profile(self) -> Mapping[str, Any]:
        return AnthropicProvider.model_profile(self.access.model) or {}

    def model(self, effort: str | None, gateway: Endpoint, http: httpx2.AsyncClient) -> Model:
        provider = AnthropicProvider(base_url=gateway.url, api_key=gateway.key, http_client=http)
        return AnthropicModel(self.access.model, provider=provider)

    def efforts(self) -> dict[str, RequestSettings]:
        profile = self._profile
        found: dict[str, RequestSettings] = {}
        if not profile.get("thinking_always_enabled"):
            by_default = profile.get("thinking_enabled_by_default")
            found["none"] = {"thinking": False} if by_default else {"anthropic_thinking": {"type": "disabled"}}
        known = any(
            map(profile.get, ("anthropic_max_output_tokens", "anthropic_rejects_max_tokens_beyond_context_window"))
        )
        if known and not profile.get("anthropic_supports_adaptive_thinking"):
            return found | {effort: {"thinking": effort} for effort in ("minimal", "low", "medium", "high", "xhigh")}
        thinking = {"type": "adaptive", "display": "summarized"}
        levels = ("low", "medium", "high", "xhigh", "max")
        return found | {effort: {"anthropic_thinking": thinking, "anthropic_effort": effort} for effort in levels}

    def can_require_tools(self, effort: str | None) -> bool:
        """Anthropic's models do not think while they must call a tool, and some cannot be made to call one at all."""
        return effort in (None, "none") and self._profile.get("supports_forced_tool_choice", True)

    def own_settings(self, options: BasicOptions) -> RequestSettings:
        """Other providers cache unasked. The library's own limit is small for a model that it does not know."""
        prices = self.access.models[self.access.model]
        known = (prices and prices.max_output) or self._profile.get("anthropic_max_output_tokens")
        guess = min(LONGEST_REPLY, window // 2) if (window := self.access.context_window) else LONGEST_REPLY
        return {"cache": True, "max_tokens": options.max_tokens or int(known or guess)}


class _Gemini(Dialect):
    def model(self, effort: str | None, gateway: Endpoint, http: httpx2.AsyncClient) -> Model:
        provider = GoogleProvider(base_url=gateway.url, api_key=gateway.key, http_client=http)
        return GoogleModel(self.access.model, provider=provider)

    def efforts(self) -> dict[str, RequestSettings]:
        profile: Mapping[str, Any] = GoogleProvider.model_profile(self.access.model) or {}
        found: dict[str, RequestSettings] = {}
        if not profile.get("thinking_always_enabled"):
            found["none"] = {"google_thinking_config": {"thinking_budget": 0}}
        takes_tokens = profile.get("supports_thinking") and not profile.get("google_supports_thinking_level", True)
        for effort in ("minimal", "low", "medium", "high"):
            level = {"include_thoughts": True, "thinking_level": effort.upper()}
            found[effort] = {"thinking": effort} if takes_tokens else {"google_thinking_config": level}
        return found


_DIALECTS: dict[Api, type[Dialect]] = {"responses": _Responses, "chat": _Chat, "messages": _Messages, "gemini": _Gemini}


def api_spoken(access: ModelAccess) -> Api:
    """OpenAI's newer models take tools only over Responses, wherever they are served."""
    profile = (access.api == "chat" and OpenAIProvider.model_profile(access.model)) or {}
    return "responses" if profile.get("openai_chat_function_tools_require_reasoning_off") else access.api


def dialect(access: ModelAccess) -> Dialect:
    return entry_for("basic", _DIALECTS, api_spoken(access))(access)


def request_settings(access: ModelAccess, effort: str | None, options: BasicOptions) -> RequestSettings:
    spoken = dialect(access)
    settings = {name: getattr(options, name) for name in (*_SAMPLING, "max_tokens")} | {
        "stop_sequences": list(options.stop) or None,
        "tool_choice": "required" if options.tool_choice == "required" else None,
        "max_retries": 0,
        **spoken.own_settings(options),
    }
    given = {name: value for name, value in settings.items() if value is not None}
    return given | (spoken.efforts()[effort] if effort else {})
