"""OpenCode, which speaks all four APIs."""

import json

from tiltyard.agents.harnesses.recipe import ARCHITECTURE, MODULES, TOOL_SECONDS, Recipe, Settings, Wiring
from tiltyard.core.agent import EFFORTS
from tiltyard.core.models import Api

_FILE = "/root/.config/opencode/arena.json"
_CLIENTS: dict[Api, tuple[str, str]] = {
    "chat": ("@ai-sdk/openai-compatible", "/v1"),
    "responses": ("@ai-sdk/openai", "/v1"),
    "messages": ("@ai-sdk/anthropic", "/v1"),
    "gemini": ("@ai-sdk/google", "/v1beta"),
}
# The baseline build runs on processors that lack AVX2.
_BUILD = "x64-baseline" if ARCHITECTURE == "x64" else ARCHITECTURE


def _effort(api: Api, effort: str) -> dict[str, object]:
    if api == "messages":
        return {"effort": effort, "thinking": {"type": "adaptive"}}
    return {"thinkingConfig": {"thinkingLevel": effort}} if api == "gemini" else {"reasoningEffort": effort}


def _configure(wiring: Wiring) -> Settings:
    access = wiring.access
    models: dict[str, dict[str, object]] = {name: {} for name in access.models}
    for name, prices in access.models.items():
        if prices and prices.context_window:
            # Without a window, it never compacts a conversation before the provider rejects it.
            most = prices.max_output or min(32_000, prices.context_window // 4)
            models[name]["limit"] = {"context": prices.context_window, "output": most}
    if wiring.effort:
        models[access.model] |= {"reasoning": True, "options": _effort(access.api, wiring.effort)}
    client, prefix = _CLIENTS[access.api]
    address = {"baseURL": wiring.gateway.url + prefix, "apiKey": wiring.gateway.key}
    server = {"type": "remote", "url": wiring.mcp_url, "headers": wiring.mcp_headers, "oauth": False}
    settings = {
        "model": f"arena/{access.model}",
        "small_model": f"arena/{access.model}",
        "enabled_providers": ["arena"],
        "provider": {"arena": {"npm": client, "options": address, "models": models}},
        "mcp": {"arena": server | {"timeout": TOOL_SECONDS * 1000}},
        "permission": {"*": "allow", "webfetch": "deny", "websearch": "deny", "question": "deny"},
        "share": "disabled",
        # Snapshots copy the working folder into the host's small disk.
        "snapshot": False,
    }
    off = ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    env = {"OPENCODE_CONFIG": _FILE, **{f"OPENCODE_DISABLE_{name}": "1" for name in off}}
    return Settings({_FILE: json.dumps(settings)}, env)


OPENCODE = Recipe(
    name="opencode",
    package="opencode-ai",
    release="1.19.5",
    speaks=None,
    efforts=EFFORTS,
    program=(f"{MODULES}/opencode-linux-{_BUILD}/bin/opencode",),
    flags=("run", "--pure", "--format=json", "--title=episode"),
    configure=_configure,
    session=lambda session: ("--session", session) if session else (),
    session_key="sessionID",
    # Its search tools would download this.
    conda=("ripgrep=15.2.0",),
)
