"""Agents that can take a seat in any game."""

from collections.abc import Mapping
from typing import TypeVar

from tiltyard.core.errors import BadInput

T = TypeVar("T")


def entry_for(harness: str, by_api: Mapping[str, T], api: str) -> T:
    """A harness speaks only the wire APIs in its own table."""
    if api not in by_api:
        raise BadInput(f"{harness} does not speak the {api} API. Choose another harness, or another provider.api.")
    return by_api[api]
