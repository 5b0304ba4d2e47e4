"""`basic`: a small loop that lets any model play, with a shell and the game's tools.

This module imports nothing heavy, so that an entrant can be checked without the `basic` extra's libraries.
"""

from pydantic import Field

from tiltyard.core.values import Duration, Frozen

# Any change to the loop's prompts, tools or trimming bumps this.
VERSION = 1


class BasicOptions(Frozen):
    """`output_limit` is how many characters of a tool's result the model sees."""

    shell_timeout: Duration = 120
    output_limit: int = Field(default=16_000, ge=200)
    max_tokens: int | None = Field(default=None, ge=1)
    temperature: float | None = Field(default=None, ge=0, le=2)
