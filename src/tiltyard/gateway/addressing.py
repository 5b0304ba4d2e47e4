"""From a path that the gateway serves to the provider's own address for it."""

import json
import re
from urllib.parse import quote

from tiltyard.core.models import Api

_VERTEX = re.compile(r"/publishers/(google|anthropic)$")
# Vertex has a name of its own for the first version of the Messages API.
_FIRST_VERSION, _VERTEX_VERSION = "2023-06-01", "vertex-2023-10-16"


def addressed(api: Api, base_url: str, target: str, body: bytes, version: str | None) -> tuple[str, bytes]:
    """The URL and body to send. `target` is an allowed path and its query, and `version` the anthropic-version."""
    if api in ("responses", "chat"):
        return base_url + target.removeprefix("/v1"), body
    if not _VERTEX.search(base_url):
        return re.sub(r"/v1(beta)?$", "", base_url) + target, body
    if api == "gemini":
        return base_url + re.sub(r"^/v1(beta)?", "", target), body
    # Vertex takes Claude's model in the path, and the API's version in the body.
    fields = json.loads(body) | {"anthropic_version": _VERTEX_VERSION if version in (None, _FIRST_VERSION) else version}
    if "/count_tokens" in target:
        method = "count-tokens:rawPredict"
    else:
        method = quote(fields.pop("model"), safe="@") + (":streamRawPredict" if fields.get("stream") else ":rawPredict")
    return f"{base_url}/models/{method}", json.dumps(fields).encode()
