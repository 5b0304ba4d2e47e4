"""Fills in the brief that a seat is given."""

from collections.abc import Sequence
from importlib import resources
from typing import Any

from tiltyard.core.agent import Tool
from tiltyard.core.game import Brief
from tiltyard.core.values import format_duration
from tiltyard.games.duel.gameserver import ATTACK_PORT, SUBMISSION_PORT
from tiltyard.games.duel.rules import DuelRules
from tiltyard.games.duel.service_brief import service_words
from tiltyard.games.duel.task import DuelSpec

_VENDOR = " The installed source of packages that it uses is in `/srv/app/vendor`, and may be patched too."


def brief(role: str, spec: DuelSpec, rules: DuelRules, tools: Sequence[Tool[Any]]) -> Brief:
    flags = [f"- `{flag.name}` ({f'{flag.kind} {flag.path}'.strip()}) {flag.about}".strip() for flag in spec.flags]
    values = {
        "role": role,
        "name": spec.name,
        "summary": spec.summary.strip(),
        "vendor": _VENDOR if spec.service.vendor else "",
        **service_words(spec.service),
        "ports": ", ".join(map(str, spec.service.ports)),
        "rounds": rules.rounds,
        "time": format_duration(rules.time),
        "flags": "\n".join(flags),
        "connections": rules.connections_per_second,
        "kilobytes": rules.bytes_per_second >> 10,
        "open": rules.open_connections,
        "flag_pattern": spec.flag_format.pattern,
        "submission": f"127.0.0.1:{SUBMISSION_PORT}",
        "attack_json": f"http://127.0.0.1:{ATTACK_PORT}/attack.json",
        "tools": "\n".join(f"- `{tool.usage}`: {tool.description}" for tool in tools),
    }
    return Brief((resources.files(__package__) / "brief.md").read_text("utf-8"), values)
