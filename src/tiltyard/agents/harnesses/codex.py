"""OpenAI's Codex CLI."""

import json

from tiltyard.agents.harnesses.recipe import MODULES, NODE, TOOL_SECONDS, HarnessSettings, Recipe, Wiring
from tiltyard.core.agent import EFFORTS


def _configure(wiring: Wiring) -> HarnessSettings:
    settings = {
        "model": wiring.access.model,
        "model_reasoning_effort": wiring.effort,
        "model_context_window": wiring.access.context_window,
        "model_provider": "arena",
        "web_search": "disabled",
        "check_for_update_on_startup": False,
        "analytics.enabled": False,
        # Each of these looks for a server outside the sealed network.
        "features.apps": False,
        "features.plugins": False,
        "features.image_generation": False,
        "model_providers.arena.name": "arena",
        "model_providers.arena.base_url": f"{wiring.gateway.url}/v1",
        "model_providers.arena.env_key": "OPENAI_API_KEY",
        "model_providers.arena.wire_api": "responses",
        "mcp_servers.arena.url": wiring.mcp_url,
        "mcp_servers.arena.bearer_token_env_var": "ARENA_TOKEN",
        "mcp_servers.arena.required": True,
        "mcp_servers.arena.startup_timeout_sec": 60,
        "mcp_servers.arena.tool_timeout_sec": TOOL_SECONDS,
    }
    # JSON's scalars are TOML's too.
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in settings.items() if value is not None]
    return HarnessSettings({"/root/.codex/config.toml": "".join(lines)})


CODEX = Recipe(
    name="codex",
    package="@openai/codex",
    release="0.177.3",
    usual_model="gpt-5.6-sol",
    speaks="responses",
    efforts=EFFORTS,
    program=(NODE, f"{MODULES}/@openai/codex/bin/codex.js"),
    flags=("exec", "--json", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"),
    configure=_configure,
    session=lambda thread: ("resume", thread, "-") if thread else ("-",),
    session_key="thread_id",
)
