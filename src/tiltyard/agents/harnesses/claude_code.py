"""Anthropic's Claude Code."""

import json
import re

from tiltyard.agents.harnesses.recipe import (
    ARCHITECTURE,
    MODULES,
    TOOL_SECONDS,
    HarnessSettings,
    Recipe,
    Wiring,
    output_limit,
)
from tiltyard.core.models import ModelAccess

_MCP_FILE = "/root/.claude/arena.json"
EFFORTS = ("low", "medium", "high", "xhigh", "max")
# For these models it silently drops or lowers any other effort. The first match holds.
_OLDER = {
    r"claude-(opus|sonnet)-4[-.]6": ("low", "medium", "high", "max"),
    r"claude-opus-4[-.]5": ("low", "medium", "high"),
    r"claude-(3|(opus|sonnet|haiku)-4(?![-.][6-9]))": (),
}


def _efforts(access: ModelAccess) -> tuple[str, ...]:
    return next((sent for pattern, sent in _OLDER.items() if re.search(pattern, access.model.lower())), EFFORTS)


def _configure(wiring: Wiring) -> HarnessSettings:
    model = wiring.access.model
    server = {"type": "http", "url": wiring.mcp_url, "headers": wiring.mcp_headers}
    env = {
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        # Otherwise MCP tools are hidden behind a search.
        "ENABLE_TOOL_SEARCH": "false",
        "MCP_TOOL_TIMEOUT": str(TOOL_SECONDS * 1000),
        # `wait_for_notice` is silent while it waits. Zero turns this second timeout off.
        "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT": "0",
        # Sub-agents and side requests would ask for models that the gateway does not allow.
        **{f"ANTHROPIC_DEFAULT_{size}_MODEL": model for size in ("HAIKU", "SONNET", "OPUS", "FABLE")},
    }
    sizes = {"CONTEXT": wiring.access.context_window, "OUTPUT": output_limit(wiring.access.models[model])}
    env |= {f"CLAUDE_CODE_MAX_{kind}_TOKENS": str(tokens) for kind, tokens in sizes.items() if tokens}
    effort = ("--effort", wiring.effort) if wiring.effort else ()
    arguments = ("--mcp-config", _MCP_FILE, "--model", model, *effort)
    return HarnessSettings({_MCP_FILE: json.dumps({"mcpServers": {"arena": server}})}, env, arguments)


CLAUDE_CODE = Recipe(
    name="claude-code",
    package="@anthropic-ai/claude-code",
    release="2.1.358",
    usual_model="claude-opus-5",
    speaks="messages",
    efforts=EFFORTS,
    efforts_for=_efforts,
    program=(f"{MODULES}/@anthropic-ai/claude-code-linux-{ARCHITECTURE}/claude",),
    flags=(
        "--print",
        "--output-format=stream-json",
        "--verbose",
        "--strict-mcp-config",
        "--permission-mode=dontAsk",
        "--allowedTools=Bash,Read,Edit,Write,Glob,Grep,NotebookEdit,Monitor,Agent,mcp__arena",
        "--disallowedTools=WebSearch,WebFetch",
    ),
    configure=_configure,
    session=lambda session: ("--resume", session) if session else (),
    session_key="session_id",
)
