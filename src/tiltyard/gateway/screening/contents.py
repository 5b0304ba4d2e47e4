"""Finds whatever in a request would reach past the provider's model: hosted tools, fetches and stored objects.

Tools are allow-listed. Every other object is searched, except the few that hold the client's own free-form data.
Names are compared without case or underscores, since Gemini and some compatible servers read them so.
The tables here apply to every API, since one server may take several.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from tiltyard.gateway.apis.base import WireApi
from tiltyard.gateway.bodies import Json, dig, fold, folded
from tiltyard.gateway.screening.client_tools import HOSTED, definitions, holds_tools, known_hosted, refused

_UNPRICED = "not covered by the frozen prices"
_TOP_LEVEL = {
    **dict.fromkeys(("websearchoptions", "searchparameters", "enablesearch", "plugins", "datasources"), HOSTED),
    **dict.fromkeys(("mcpservers", "container", "connectors", "compoundcustom", "kvtransferparams"), HOSTED),
    **dict.fromkeys(("websearch", "enablewebsearch", "searchsettings", "chattemplate", "extrabody"), HOSTED),
    **dict.fromkeys(("conversation", "prompt", "cachedcontent", "thread", "resumption"), "an object outside this seat"),
    **dict.fromkeys(("models", "fallbacks", "preset", "route"), "a way to other models"),
    **dict.fromkeys(("background", "compaction", "prediction", "bestof", "npredict", "audio"), _UNPRICED),
}
_STANDARD = {
    "servicetier": ("auto", "default", "standard", "standard_only", "unspecified"),
    "speed": ("standard",),
    "inferencegeo": ("global",),
    "modalities": ("text",),
    "responsemodalities": ("text",),
    "ttl": ("5m", "30m", "1h"),
}
_PLAIN = {"type", "role", "text", "content", "name", "id", "callid", "arguments", "output"}
# Spelt exactly so, and with text for a value, no check applies to these.
_TEXT_FIELDS = {"role", "text", "content", "name", "call_id", "tool_call_id", "tool_use_id", "arguments", "output"}
_TEXT_TYPES = {"text", "input_text", "output_text", "message", "tool_result", "function_call", "function_call_output"}
_PART_LISTS = {"content", "parts"}
_BASE64 = re.compile(r"[\w+/=\s-]+")
_STORED = {"fileid", "fileids", "vectorstoreids", "containerid", "connectorid", "cachedcontent"}
# Keyed by the type of the holder, or else by the name that it sits under.
_FREE_FORM = {
    "": {"metadata", "clientmetadata", "labels", "logitbias", "guidedjson"},
    "tool_use": {"input"},
    "tool_search_call": {"arguments"},
    "local_shell_call": {"action"},
    "json_schema": {"schema", "jsonschema"},
    "functioncall": {"args"},
    "functionresponse": {"response"},
    "function": {"arguments"},
    "generationconfig": {"responseschema", "responsejsonschema"},
}
_IMAGES = {"image", "input_image", "image_url", "computer_screenshot"}
_MEDIA = {"document", "input_file", "file", "input_audio", "audio_url", "video_url", "input_video"}


@dataclass
class RequestContents:
    """What makes a request's input longer, or dearer, than its bytes suggest."""

    tools: int = 0
    images: int = 0
    media: int = 0
    built_in_tools: int = 0
    deferred_tools: bool = False
    long_cache: bool = False
    references: list[str] = field(default_factory=list)


def screen(api: WireApi, body: Json) -> RequestContents:
    found = RequestContents()
    for key, value in body.items():
        name = fold(key)
        if name in _TOP_LEVEL and value not in (None, False, []):
            raise refused(key, _TOP_LEVEL[name])
        if name == "previousresponseid" and value is not None:
            found.references.append(str(value))
    _search(api, body, "", found)
    return found


def _search(api: WireApi, node: Any, under: str, found: RequestContents) -> None:
    if isinstance(node, str):
        _check_value(under, node, found)
    elif isinstance(node, list):
        for item in node:
            _search(api, item, under, found)
    elif isinstance(node, dict) and (under == "inlinedata" or not _is_plain(node)):
        _search_object(api, folded(node), under, found)


def _is_plain(node: Json, is_part: bool = False) -> bool:
    """Whether it holds only text in well-known fields, as most of a conversation does. A search would find nothing."""
    for name, value in node.items():
        if type(value) is str:
            if name not in _TEXT_FIELDS and (name != "type" or value not in _TEXT_TYPES):
                return False
        elif type(value) is list and name in _PART_LISTS and not is_part:
            for part in value:
                if type(part) is not dict or not _is_plain(part, True):
                    return False
        else:
            return False
    return True


def _search_object(api: WireApi, fields: Json, under: str, found: RequestContents) -> None:
    # The top level has no `type` in any API.
    kind = str(fields.get("type") or "") if under and not api.untyped_tool_keys else ""
    _check_object(kind, under, fields, found)
    free = _FREE_FORM.get(kind or under, ())
    for name, value in fields.items():
        if name in _PLAIN and isinstance(value, str):
            continue
        if holds_tools(name, value):
            for tool in definitions(api, name, value):
                _note_tool(tool, found)
        elif known_hosted(name) and value not in (None, False, []):
            raise refused(name)
        elif name in _STORED and value:
            raise refused(name, "an object outside this seat")
        elif name not in free:
            _search(api, value, name or "?", found)


def _check_value(name: str, value: str, found: RequestContents) -> None:
    address = name.endswith(("url", "uri", "urls", "uris"))
    if value and (address or name in ("filedata", "image", "images", "video")):
        # The other names hold bare base64, but some compatible servers also take an address there.
        if not value.startswith("data:") and (address or not _BASE64.fullmatch(value[:256])):
            raise refused(name, "an address for the provider to fetch. Send the content inline")
        found.media += not value.startswith("data:image/")
    elif name in _STANDARD and value.lower() not in _STANDARD[name]:
        raise refused(f"{name}: {value}", _UNPRICED)
    found.long_cache |= (name, value) == ("ttl", "1h")


def _check_object(kind: str, under: str, fields: Json, found: RequestContents) -> None:
    if under == "inlinedata":
        kind = "image" if str(fields.get("mimetype")).startswith("image/") else "file"
    found.images += kind in _IMAGES
    found.media += kind in _MEDIA and dig(fields, "source", "type") != "text"
    if under in ("contextmanagement", "edits") and kind.startswith("compact"):
        raise refused(kind, _UNPRICED)
    if known_hosted(kind) or kind in ("shell", "tool_search"):
        raise refused(kind)
    recalled = kind == "reasoning" and not fields.get("encryptedcontent") and not fields.get("content")
    if under == "input" and "id" in fields and (recalled or kind == "item_reference" or not (kind or "role" in fields)):
        found.references.append(str(fields["id"]))


def _note_tool(tool: Json, found: RequestContents) -> None:
    found.tools += 1
    found.built_in_tools += tool.get("type", "function") not in ("function", "custom", "namespace")
    found.deferred_tools |= bool(tool.get("deferloading"))
    _check_value("ttl", str(dig(tool, "cachecontrol", "ttl") or "5m"), found)
