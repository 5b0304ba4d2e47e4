"""Google's Gemini CLI."""

import json
import re

from tiltyard.agents.harnesses.recipe import MODULES, NODE, TOOL_SECONDS, HarnessSettings, Recipe, Wiring
from tiltyard.core.models import ModelAccess

EFFORTS = ("minimal", "low", "medium", "high")
_PIN_FILE = "/root/.gemini/pin-model.cjs"
# No setting stops it from swapping some models' names for newer ones, so the name is put back as each request leaves.
_PIN = """\
const send = globalThis.fetch;
const pinned = (url) => url.replace(/(?<=\\/models\\/)[^?]+(?=:\\w+(\\?|$))/, () => %s);
globalThis.fetch = (url, options) => send(typeof url === "string" ? pinned(url) : url, options);
"""


def _efforts(access: ModelAccess) -> tuple[str, ...]:
    """Thinking levels came with Gemini 3."""
    return () if re.search(r"gemini-[12]\.", access.model) else EFFORTS


def _configure(wiring: Wiring) -> HarnessSettings:
    model = wiring.access.model
    # Summaries, edit repairs and loop checks would be made for other models.
    overrides: list[object] = [{"match": {"overrideScope": "core"}, "modelConfig": {"model": model}}]
    if wiring.effort:
        thinking = {"generateContentConfig": {"thinkingConfig": {"thinkingLevel": wiring.effort.upper()}}}
        # Whatever it calls the model, its settings for the main conversation extend `chat-base`.
        overrides += [{"match": {"model": name}, "modelConfig": thinking} for name in (model, "chat-base")]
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
    # Otherwise it gives up on `wait_for_notice`, and on a slow model, after a minute of silence.
    env["GEMINI_API_HEADERS_TIMEOUT_MS"] = str(TOOL_SECONDS * 1000)
    files = {"/root/.gemini/settings.json": json.dumps(settings), _PIN_FILE: _PIN % json.dumps(model)}
    return HarnessSettings(files, env, ("--model", model))


GEMINI_CLI = Recipe(
    name="gemini-cli",
    package="@google/gemini-cli",
    release="0.72.0",
    usual_model="gemini-3.1-pro-preview",
    speaks="gemini",
    efforts=EFFORTS,
    efforts_for=_efforts,
    program=(NODE, f"--require={_PIN_FILE}", f"{MODULES}/@google/gemini-cli/bundle/gemini.js"),
    # Its file tools refuse any path outside the folders named, and a game's code need not be in the working one.
    flags=("--skip-trust", "--approval-mode=yolo", "--output-format=stream-json", "--include-directories=/srv,/tmp"),
    configure=_configure,
    session=lambda session: ("--resume", session) if session else (),
    session_key="session_id",
)
