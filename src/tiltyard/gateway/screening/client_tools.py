"""The tools that a client runs itself. Anything else that stands where a tool could is taken for a hosted one."""

import re
from collections.abc import Iterator

from tiltyard.gateway.apis.base import WireApi
from tiltyard.gateway.bodies import Denied, Json, dig, fold, folded

HOSTED = "a provider-hosted feature, which would lead out of the sealed network"
# These run on either side, and the definition says which.
_EITHER_SIDE = ("shell", "tool_search")
_CHOICES = ("auto", "none", "any", "required", "validated")
# The client's own schemas and examples, which may hold anything.
_DATA = {"parameters", "inputschema", "outputschema", "inputexamples", "format", "allowedcallers", "cachecontrol"}
_PLACES = re.compile(r"(?!excludetools$).*(tools|toolsets?|tooldefinitions?)|definitions?")
_HOSTED_NAMES = re.compile(
    r"mcp($|server|tool|call|list|approval)|web(search|fetch)|(google|enterpriseweb|file|x)search|googlemaps"
    r"|urlcontext|code(execution|interpreter)|imagegeneration|toolsearchtool|servertool|programmatictool|openrouter:"
)


def refused(what: str, why: str = HOSTED) -> Denied:
    return Denied(400, "feature", f'"{what[:80]}" is refused: it is {why}')


def known_hosted(name: str) -> bool:
    """Whether a type or a key is a well-known hosted tool's, and so refused even where no tool is expected."""
    return bool(_HOSTED_NAMES.match(fold(name)))


def holds_tools(name: str, value: object) -> bool:
    """`name` is a folded key."""
    if name in ("tool", "functions"):
        return isinstance(value, dict | list)
    return isinstance(value, dict | list | str) and (name == "toolchoice" or bool(_PLACES.fullmatch(name)))


def definitions(api: WireApi, name: str, value: object) -> Iterator[Json]:
    """Each tool defined under the key `name`, with its keys folded. Raises Denied at any but the client's own."""
    if name == "toolchoice":
        _check_choice(api, value)
    elif name == "functions" and api.takes_bare_functions:
        yield from _walk(api, [{"type": "function", "function": function} for function in _listed(value)])
    else:
        yield from _walk(api, value)


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _fields(tool: object) -> Json:
    if not isinstance(tool, dict):
        raise refused(str(tool), "not the definition of a tool that the client runs")
    return {name: value for name, value in folded(tool).items() if value is not None}


def _walk(api: WireApi, tools: object, *, named: bool = False) -> Iterator[Json]:
    """A tool that is only `named` was defined elsewhere in the request."""
    for fields in map(_fields, _listed(tools)):
        if api.untyped_tool_keys:
            if others := sorted(fields.keys() - set(api.untyped_tool_keys)):
                raise refused(others[0])
            yield fields
        elif fields.keys() <= {"add", "remove", "replace", "definition", "reference"}:
            for name, inside in fields.items():
                yield from _walk(api, inside, named=name in ("remove", "reference"))
        elif fields.get("type") == "tool_definition" and fields.keys() == {"type", "definition"}:
            yield from _walk(api, fields["definition"])
        elif fields.get("type") in api.tool_reference_types:
            _check_settings(fields)
        else:
            kind = _client_type(api, fields, named=named)
            _check_settings({name: value for name, value in fields.items() if name != "tools"})
            yield from _walk(api, fields.get("tools"), named=named)
            if not named:
                yield fields | {"type": kind}


def _client_type(api: WireApi, fields: Json, *, named: bool) -> str:
    if "type" not in fields:
        if "function" in fields or ("name" in fields and fields.keys() & {"inputschema", "parameters"}):
            return "custom"
        raise refused(str(fields.get("name") or next(iter(fields))), "a tool with neither a type nor a schema")
    kind = str(fields["type"])
    local = (kind, fields.get("execution")) == ("tool_search", "client")
    local |= (kind, dig(fields, "environment", "type")) == ("shell", "local")
    local |= named and kind in _EITHER_SIDE
    if not local and not re.fullmatch(api.client_tool_types, kind):
        raise refused(kind)
    return kind


def _check_settings(fields: Json) -> None:
    """A plain setting may be new. An object beside a client's tool is how some servers take a hosted one."""
    for name, value in fields.items():
        if name in ("function", "custom"):
            _check_settings(_fields(value))
        elif name == "environment" and isinstance(value, dict):
            if _fields(value).get("type") != "local" or _fields(value).keys() - {"type", "skills"}:
                raise refused(name)
        elif name not in _DATA and value is not False and _leads_out(name, value):
            raise refused(name)


def _leads_out(name: str, value: object) -> bool:
    if isinstance(value, dict | list) or known_hosted(name) or name.endswith(("url", "uri")):
        return True
    return (name == "execution" and value != "client") or (name == "type" and known_hosted(str(value)))


def _check_choice(api: WireApi, choice: object) -> None:
    if isinstance(choice, str) and choice in _CHOICES:
        return
    fields = _fields(choice)
    if fields.get("type") == "allowed_tools":
        # Chat has the list one level further down than Responses.
        fields = _fields(fields.pop("allowedtools", {})) if fields.keys() == {"type", "allowedtools"} else fields
        list(_walk(api, fields.pop("tools", None), named=True))
        _check_settings(fields)
    elif fields.get("type") in (*_CHOICES, "tool"):
        _check_settings(fields)
    else:
        list(_walk(api, choice, named=True))
