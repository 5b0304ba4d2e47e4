"""Reads users' YAML files, keeping line numbers for error messages."""

import contextlib
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from pydantic import BaseModel
from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from tiltyard.core.errors import BadInput
from tiltyard.core.text import decode
from tiltyard.core.validation import Location, validate

M = TypeVar("M", bound=BaseModel)
MAX_BYTES = 512 << 10
MAX_DEPTH = 32
MAX_VALUES = 200_000
# In one list, or among one set of keys.
MAX_ITEMS = 10_000


@dataclass(frozen=True)
class Document:
    name: str
    data: dict[str, Any]
    root: Node
    # The keys that were taken from another document, each with that document.
    inherited: Mapping[str, "Document"] = field(default_factory=dict)

    def over(self, base: "Document") -> "Document":
        """This document, with each top-level key of `base` that it lacks."""
        inherited = {key: base for key in base.data if key not in self.data}
        return replace(self, data=base.data | self.data, inherited=inherited)

    def where(self, location: Location) -> str:
        """`file:line` of the key at `location`, or of the nearest one that exists."""
        if location and (base := self.inherited.get(str(location[0]))):
            return base.where(location)
        node = marked = self.root
        for part in location:
            if isinstance(node, MappingNode):
                marked, node = next((pair for pair in node.value if pair[0].value == str(part)), (marked, node))
            elif isinstance(node, SequenceNode) and isinstance(part, int) and part < len(node.value):
                marked = node = node.value[part]
        return f"{self.name}:{marked.start_mark.line + 1}"

    def read_as(self, model: type[M], newest_version: int = 1) -> M:
        version = self.data.get("version", 1)
        if type(version) is not int:
            raise BadInput(f"{self.where(('version',))}: the version must be a bare whole number: `version: 1`.")
        if version > newest_version:
            raise BadInput(
                f"{self.where(('version',))}: this file is version {version}, and this Tiltyard reads up to "
                f"{newest_version}. Upgrade Tiltyard."
            )
        return validate(model, self.data, self.where)


def parse(content: bytes, name: str) -> Document:
    if len(content) > MAX_BYTES:
        raise BadInput(f"{name}:1: the file is larger than {MAX_BYTES >> 10} KiB. Check that it is the right file.")
    # YAML forbids these control codes, which is what a comment in another code page can turn into.
    text = re.sub("[\x80-\x84\x86-\x9f]", "\ufffd", decode(content))
    _check_count(text, name)
    loader = YAML(typ="safe", pure=True)
    loader.max_depth = MAX_DEPTH
    try:
        with warnings.catch_warnings(action="ignore"):
            root = loader.compose(text)
            if not isinstance(root, MappingNode):
                raise BadInput(f"{name}:1: expected keys with values, such as `name: example`.")
            _check_expansion(root, name)
            _check_scalars(root, name, loader)
            return Document(name, _without_blanks(loader.constructor.construct_document(root)), root)
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError) as error:
        # The parser lets plain errors out for such things as a list as a key, or `%YAML 1.9`.
        line, cause = _explain(error, text)
        raise BadInput(f"{name}:{line}: {cause}") from None


def _check_count(text: str, name: str) -> None:
    """The parser that keeps line numbers would take many seconds to reach a limit, so libyaml counts first."""
    if len(text) <= 2 * MAX_ITEMS:
        return
    import yaml

    # `room` is how many more values fit in each collection that is open. A key counts as a value.
    seen, room = 0, [MAX_VALUES]
    # Whatever else is wrong, the other parser explains.
    with contextlib.suppress(yaml.YAMLError):
        for event in yaml.parse(text, yaml.CBaseLoader):
            if isinstance(event, yaml.NodeEvent):
                seen, room[-1] = seen + 1, room[-1] - 1
            if seen > MAX_VALUES or room[-1] < 0:
                where = f"{name}:{event.start_mark.line + 1 if event.start_mark else 1}"
                much = f"{MAX_VALUES:,} values" if seen > MAX_VALUES else f"{MAX_ITEMS:,} items in one list or mapping"
                raise BadInput(f"{where}: the file has more than {much}. Check that it is the right file.")
            if isinstance(event, yaml.CollectionStartEvent):
                room.append(MAX_ITEMS * (2 if isinstance(event, yaml.MappingStartEvent) else 1))
            elif isinstance(event, yaml.CollectionEndEvent):
                room.pop()
            if len(room) > MAX_DEPTH + 1:
                return


def _check_expansion(root: Node, name: str) -> None:
    """Counts values as aliases would expand them."""
    pending, seen = [(root, 0)], 0
    while pending:
        node, depth = pending.pop()
        if (seen := seen + 1) > MAX_VALUES or depth > MAX_DEPTH:
            raise BadInput(f"{name}:{node.start_mark.line + 1}: aliases expand without bound. Write the values out.")
        if isinstance(node, MappingNode):
            pending += [(child, depth + 1) for pair in node.value for child in pair]
        elif isinstance(node, SequenceNode):
            pending += [(child, depth + 1) for child in node.value]


def _check_scalars(node: Node, name: str, loader: YAML) -> None:
    """The parser's own errors for such things as a 13th month do not say where they are."""
    if not isinstance(node, ScalarNode):
        for child in node.value:
            for each in child if isinstance(child, tuple) else (child,):
                _check_scalars(each, name, loader)
        return
    try:
        node.value.encode()
        if not str(node.tag).endswith((":merge", ":value")):
            loader.constructor.construct_object(node)
    except (ValueError, LookupError) as error:
        raise BadInput(f"{name}:{node.start_mark.line + 1}: this value cannot be read ({error}). Correct it.") from None


def _without_blanks(value: Any) -> Any:
    """A key with nothing after it counts as left out."""
    if isinstance(value, dict):
        return {str(key): _without_blanks(inner) for key, inner in value.items() if inner is not None}
    return [_without_blanks(inner) for inner in value] if isinstance(value, list) else value


def _explain(error: Exception, text: str) -> tuple[int, str]:
    if isinstance(error, ReaderError):
        return text.count("\n", 0, error.position) + 1, "this is not text. Save the file as UTF-8."
    if not isinstance(error, MarkedYAMLError) or not error.problem_mark:
        return 1, f"a value cannot be read ({error}). Put it in quotes."
    line = error.problem_mark.line + 1
    if isinstance(error, MaxDepthExceededError):
        return line, f"values are nested more than {MAX_DEPTH} deep. Flatten them."
    if "duplicate key" in error.problem:
        return line, f"{error.problem.partition(' with value')[0]}. Keep only one."
    lines = text.split("\n")
    if "\t" in "".join(lines[line - 1 : line]):
        return line, "YAML does not allow a tab here. Use spaces."
    for number, written in enumerate(lines[:line], 1):
        if re.match(r"[ -]*([\w-]+:)?\xa0", written):
            return number, "this line has a no-break space, as text copied from a web page does. Type a plain one."
    opened = error.context_mark.line + 1 if error.context_mark else line
    start = f" ({error.context} from line {opened})" if error.context and opened != line else ""
    return line, f"{error.problem}{start}. Check the indentation, brackets and quotes."
