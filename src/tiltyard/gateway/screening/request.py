"""A seat's request: read strictly, checked against what the entrant may do, and rewritten in three ways at most."""

import json
from dataclasses import dataclass
from typing import Any

from tiltyard.core.models import ModelAccess, Rewrite
from tiltyard.gateway.apis import APIS
from tiltyard.gateway.apis.base import Route, WireApi
from tiltyard.gateway.bodies import Denied, FieldPath, Json, dig, fold, snake_case
from tiltyard.gateway.screening.contents import RequestContents, screen

MAX_CHOICES = 128
MAX_TOKENS = 10**9
MAX_NESTING = 100
_MODEL_FIELDS = dict.fromkeys(field for api in APIS.values() for field in api.model_fields)


@dataclass(frozen=True)
class ModelRequest:
    """`limits` are the output limits that it states, by where they are."""

    route: Route
    raw: bytes
    body: Json
    model: str
    found: RequestContents
    limits: dict[FieldPath, int]
    choices: int
    thinking: int

    @property
    def streams(self) -> bool:
        return bool(self.body.get("stream")) or self.route.streams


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
    named = [_find(api, body, field)[1] for field in _MODEL_FIELDS]
    others = route.model and any(str(name).removeprefix(api.model_prefix) != model for name in named if name)
    if not isinstance(model, str) or model not in access.models or others:
        raise Denied(403, "model", f'"{str(model)[:80]}" is not allowed. This seat may use: {", ".join(access.models)}')
    found = screen(api, body)
    stated = [_find(api, body, field) for field in api.limit_fields]
    choices, budget = _find(api, body, api.choices_field), _find(api, body, api.thinking_field)
    # Only its spelling is checked, since `rewritten` may set it.
    _find(api, body, api.stream_usage_field)
    return ModelRequest(
        route=route,
        raw=raw,
        body=body,
        model=model,
        found=found,
        limits={
            field: _whole(field, value, api.least_limit, MAX_TOKENS) for field, value in stated if value is not None
        },
        choices=1 if choices[1] is None else _whole(*choices, 1, MAX_CHOICES),
        thinking=0 if budget[1] is None else max(0, _whole(*budget, -1, MAX_TOKENS)),
    )


def _check_nesting(body: Json) -> None:
    """Free-form data too: a recursion error later on would be the platform's failure, at a seat's command."""
    level: list[Any] = [body]
    for _ in range(MAX_NESTING):
        level = [
            item
            for node in level
            for item in (node.values() if type(node) is dict else node)
            if type(item) is dict or type(item) is list
        ]
        if not level:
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


def _find(api: WireApi, body: Json, wanted: FieldPath) -> tuple[FieldPath, Any]:
    """A field as the request spells it, and its value."""
    node: Any = body
    field: list[str] = []
    for name in wanted:
        if node is not None and not isinstance(node, dict):
            raise Denied(400, "syntax", f"{'.'.join(field)} must be an object")
        folded_name = fold(name)
        key = next((key for key in node or () if fold(key) == folded_name), name)
        if key != name and not (api.takes_snake_case and key == snake_case(name)):
            raise Denied(400, "syntax", f'"{key[:80]}" must be spelt "{name}"')
        field.append(key)
        node = dig(node, key)
    return tuple(field), node


def _whole(field: FieldPath, value: object, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | float) or value % 1 or not least <= value <= most:
        raise Denied(400, "syntax", f"{'.'.join(field)} must be a whole number from {least} to {most}")
    return int(value)


def rewritten(request: ModelRequest, limit: int | None, access: ModelAccess) -> tuple[bytes, tuple[Rewrite, ...]]:
    """The bytes to send, which are the seat's own unless something had to change. `limit` None lowers nothing."""
    api, body = request.route.api, request.body
    changes: dict[FieldPath, int | bool] = {}
    limits, renamed = request.limits, []
    newest, oldest = api.limit_fields[0], api.limit_fields[-1]
    if access.new_limit_name and oldest != newest and oldest[0] in body:
        renamed = [_logged(oldest, body[oldest[0]], None)]
        body = {key: value for key, value in body.items() if key != oldest[0]}
        limits = {newest: min(limits.values())} if limits else {}
        changes |= limits
    if api.stream_usage_field and request.streams and dig(body, *api.stream_usage_field) is not True:
        changes[api.stream_usage_field] = True
    if limit is not None:
        changes |= {field: limit for field, stated in limits.items() if stated > limit}
        if not limits:
            changes[_find(api, body, newest if access.openai else oldest)[0]] = limit
    if not changes and not renamed:
        return request.raw, ()
    rewrites = (*renamed, *(_logged(field, dig(body, *field), value) for field, value in changes.items()))
    for field, value in changes.items():
        body = _with(body, field, value)
    # A lone surrogate can only be inside a string, where its backslash escape is also JSON's.
    return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace"), rewrites


def _logged(field: FieldPath, before: object, after: int | bool | None) -> Rewrite:
    stated = before if isinstance(before, int | float) and abs(before) <= MAX_TOKENS else None
    return Rewrite(field=".".join(field), before=stated, after=after)


def _with(node: Json, field: FieldPath, value: object) -> Json:
    return node | {field[0]: _with(node.get(field[0]) or {}, field[1:], value) if field[1:] else value}
