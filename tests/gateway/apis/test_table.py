"""A wire API is one module and one row."""

import ast
from pathlib import Path

import pytest

from tiltyard import gateway
from tiltyard.core.models import WIRE_APIS, Provider
from tiltyard.gateway.apis import APIS

FOLDER = Path(gateway.__file__).parent


def apis_named(source):
    """Any text that is an API's name, and any import of an API's own module."""
    nodes = list(ast.walk(ast.parse(source)))
    texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    modules = {path for node in imports for name in node.names for path in (node.module, f"{node.module}.{name.name}")}
    return [name for name in WIRE_APIS if name in texts or f"tiltyard.gateway.apis.{name}" in modules]


@pytest.mark.parametrize(
    "source", ['api == "chat"', '{"chat": 1}', "from tiltyard.gateway.apis import chat", 'api in ("chat", "x")']
)
def test_each_way_to_name_an_api_is_noticed(source):
    assert apis_named(source) == ["chat"]


def test_no_other_part_of_the_gateway_names_an_api():
    others = [path for path in FOLDER.rglob("*.py") if FOLDER / "apis" not in path.parents]
    assert FOLDER / "app.py" in others
    assert {path: named for path in others if (named := apis_named(path.read_text()))} == {}


@pytest.mark.parametrize("name", WIRE_APIS)
def test_each_row_leads_to_its_own_module(name):
    assert APIS[name].name == name
    assert {Provider(api=given).api for given in (name, *WIRE_APIS[name])} == {name}
