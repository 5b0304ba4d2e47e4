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
from tiltyard.core.values import as_text, format_duration
from tiltyard.store.tasks import shipped
from tiltyard.store.trees import read_file, read_tree
from tiltyard.workflows.authoring.draft_files import MAX_BYTES, MAX_ENTRIES
from tiltyard.workflows.authoring.facts import StepRules, StepSpec
from tiltyard.workflows.scaffolds import duel_scaffold

WORK = "/work"
DRAFT = f"{WORK}/draft"
# Files of a step's material that its brief repeats, so that the bundle shows what the agent was told.
REQUEST, FINDINGS = "request.md", "findings.md"
GUIDES = {"duel": "writing-a-task.md", "patch": "writing-a-patch-task.md"}


def reference(target: str) -> Tree:
    """A wheel has the guides inside the package, and a checkout has them with the other docs."""
    package = Path(__file__).parents[2]
    guides = package / "guides" if (package / "guides").is_dir() else package.parents[1] / "docs/guides"
    schema = json.dumps(plugins.game(target).task_schema.model_json_schema(), indent=1)
    smallest = duel_scaffold("example") if target == "duel" else read_tree(shipped()["parcel"])
    given = {f"example/{path}": file for path, file in smallest.items()}
    if target == "duel":
        given["checkkit.py"] = File((resources.files("tiltyard.games.duel.programs") / "checkkit.py").read_bytes())
    return {"guide.md": read_file(guides / GUIDES[target]), "schema.json": File(schema.encode()), **given}


def brief(task: Task[StepSpec], rules: StepRules, tools: Sequence[Tool[Any]]) -> str:
    findings = as_text(task.files[FINDINGS].content) if FINDINGS in task.files else ""
    values = {
        "game": _text(task.spec.target),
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
    """Sets another's words apart, so that they cannot pass for a part of the brief."""
    return "\n".join(f"> {line}".rstrip() for line in text.splitlines())


def _text(name: str) -> str:
    return (resources.files(__package__) / "briefs" / f"{name}.md").read_text("utf-8").strip()
