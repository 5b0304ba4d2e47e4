"""Anthropic's Claude Code."""

import json

from tiltyard.agents.harnesses.recipe import ARCHITECTURE, MODULES, TOOL_SECONDS, Recipe, Settings, Wiring

_MCP_FILE = "/root/.claude/arena.json"


def _configure(wiring: Wiring) -> Settings:
    model = wiring.access.model
    server = {"type": "http", "url": wiring.mcp_url, "headers": wiring.mcp_headers}
    env = {
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        # Otherwise MCP tools are hidden behind a search.
        "ENABLE_TOOL_SEARCH": "false",
        "MCP_TOOL_TIMEOUT": str(TOOL_SECONDS * 1000),
        # Sub-agents and side requests would ask for models that the gateway does not allow.
        **{f"ANTHROPIC_DEFAULT_{size}_MODEL": model for size in ("HAIKU", "SONNET", "OPUS")},
    }
    effort = ("--effort", wiring.effort) if wiring.effort else ()
    arguments = ("--mcp-config", _MCP_FILE, "--model", model, *effort)
    return Settings({_MCP_FILE: json.dumps({"mcpServers": {"arena": server}})}, env, arguments)


CLAUDE_CODE = Recipe(
    name="claude-code",
    package="@anthropic-ai/claude-code",
    release="2.1.358",
    speaks="messages",
    efforts=("low", "medium", "high", "xhigh", "max"),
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
