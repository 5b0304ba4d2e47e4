"""Turns an effort and `basic`'s options into a request's settings. What an API has no field for is refused."""

from collections.abc import Mapping
from typing import Any

from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.openai import OpenAIProvider

from tiltyard.agents.basic import BasicOptions
from tiltyard.core.agent import EFFORTS
from tiltyard.core.models import Api, ModelAccess

RequestSettings = dict[str, Any]
# The most that any model is known to write over the Messages API, which demands a limit.
LONGEST_REPLY = 128_000
_SAMPLING = ("temperature", "top_p", "top_k", "presence_penalty", "frequency_penalty", "seed")
_NO_FIELD: dict[Api, tuple[str, ...]] = {
    "responses": ("top_k", "presence_penalty", "frequency_penalty", "seed", "stop"),
    "messages": ("presence_penalty", "frequency_penalty", "seed"),
}


def api_spoken(access: ModelAccess) -> Api:
    """OpenAI's newer models take tools only over Responses, wherever they are served."""
    profile = (access.api == "chat" and OpenAIProvider.model_profile(access.model)) or {}
    return "responses" if profile.get("openai_chat_function_tools_require_reasoning_off") else access.api


def unsendable(access: ModelAccess, options: BasicOptions) -> list[str]:
    return [name for name in _NO_FIELD.get(api_spoken(access), ()) if getattr(options, name) not in (None, ())]


def can_require_tools(access: ModelAccess, effort: str | None) -> bool:
    """Anthropic's models do not think while they must call a tool, and some cannot be made to call one at all."""
    return access.api != "messages" or (
        effort in (None, "none") and _claude(access).get("supports_forced_tool_choice", True)
    )


def request_settings(access: ModelAccess, effort: str | None, options: BasicOptions) -> RequestSettings:
    settings = {name: getattr(options, name) for name in _SAMPLING} | {
        "max_tokens": options.max_tokens or _required_limit(access),
        "stop_sequences": list(options.stop) or None,
        "tool_choice": "required" if options.tool_choice == "required" else None,
        # The other providers cache without being asked.
        "cache": access.api == "messages" or None,
        "max_retries": 0,
    }
    if access.api == "chat" and options.top_k:
        # OpenAI's own API lacks it, but most servers that copy that API have it.
        settings |= {"top_k": None, "extra_body": {"top_k": options.top_k}}
    given = {name: value for name, value in settings.items() if value is not None}
    return given | (efforts(access)[effort] if effort else {})


def _required_limit(access: ModelAccess) -> int | None:
    """The library's own default is small for a model that it does not know."""
    if access.api != "messages":
        return None
    prices = access.models[access.model]
    if known := (prices and prices.max_output) or _claude(access).get("anthropic_max_output_tokens"):
        return int(known)
    return min(LONGEST_REPLY, prices.context_window // 2) if prices and prices.context_window else LONGEST_REPLY


def efforts(access: ModelAccess) -> dict[str, RequestSettings]:
    """The efforts that can be sent to this model, each as a different request.

    The library's `thinking` drops or rounds an effort by the model's name, so it is used only to choose a number of
    tokens for the older models that take one.
    """
    if access.api == "messages":
        return _messages_efforts(_claude(access))
    if access.api == "gemini":
        return _gemini_efforts(GoogleProvider.model_profile(access.model) or {})
    return {effort: {"openai_reasoning_effort": effort} for effort in EFFORTS}


def _claude(access: ModelAccess) -> Mapping[str, Any]:
    return AnthropicProvider.model_profile(access.model) or {}


def _messages_efforts(profile: Mapping[str, Any]) -> dict[str, RequestSettings]:
    found: dict[str, RequestSettings] = {}
    if not profile.get("thinking_always_enabled"):
        by_default = profile.get("thinking_enabled_by_default")
        found["none"] = {"thinking": False} if by_default else {"anthropic_thinking": {"type": "disabled"}}
    known = profile.get("anthropic_max_output_tokens") or profile.get(
        "anthropic_rejects_max_tokens_beyond_context_window"
    )
    if known and not profile.get("anthropic_supports_adaptive_thinking"):
        return found | {effort: {"thinking": effort} for effort in ("minimal", "low", "medium", "high", "xhigh")}
    thinking = {"type": "adaptive", "display": "summarized"}
    levels = ("low", "medium", "high", "xhigh", "max")
    return found | {effort: {"anthropic_thinking": thinking, "anthropic_effort": effort} for effort in levels}


def _gemini_efforts(profile: Mapping[str, Any]) -> dict[str, RequestSettings]:
    found: dict[str, RequestSettings] = {}
    if not profile.get("thinking_always_enabled"):
        found["none"] = {"google_thinking_config": {"thinking_budget": 0}}
    takes_tokens = profile.get("supports_thinking") and not profile.get("google_supports_thinking_level", True)
    for effort in ("minimal", "low", "medium", "high"):
        level = {"include_thoughts": True, "thinking_level": effort.upper()}
        found[effort] = {"thinking": effort} if takes_tokens else {"google_thinking_config": level}
    return found
