"""`basic`: a small loop that lets any model play, with a shell and the game's tools.

This module imports nothing heavy, so that an entrant can be checked without the `basic` extra's libraries.
"""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, JsonValue

from tiltyard.core.values import Duration, Frozen

# Any change to the loop's prompts, tools, requests or trimming bumps this.
VERSION = 2
_OWN_FIELDS = ("model", "messages", "input", "contents", "tools", "stream")


def _only_additions(fields: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if taken := [name for name in _OWN_FIELDS if name in fields]:
        raise ValueError(f'basic writes "{taken[0]}" itself. Remove it')
    return fields


class BasicOptions(Frozen):
    """docs/guides/basic.md explains each."""

    mode: Literal["tools", "text"] = "tools"
    tool_choice: Literal["auto", "required"] = "auto"
    system_prompt: str | None = Field(default=None, min_length=1)
    shell_timeout: Duration = 120
    output_limit: int = Field(default=16_000, ge=200)
    stream: bool = True
    max_tokens: int | None = Field(default=None, ge=1)
    temperature: float | None = Field(default=None, ge=0, le=2)
    top_p: float | None = Field(default=None, gt=0, le=1)
    top_k: int | None = Field(default=None, ge=1)
    presence_penalty: float | None = Field(default=None, ge=-2, le=2)
    frequency_penalty: float | None = Field(default=None, ge=-2, le=2)
    seed: int | None = None
    stop: tuple[Annotated[str, Field(min_length=1)], ...] = ()
    extra_body: Annotated[dict[str, JsonValue], AfterValidator(_only_additions)] = {}
