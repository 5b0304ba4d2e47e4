"""Reads rule files into YAML documents that remember their lines. One bad document does not spoil the others."""

import copy
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import yaml
from sigma.collection import deep_dict_update

from tiltyard.core.errors import unknown
from tiltyard.core.text import decode
from tiltyard.core.validation import Location

MAX_FILE_BYTES = 4 << 20
# For one document, with its aliases written out.
MAX_DEPTH, MAX_VALUES, MAX_CHARACTERS = 16, 20_000, 1_000_000
_DOCUMENT_START = re.compile(r"^(?=---(?:\s|$))", re.MULTILINE)
# A directive belongs to the next document. The control codes are what a comment in another code page can turn into.
_IGNORED = re.compile(r"^%YAML .*|[\x80-\x84\x86-\x9f]|^\ufeff", re.MULTILINE)


class MalformedRule(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line, self.cause = line, cause


@dataclass(frozen=True)
class RuleDocument:
    """`before` is the number of lines in the file before the text that `root` was read from."""

    data: dict[Any, Any]
    root: yaml.Node
    before: int

    def line(self, location: Location = ()) -> int:
        """Of the key at `location`, or of the nearest one that exists."""
        node = marked = self.root
        for part in location:
            if isinstance(node, yaml.MappingNode):
                marked, node = next((pair for pair in node.value if pair[0].value == str(part)), (marked, node))
            elif isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
                marked = node = node.value[part]
        return self.before + marked.start_mark.line + 1

    def malformed(self, location: Location, cause: object) -> MalformedRule:
        return MalformedRule(self.line(location), str(cause))


class _RuleLoader(yaml.CSafeLoader):
    """pySigma's dialect of YAML, but for dates and a bare `=`, which stay text."""


for _tag in ("timestamp", "value"):
    _RuleLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def read_documents(content: bytes) -> Iterator[RuleDocument | MalformedRule]:
    return _with_shared_keys(_as_written(content))


def _with_shared_keys(documents: Iterable[RuleDocument | MalformedRule]) -> Iterator[RuleDocument | MalformedRule]:
    """Follows Sigma 1's `action: global`, `reset` and `repeat`, by which the documents of a file share keys."""
    shared: dict[Any, Any] = {}
    previous = shared
    for document in documents:
        if isinstance(document, MalformedRule):
            yield document
        elif (action := document.data.pop("action", None)) in ("global", "reset"):
            shared = previous = document.data if action == "global" else {}
        elif action not in (None, "repeat"):
            yield document.malformed(("action",), unknown("action", str(action), ("global", "reset", "repeat")))
        else:
            under, over = (previous, document.data) if action else (document.data, shared)
            try:
                previous = deep_dict_update(copy.deepcopy(under), over) if over else under
                yield replace(document, data=previous)
            except (TypeError, AttributeError):
                yield document.malformed((), "its keys clash with those that it shares with an earlier document")


def _as_written(content: bytes) -> Iterator[RuleDocument | MalformedRule]:
    if len(content) > MAX_FILE_BYTES:
        yield MalformedRule(1, f"the file is larger than {MAX_FILE_BYTES >> 20} MiB. Split it")
        return
    before = 0
    for text in _DOCUMENT_START.split(_IGNORED.sub("", decode(content))):
        try:
            if document := _document(text, before):
                yield document
        except MalformedRule as error:
            yield error
        except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
            # The parser lets plain errors out for a tagged value such as `!!int x`.
            line, cause = _explain(error, text)
            yield MalformedRule(before + line, cause)
        before += text.count("\n")


def _document(text: str, before: int) -> RuleDocument | None:
    depth = 0
    # The parser's C code recurses without a limit once it builds nodes, so the depth is measured first.
    for event in yaml.parse(text, _RuleLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH and event.start_mark:
            raise MalformedRule(before + event.start_mark.line + 1, f"values are nested more than {MAX_DEPTH} deep")
    loader = _RuleLoader(text)
    if (root := loader.get_single_node()) is None:
        return None
    _check_nodes(root, before)
    if (data := loader.construct_document(root)) is None:
        return None
    if not isinstance(data, dict):
        raise MalformedRule(before + root.start_mark.line + 1, "expected a rule's keys, such as `title: Example`")
    return RuleDocument(data, root, before)


def _check_nodes(root: yaml.Node, before: int) -> None:
    pending, values, characters = [(root, 0)], 0, 0
    while pending:
        node, depth = pending.pop()
        if isinstance(node, yaml.ScalarNode):
            characters += len(node.value)
        elif isinstance(node, yaml.SequenceNode):
            pending += [(child, depth + 1) for child in node.value]
        else:
            pending += [(child, depth + 1) for pair in node.value for child in pair]
            keys: set[str] = set()
            for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
                if key.value in keys:
                    raise MalformedRule(before + key.start_mark.line + 1, f'"{key.value}" is given twice. Keep one')
                keys.add(key.value)
        if (values := values + 1) + len(pending) > MAX_VALUES or characters > MAX_CHARACTERS or depth > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values, {MAX_CHARACTERS:,} characters or {MAX_DEPTH} levels"
            raise MalformedRule(before + root.start_mark.line + 1, f"with aliases written out, it passes {limits}")


def _explain(error: Exception, text: str) -> tuple[int, str]:
    if isinstance(error, yaml.reader.ReaderError):
        return text.encode().count(b"\n", 0, error.position) + 1, "this is not text. Save the file as UTF-8"
    if not isinstance(error, yaml.MarkedYAMLError) or not error.problem_mark:
        return 1, f"a value cannot be read ({error}). Put it in quotes"
    lines = text.rstrip("\n").split("\n")[: error.problem_mark.line + 1]
    if "\t" in lines[-1]:
        return len(lines), "YAML does not allow a tab here. Use spaces"
    for number, written in enumerate(lines, 1):
        if re.match(r"[ -]*([\w|.-]+:)?\xa0|```", written):
            return number, "this line has a no-break space or a code fence, as text copied from a page does. Retype it"
    opened = min(error.context_mark.line + 1, len(lines)) if error.context_mark else len(lines)
    # An unclosed quote or bracket is noticed only further down.
    unclosed = any(kind in (error.context or "") for kind in ("quoted scalar", "flow ", "simple key"))
    return opened if unclosed else len(lines), f"{error.problem}. Check the indentation, brackets and quotes"
