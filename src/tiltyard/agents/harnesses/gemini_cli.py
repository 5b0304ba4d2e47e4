"""Google's Gemini CLI."""

import json

from tiltyard.agents.harnesses.recipe import MODULES, NODE, TOOL_SECONDS, Recipe, Settings, Wiring


def _configure(wiring: Wiring) -> Settings:
    model = wiring.access.model
    # Summaries, edit repairs and loop checks would ask for models that the gateway does not allow.
    overrides: list[object] = [{"match": {"overrideScope": "core"}, "modelConfig": {"model": model}}]
    if wiring.effort:
        thinking = {"generateContentConfig": {"thinkingConfig": {"thinkingLevel": wiring.effort.upper()}}}
        overrides.append({"match": {"model": model}, "modelConfig": thinking})
    server = {"httpUrl": wiring.mcp_url, "headers": wiring.mcp_headers, "trust": True, "timeout": TOOL_SECONDS * 1000}
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        # It would size its heap by the machine's memory, not the host's.
        "advanced": {"autoConfigureMemory": False},
        "tools": {"exclude": ["google_web_search", "web_fetch"], "useRipgrep": False},
        "modelConfigs": {"customOverrides": overrides},
        "mcpServers": {"arena": server},
    }
    env = {"GEMINI_CLI_NO_RELAUNCH": "true", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    return Settings({"/root/.gemini/settings.json": json.dumps(settings)}, env, ("--model", model))


GEMINI_CLI = Recipe(
    name="gemini-cli",
    package="@google/gemini-cli",
    release="0.72.0",
    speaks="gemini",
    efforts=("minimal", "low", "medium", "high"),
    program=(NODE, f"{MODULES}/@google/gemini-cli/bundle/gemini.js"),
    # Its file tools refuse any path outside the folders named, and a game's code need not be in the working one.
    flags=("--skip-trust", "--approval-mode=yolo", "--output-format=stream-json", "--include-directories=/srv,/tmp"),
    configure=_configure,
    session=lambda session: ("--resume", session) if session else (),
    session_key="session_id",
)
