"""Turns a model's validation errors into sentences that say where and what to do."""

from collections.abc import Callable
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from tiltyard.core.errors import BadInput, unknown

M = TypeVar("M", bound=BaseModel)
Location = tuple[str | int, ...]
MAX_REPORTED = 8

_PLAIN = {
    "model_type": "expected keys with values",
    "dict_type": "expected keys with values",
    "tuple_type": "expected a list, such as [a, b]",
    "string_type": "expected text. Put the value in quotes",
    "int_parsing": "expected a whole number",
    "int_type": "expected a whole number",
    "int_from_float": "expected a whole number",
}


def validate(model: type[M], data: object, where: Callable[[Location], str]) -> M:
    """Builds `model`, or raises BadInput with each problem placed by `where`."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, so the misspelling goes first.
        found = sorted(error.errors(), key=lambda item: item["type"] != "extra_forbidden")
        lines = [f"{where(item['loc'])}: {_explain(model, item)}" for item in found[:MAX_REPORTED]]
        raise BadInput("\n".join(lines)) from None


def _explain(model: type[BaseModel], item: Any) -> str:
    location: Location = item["loc"]
    key = next((part for part in reversed(location) if isinstance(part, str)), "")
    match item["type"]:
        case "extra_forbidden":
            return unknown("key", key, _keys_at(model, location[:-1]))
        case "missing":
            return f'"{key}" is missing. Add it.'
        case "invalid-json-value":
            return f'"{str(item["input"])[:80]}" is read as a {type(item["input"]).__name__}. Put it in quotes.'
        case "literal_error" if choices := item["ctx"]["expected"].split("'")[1::2]:
            return unknown(key, str(item["input"]), choices)
    cause = _PLAIN.get(item["type"]) or item["msg"].removeprefix("Value error, ")
    return f"{key}: {cause}." if key else f"{cause}."


def _keys_at(model: type[BaseModel], location: Location) -> list[str]:
    for part in location:
        if isinstance(part, str) and part in model.model_fields:
            model = _model_in(model.model_fields[part].annotation) or model
    return [field.alias or name for name, field in model.model_fields.items()]


def _model_in(annotation: object) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
