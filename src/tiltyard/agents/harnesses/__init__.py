"""Vendors' coding agents: the real programs, each described by a recipe and all driven by one agent."""

from tiltyard.agents.harnesses.claude_code import CLAUDE_CODE
from tiltyard.agents.harnesses.codex import CODEX
from tiltyard.agents.harnesses.gemini_cli import GEMINI_CLI
from tiltyard.agents.harnesses.mini_swe_agent import MINI_SWE_AGENT
from tiltyard.agents.harnesses.opencode import OPENCODE

RECIPES = {recipe.name: recipe for recipe in (CODEX, CLAUDE_CODE, OPENCODE, GEMINI_CLI, MINI_SWE_AGENT)}
