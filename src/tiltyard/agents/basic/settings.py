"""Chooses a model's dialect, and makes the settings of its requests."""

import pkgutil

from tiltyard.agents import entry_for
from tiltyard.agents.basic import BasicOptions, dialects
from tiltyard.agents.basic.dialects import Dialect, RequestSettings
from tiltyard.core.models import Api, ModelAccess

_SAMPLING = ("temperature", "top_p", "top_k", "presence_penalty", "frequency_penalty", "seed")
_DIALECTS: dict[Api, str] = {
    "responses": "openai:ResponsesDialect",
    "chat": "openai:ChatDialect",
    "messages": "anthropic:MessagesDialect",
    "gemini": "google:GeminiDialect",
}


def dialect(access: ModelAccess) -> Dialect:
    """Its first call for a vendor imports that vendor's library."""

    def over(api: Api) -> Dialect:
        found: Dialect = pkgutil.resolve_name(f"{dialects.__name__}.{entry_for('basic', _DIALECTS, api)}")(access)
        return found

    return over(over(access.api).api)


def request_settings(access: ModelAccess, effort: str | None, options: BasicOptions) -> RequestSettings:
    spoken = dialect(access)
    settings = {name: getattr(options, name) for name in (*_SAMPLING, "max_tokens")} | {
        "stop_sequences": list(options.stop) or None,
        "tool_choice": "required" if options.tool_choice == "required" else None,
        **spoken.own_settings(options),
    }
    given = {name: value for name, value in settings.items() if value is not None}
    return given | (spoken.efforts()[effort] if effort else {})
