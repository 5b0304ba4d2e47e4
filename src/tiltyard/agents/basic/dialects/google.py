"""Google's Gemini API."""

from collections.abc import Mapping
from typing import Any

import httpx2
from pydantic_ai.models import Model
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google import GoogleProvider

from tiltyard.agents.basic.dialects import Dialect, RequestSettings
from tiltyard.core.agent import Endpoint


class GeminiDialect(Dialect):
    def model(self, effort: str | None, gateway: Endpoint, http: httpx2.AsyncClient) -> Model:
        provider = GoogleProvider(base_url=gateway.url, api_key=gateway.key, http_client=http)
        return GoogleModel(self.access.model, provider=provider, settings={"max_retries": 0})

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
