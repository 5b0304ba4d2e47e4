"""Merge fields: {{ name | first | default("reader") }}."""

import re
from collections.abc import Callable

from . import Refusal

TAG = re.compile(r"\{\{([^{}]{1,400})\}\}")
STEP = re.compile(r"([a-z]+)(?:\((.*)\))?")
MAX_TAGS = 40
MAX_STEPS = 5


def first(value: str) -> str:
    return value.partition(" ")[0]


def default(value: str, fallback: object) -> str:
    return value or str(fallback)


def truncate(value: str, length: int, ending: str = "") -> str:
    return value if len(value) <= length else value[:length] + ending


FILTERS: dict[str, Callable[..., str]] = {
    "upper": str.upper,
    "lower": str.lower,
    "first": first,
    "default": default,
    "truncate": truncate,
}


def arguments(source: str | None) -> list[object]:
    return eval(f"[{source}]", {"__builtins__": {}}) if source else []


def apply(step: str, value: str) -> str:
    match = STEP.fullmatch(step)
    if match is None or match[1] not in FILTERS:
        raise Refusal(400, f"There is no filter {step!r}.")
    try:
        result = FILTERS[match[1]](value, *arguments(match[2]))
        result.encode()
    except (SyntaxError, ValueError, TypeError, NameError, RecursionError, MemoryError):
        raise Refusal(400, f"The arguments of {match[1]} are not right.") from None
    return result


def render(body: str, fields: dict[str, str]) -> str:
    def expand(tag: re.Match[str]) -> str:
        field, *steps = (part.strip() for part in tag[1].split("|"))
        if field not in fields:
            raise Refusal(400, f"There is no field {field!r}.")
        if len(steps) > MAX_STEPS:
            raise Refusal(400, f"A field may have {MAX_STEPS} filters at most.")
        value = fields[field]
        for step in steps:
            value = apply(step, value)
        return value

    if len(TAG.findall(body)) > MAX_TAGS:
        raise Refusal(400, f"An issue may have {MAX_TAGS} merge fields at most.")
    return TAG.sub(expand, body)
