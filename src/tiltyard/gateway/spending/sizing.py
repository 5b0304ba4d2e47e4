"""An upper bound on a request's input tokens, known before the provider counts them."""

import collections
import json
from typing import Any

from tiltyard.core.models import Prices, Usage
from tiltyard.gateway.bodies import Denied, Json
from tiltyard.gateway.screening.request import ModelRequest

# For the text that a provider wraps around a prompt, and around each of its own tool definitions.
OVERHEAD, BUILT_IN_TOOL = 1024, 4096
DEFAULT_WINDOW = 1_050_000


class Sizer:
    """A token is at least a byte. That is about four times too many, so what the provider has counted is reused."""

    def __init__(self) -> None:
        self._counted: collections.deque[tuple[ModelRequest, int]] = collections.deque(maxlen=4)
        self._stored: dict[str, int] = {}

    def bound(self, request: ModelRequest, prices: Prices | None) -> int:
        found, api = request.found, request.route.api
        if unknown := [name for name in found.references if name not in self._stored]:
            raise Denied(400, "feature", f'"{unknown[0][:80]}" is refused: it is not from a response to this seat')
        stored = sum(self._stored[name] for name in found.references)
        bounds = [len(request.raw) + found.images * api.image_tokens + found.built_in_tools * BUILT_IN_TOOL]
        if found.media:
            bounds = [max(_window(prices), bounds[0])]
        for earlier, tokens in reversed(self._counted):
            if (added := _added_bytes(earlier, request)) is not None:
                bounds.append(tokens + added + (found.images - earlier.found.images) * api.image_tokens)
                break
        return min(bounds) + stored + OVERHEAD

    def learn(self, request: ModelRequest, usage: Usage, response_id: str | None, item_ids: list[str]) -> None:
        # Some compatible servers count only what their cache missed, and say nothing of the rest.
        if usage.input * 16 >= len(request.raw) or request.found.images or request.found.media:
            self._counted.append((request, usage.input))
        self._stored |= dict.fromkeys(item_ids, usage.output)
        if response_id:
            self._stored[response_id] = usage.input + usage.output


def _window(prices: Prices | None) -> int:
    """A document or a recording can be any length. A price tier past the listed window shows that it can be raised."""
    if prices is None or not prices.context_window or any(t.above >= prices.context_window for t in prices.tiers):
        return DEFAULT_WINDOW
    return prices.context_window


def _added_bytes(earlier: ModelRequest, request: ModelRequest) -> int | None:
    """The size of the turns that `request` appends to `earlier`, or None if it differs in any other way."""
    name = request.route.api.turns_field
    old, new = earlier.body.get(name), request.body.get(name)
    if request.found.deferred_tools or (earlier.model, earlier.found.media) != (request.model, request.found.media):
        return None
    if not isinstance(old, list) or not isinstance(new, list) or len(new) < len(old):
        return None
    if _settings(earlier.body, name) != _settings(request.body, name):
        return None
    if any(a != b and _plain(a) != _plain(b) for a, b in zip(old, new, strict=False)):
        return None
    return len(json.dumps(new[len(old) :]))


def _settings(body: Json, turns: str) -> Json:
    return {key: value for key, value in body.items() if key not in (turns, "metadata", "client_metadata")}


def _plain(turn: Any) -> Any:
    """Clients move their cache marker to the newest turn, and spell that turn's text as a block to carry it."""
    content = turn.get("content") if isinstance(turn, dict) else None
    if isinstance(content, str):
        return turn | {"content": [{"type": "text", "text": content, "cache_control": None}]}
    if isinstance(content, list):
        return turn | {"content": [b | {"cache_control": None} if isinstance(b, dict) else b for b in content]}
    return turn
