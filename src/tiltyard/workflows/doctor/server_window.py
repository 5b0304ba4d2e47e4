"""Asks a model server how long a context it was started with. The APIs themselves have no way to say."""

import contextlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

import anyio

from tiltyard.gateway.access import Upstream
from tiltyard.gateway.apis import APIS
from tiltyard.gateway.bodies import dig, objects
from tiltyard.gateway.provider.client import Exchange, ProviderClient

SECONDS = 10


@dataclass(frozen=True)
class ServerWindow:
    """`path` is where the server told it, and `to_raise` how its owner can make it longer."""

    tokens: int
    path: str
    to_raise: str


def _llama_cpp(answer: object, _: str) -> object:
    return dig(answer, "default_generation_settings", "n_ctx")


def _ollama(answer: object, model: str) -> object:
    """Only a loaded model is listed. Its window can be far shorter than the model's own."""
    loaded = (each for each in objects(dig(answer, "models")) if each.get("name") in (model, f"{model}:latest"))
    return dig(next(loaded, None), "context_length")


def _listed(answer: object, model: str) -> object:
    """The first field is vLLM's, and the second OpenRouter's."""
    found = next((each for each in objects(dig(answer, "data")) if each.get("id") == model), None)
    return dig(found, "max_model_len") or dig(found, "context_length")


_PLACES: tuple[tuple[str, Callable[[object, str], object], str], ...] = (
    ("/props", _llama_cpp, "start llama-server with a larger -c"),
    ("/api/ps", _ollama, "start Ollama with a larger OLLAMA_CONTEXT_LENGTH"),
    ("/v1/models", _listed, "serve the model with a longer one, as with vLLM's --max-model-len"),
)


async def server_window(upstream: Upstream) -> ServerWindow | None:
    """It asks only the entrant's own server, with the gateway's client and with the entrant's key."""
    access = upstream.access
    if not APIS[access.api].may_tell_window or "/publishers/" in access.base_url:
        # Google's own API and Vertex have none of these paths.
        return None
    root = re.sub(r"/v1$", "", urlsplit(access.base_url).path)
    async with contextlib.aclosing(ProviderClient(upstream)) as client:
        for path, read, to_raise in _PLACES:
            tokens = read(await _get(client, root + path), access.model)
            if type(tokens) is int and tokens > 0:
                return ServerWindow(tokens, path, to_raise)
    return None


async def _get(client: ProviderClient, path: str) -> object:
    request, exchange = client.request("/v1/models", {}, b"", SECONDS), Exchange()
    request.method, request.url = "GET", urlsplit(request.url)._replace(path=path).geturl()
    with anyio.move_on_after(SECONDS):
        await client.send(request, exchange, lambda _: None)
    try:
        return json.loads(exchange.body) if exchange.status == 200 else None
    except (ValueError, RecursionError):
        return None
