"""What each step is told, and the reference material that it is given."""

import json
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

from tiltyard.compose import plugins
from tiltyard.core.agent import Tool
from tiltyard.core.task import File, Task, Tree
from tiltyard.core.task_maker import DraftingMaterial
from tiltyard.core.values import as_text, format_duration
from tiltyard.store.tasks import shipped
from tiltyard.store.trees import read_file, read_tree
from tiltyard.workflows.authoring.draft_files import MAX_BYTES, MAX_ENTRIES
from tiltyard.workflows.authoring.facts import StepRules, StepSpec
from tiltyard.workflows.new_tasks import scaffold

WORK = "/work"
DRAFT = f"{WORK}/draft"
# Files of a step's material that its brief repeats, so that the bundle shows what the agent was told.
REQUEST, FINDINGS = "request.md", "findings.md"


def drafted_games() -> list[str]:
    """Only shipped games, since a game's guide is a page of the manual."""
    return [name for name in plugins.SHIPPED_GAMES if plugins.game(name).task_maker.drafting]


def _material(target: str) -> DraftingMaterial:
    material = plugins.game(target).task_maker.drafting
    assert material
    return material


def reference(target: str) -> Tree:
    """A wheel has the guides inside the package, and a checkout has them with the other docs."""
    package = Path(__file__).parents[2]
    guides = package / "guides" if (package / "guides").is_dir() else package.parents[1] / "docs/guides"
    game, material = plugins.game(target), _material(target)
    schema = json.dumps(game.task_schema.model_json_schema(), indent=1)
    example = read_tree(shipped()[material.example]) if material.example else scaffold(game, "example")
    given = {f"example/{path}": file for path, file in example.items()}
    given |= {path.name: File(path.read_bytes()) for path in material.files}
    return {"guide.md": read_file(guides / material.guide), "schema.json": File(schema.encode()), **given}


def brief(task: Task[StepSpec], rules: StepRules, tools: Sequence[Tool[Any]]) -> str:
    findings = as_text(task.files[FINDINGS].content) if FINDINGS in task.files else ""
    values = {
        "game": _material(task.spec.target).summary.read_text("utf-8").strip(),
        "round": rules.round,
        "time": format_duration(rules.time),
        "entries": MAX_ENTRIES,
        "megabytes": MAX_BYTES >> 20,
        "request": as_text(task.files[REQUEST].content),
        "findings": findings,
        "tools": "\n".join(f"- `{tool.usage}`: {tool.description}" for tool in tools),
    }
    return Template(_text("step")).substitute(values, job=Template(_text(rules.step)).substitute(values)).strip() + "\n"


def quoted(text: str) -> str:
    """Quotes untrusted text, so that it cannot be mistaken for a part of the brief."""
    return "\n".join(f"> {line}".rstrip() for line in text.splitlines())


def _text(name: str) -> str:
    return (resources.files(__package__) / "briefs" / f"{name}.md").read_text("utf-8").strip()
