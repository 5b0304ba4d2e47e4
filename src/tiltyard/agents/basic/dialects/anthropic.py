"""Anthropic's Messages API."""

from collections.abc import Mapping
from typing import Any

import httpx2
from anthropic import AsyncAnthropic
from pydantic_ai.models import Model
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from tiltyard.agents.basic import BasicOptions
from tiltyard.agents.basic.dialects import Dialect, RequestSettings
from tiltyard.core.agent import Endpoint

# The most that any model is known to write over this API, which demands a limit.
LONGEST_REPLY = 128_000


class MessagesDialect(Dialect):
    no_field = ("presence_penalty", "frequency_penalty", "seed")

    @property
    def _profile(self) -> Mapping[str, Any]:
        return AnthropicProvider.model_profile(self.access.model) or {}

    def model(self, effort: str | None, gateway: Endpoint, http: httpx2.AsyncClient) -> Model:
        client = AsyncAnthropic(base_url=gateway.url, api_key=gateway.key, http_client=http, max_retries=0)
        return AnthropicModel(self.access.model, provider=AnthropicProvider(anthropic_client=client))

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
