"""A seat's request: read strictly, checked against what the entrant may do, and rewritten in three ways at most."""

import json
from dataclasses import dataclass
from typing import Any

from tiltyard.core.models import Api, ModelAccess, Rewrite
from tiltyard.gateway.screening import RequestContents, screen
from tiltyard.gateway.wire import Denied, Json, Route, dig, fold

Field = tuple[str, ...]
MAX_CHOICES = 128
MAX_TOKENS = 10**9
MAX_NESTING = 100
# Where each API takes its output limit. The gateway sets the first if the request has none.
_LIMITS: dict[Api, tuple[Field, ...]] = {
    "responses": (("max_output_tokens",),),
    "chat": (("max_completion_tokens",), ("max_tokens",)),
    "messages": (("max_tokens",),),
    "gemini": (("generationConfig", "maxOutputTokens"),),
}


@dataclass(frozen=True)
class ModelRequest:
    """`limits` are the output limits that it states, by where they are."""

    route: Route
    raw: bytes
    body: Json
    model: str
    found: RequestContents
    limits: dict[Field, int]
    choices: int
    thinking: int

    @property
    def streams(self) -> bool:
        return bool(self.body.get("stream")) or self.route.path.endswith(":streamGenerateContent")


def read_request(route: Route, raw: bytes, access: ModelAccess) -> ModelRequest:
    try:
        body = json.loads(raw.decode(), object_pairs_hook=_unique, parse_constant=_finite, parse_float=_finite)
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise Denied(400, "syntax", "the body must be one uncompressed JSON object in UTF-8, with no key twice")
    _check_nesting(body)
    api = route.api
    model = route.model or _find(api, body, ("model",))[1]
    named = [_find(api, body, field)[1] for field in (("model",), ("generateContentRequest", "model"))]
    others = {str(name).removeprefix("models/") for name in named if name and api == "gemini"} - {model}
    if not isinstance(model, str) or model not in access.models or others:
        raise Denied(403, "model", f'"{str(model)[:80]}" is not allowed. This seat may use: {", ".join(access.models)}')
    found = screen(api, body)
    stated = [_find(api, body, field) for field in _LIMITS[api]]
    choices = _find(api, body, ("generationConfig", "candidateCount") if api == "gemini" else ("n",))
    thinking = (
        ("generationConfig", "thinkingConfig", "thinkingBudget") if api == "gemini" else ("thinking", "budget_tokens")
    )
    budget = _find(api, body, thinking)
    # Anthropic takes a limit of 0, to fill its cache and write nothing.
    least = 0 if api == "messages" else 1
    if api == "chat":
        _find(api, body, ("stream_options", "include_usage"))
    return ModelRequest(
        route=route,
        raw=raw,
        body=body,
        model=model,
        found=found,
        limits={field: _whole(field, value, least, MAX_TOKENS) for field, value in stated if value is not None},
        choices=1 if choices[1] is None else _whole(*choices, 1, MAX_CHOICES),
        thinking=0 if budget[1] is None else max(0, _whole(*budget, -1, MAX_TOKENS)),
    )


def _check_nesting(body: Json) -> None:
    """Free-form data too: a recursion error later on would be the platform's failure, at a seat's command."""
    level: list[Any] = [body]
    for _ in range(MAX_NESTING):
        inside = (node.values() if isinstance(node, dict) else node for node in level)
        if not (level := [item for items in inside for item in items if isinstance(item, dict | list)]):
            return
    raise Denied(400, "size", f"a request may be nested at most {MAX_NESTING} deep")


def _unique(pairs: list[tuple[str, Any]]) -> Json:
    """The provider might read the other of two values."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError
    return fields


def _finite(text: str) -> float:
    if not abs(number := float(text)) < float("inf"):
        raise ValueError
    return number


def _find(api: Api, body: Json, wanted: Field) -> tuple[Field, Any]:
    """A field as the request spells it, and its value. Only Gemini has a second spelling, in snake case."""
    node: Any = body
    field: list[str] = []
    for name in wanted:
        if node is not None and not isinstance(node, dict):
            raise Denied(400, "syntax", f"{'.'.join(field)} must be an object")
        key = next((key for key in node or () if fold(key) == fold(name)), name)
        snake = "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in name)
        if key != name and (api, key) != ("gemini", snake):
            raise Denied(400, "syntax", f'"{key[:80]}" must be spelt "{name}"')
        field.append(key)
        node = dig(node, key)
    return tuple(field), node


def _whole(field: Field, value: object, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | float) or value % 1 or not least <= value <= most:
        raise Denied(400, "syntax", f"{'.'.join(field)} must be a whole number from {least} to {most}")
    return int(value)


def rewritten(request: ModelRequest, limit: int | None, access: ModelAccess) -> tuple[bytes, tuple[Rewrite, ...]]:
    """The bytes to send, which are the seat's own unless something had to change. `limit` None lowers nothing."""
    api, body = request.route.api, request.body
    changes: dict[Field, int | bool] = {}
    limits, renamed = request.limits, []
    if api == "chat" and access.new_limit_name and "max_tokens" in body:
        renamed = [_logged(("max_tokens",), body["max_tokens"], None)]
        body = {key: value for key, value in body.items() if key != "max_tokens"}
        limits = {_LIMITS[api][0]: min(limits.values())} if limits else {}
        changes |= limits
    if api == "chat" and request.streams and dig(body, "stream_options", "include_usage") is not True:
        changes["stream_options", "include_usage"] = True
    if limit is not None:
        changes |= {field: limit for field, stated in limits.items() if stated > limit}
        if not limits:
            # OpenAI's reasoning models reject the older name, and some compatible servers ignore the newer.
            changes[_find(api, body, _LIMITS[api][0 if access.openai else -1])[0]] = limit
    if not changes and not renamed:
        return request.raw, ()
    rewrites = (*renamed, *(_logged(field, dig(body, *field), value) for field, value in changes.items()))
    for field, value in changes.items():
        body = _with(body, field, value)
    # A lone surrogate can only be inside a string, where its backslash escape is also JSON's.
    return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace"), rewrites


def _logged(field: Field, before: object, after: int | bool | None) -> Rewrite:
    stated = before if isinstance(before, int | float) and abs(before) <= MAX_TOKENS else None
    return Rewrite(field=".".join(field), before=stated, after=after)


def _with(node: Json, field: Field, value: object) -> Json:
    return node | {field[0]: _with(node.get(field[0]) or {}, field[1:], value) if field[1:] else value}
