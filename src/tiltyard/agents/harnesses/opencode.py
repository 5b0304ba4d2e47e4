"""OpenCode, which speaks several APIs."""

import json
import re
from collections.abc import Callable
from typing import NamedTuple

from tiltyard.agents import entry_for
from tiltyard.agents.harnesses import claude_code, gemini_cli
from tiltyard.agents.harnesses.recipe import (
    ARCHITECTURE,
    MODULES,
    TOOL_SECONDS,
    USUAL_OUTPUT,
    HarnessSettings,
    Recipe,
    Wiring,
    output_limit,
)
from tiltyard.core.agent import EFFORTS
from tiltyard.core.models import ModelAccess, Prices

_FILE = "/root/.config/opencode/arena.json"
# The baseline build runs on processors that lack AVX2.
_BUILD = "x64-baseline" if ARCHITECTURE == "x64" else ARCHITECTURE


class _Package(NamedTuple):
    """OpenCode's client for one API. It refuses any other effort than `efforts`."""

    name: str
    path: str
    efforts: tuple[str, ...] = EFFORTS
    effort_options: Callable[[str], object] = lambda effort: {"reasoningEffort": effort}


_PACKAGES = {
    "chat": _Package("@ai-sdk/openai-compatible", "/v1"),
    "responses": _Package("@ai-sdk/openai", "/v1"),
    "messages": _Package(
        "@ai-sdk/anthropic", "/v1", claude_code.EFFORTS, lambda e: {"effort": e, "thinking": {"type": "adaptive"}}
    ),
    "gemini": _Package(
        "@ai-sdk/google", "/v1beta", gemini_cli.EFFORTS, lambda level: {"thinkingConfig": {"thinkingLevel": level}}
    ),
}


def _limits(prices: Prices | None) -> dict[str, int]:
    """Zero stands for an unknown window. It then never compacts a conversation before the provider rejects it."""
    return {"context": (prices.context_window if prices else None) or 0, "output": output_limit(prices) or USUAL_OUTPUT}


def _rejects_max_tokens(access: ModelAccess) -> bool:
    return access.api == "chat" and access.openai and not re.match(r"gpt-[34]", access.model)


def _configure(wiring: Wiring) -> HarnessSettings:
    access, package = wiring.access, entry_for("opencode", _PACKAGES, wiring.access.api)
    models: dict[str, dict[str, object]] = {name: {"limit": _limits(prices)} for name, prices in access.models.items()}
    if wiring.effort:
        models[access.model] |= {"reasoning": True, "options": package.effort_options(wiring.effort)}
    provider, client = "arena", package.name
    address: dict[str, object] = {"baseURL": wiring.gateway.url + package.path, "apiKey": wiring.gateway.key}
    if _rejects_max_tokens(access):
        # Only OpenAI's own client sends `max_completion_tokens`, for a reasoning model, and only under this
        # provider's name can that client be made to speak chat.
        provider, client = "azure", "@ai-sdk/openai"
        address["useCompletionUrls"] = True
        models[access.model]["reasoning"] = True
    server = {"type": "remote", "url": wiring.mcp_url, "headers": wiring.mcp_headers, "oauth": False}
    settings = {
        "model": f"{provider}/{access.model}",
        "small_model": f"{provider}/{access.model}",
        "enabled_providers": [provider],
        # `env` names a variable that is set, without which it ignores `useCompletionUrls`.
        "provider": {provider: {"npm": client, "env": ["ARENA_TOKEN"], "options": address, "models": models}},
        "mcp": {"arena": server | {"timeout": TOOL_SECONDS * 1000}},
        "permission": {"*": "allow", "webfetch": "deny", "websearch": "deny", "question": "deny"},
        "share": "disabled",
        # Snapshots copy the working folder into the host's small disk.
        "snapshot": False,
    }
    off = ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    env = {"OPENCODE_CONFIG": _FILE, **{f"OPENCODE_DISABLE_{name}": "1" for name in off}}
    return HarnessSettings({_FILE: json.dumps(settings)}, env)


OPENCODE = Recipe(
    name="opencode",
    package="opencode-ai",
    release="1.19.5",
    usual_model="gpt-4o",
    speaks=None,
    efforts=EFFORTS,
    efforts_for=lambda access: entry_for("opencode", _PACKAGES, access.api).efforts,
    program=(f"{MODULES}/opencode-linux-{_BUILD}/bin/opencode",),
    flags=("run", "--pure", "--format=json", "--title=episode"),
    configure=_configure,
    session=lambda session: ("--session", session) if session else (),
    session_key="sessionID",
    # Its search tools would download this.
    conda=("ripgrep=15.2.0",),
)
