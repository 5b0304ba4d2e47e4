"""The published JSON Schemas match the types. `python tests/test_schemas.py` writes them again."""

import json
from pathlib import Path

import pytest
from pydantic.json_schema import models_json_schema

from tiltyard.compose import plugins
from tiltyard.core.episode import Manifest
from tiltyard.core.events import ENGINE_FACTS
from tiltyard.core.models import MODEL_FACTS

FOLDER = Path(__file__).parents[1] / "docs/schemas"
GAMES = ("duel", "network", "patch", "readiness", "authoring")
TEXT = {"type": "string"}


def event_schema():
    facts = (*ENGINE_FACTS, *MODEL_FACTS, *(fact for name in GAMES for fact in plugins.game(name).facts))
    references, definitions = models_json_schema([(fact, "serialization") for fact in facts])
    envelope = {"seq": {"type": "integer"}, "t": {"type": "number"}, "prev": TEXT, "hash": TEXT}
    kinds = [
        {"type": {"const": fact.type}, "source": {"const": fact.source}, "data": references[fact, "serialization"]}
        for fact in facts
    ]
    required = [*envelope, "type", "source", "data"]
    return {"properties": envelope, "required": required, "oneOf": [{"properties": k} for k in kinds], **definitions}


def manifest_schema():
    schema = Manifest.model_json_schema()
    schema["properties"] |= {
        "status": {"enum": ["complete", "void", "interrupted"]},
        "seal": {"type": ["object", "null"]},
    }
    return schema


SCHEMAS = {
    "event": event_schema,
    "manifest": manifest_schema,
}
SCHEMAS |= {f"{name}-task": plugins.game(name).task_schema.model_json_schema for name in ("duel", "patch")}


@pytest.mark.parametrize("name", SCHEMAS)
def test_the_published_schema_is_current(name):
    assert outline(json.loads((FOLDER / f"{name}.json").read_text())) == outline(SCHEMAS[name]())


def outline(schema):
    """Fields by model. The finer points vary with the version of pydantic."""
    models = {"": schema, **schema["$defs"]}
    return {name: (list(model.get("properties", ())), model.get("required")) for name, model in models.items()}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, make in SCHEMAS.items():
        (FOLDER / f"{name}.json").write_text(json.dumps(make(), indent=1) + "\n")
