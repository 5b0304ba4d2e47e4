"""The two things that `basic` does below the providers' libraries, so that they work alike in every API."""

import json
from collections.abc import Mapping

import httpx2
from pydantic import JsonValue


class Transport(httpx2.AsyncHTTPTransport):
    """Adds fields to each request, and catches a whole reply that came in place of a stream.

    A library that asked for a stream cannot read such a reply, so it is shown an empty stream. The reply is `kept`,
    and answers the next request, which the provider is not paid for again.
    """

    def __init__(self, extra_body: Mapping[str, JsonValue]) -> None:
        super().__init__(trust_env=False)
        self._extra_body = dict(extra_body)
        self.kept: bytes | None = None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if self.kept is not None:
            content, self.kept = self.kept, None
            return httpx2.Response(200, content=content, headers={"content-type": "application/json"})
        body = json.loads(await request.aread())
        if self._extra_body:
            headers = {name: value for name, value in request.headers.items() if name != "content-length"}
            content = json.dumps(_merged(body, self._extra_body)).encode()
            request = httpx2.Request(
                "POST", request.url, headers=headers, content=content, extensions=request.extensions
            )
        response = await super().handle_async_request(request)
        streams = body.get("stream") or request.url.path.endswith(":streamGenerateContent")
        if streams and response.is_success and response.headers.get("content-type", "").startswith("application/json"):
            self.kept = await response.aread()
            return httpx2.Response(200, headers={"content-type": "text/event-stream"})
        return response


def _merged(body: JsonValue, extra: JsonValue) -> JsonValue:
    """Objects merge at every depth, so that adding to `reasoning` keeps the effort. A null removes a field."""
    if not isinstance(extra, dict):
        return extra
    fields = body if isinstance(body, dict) else {}
    kept = {name: value for name, value in fields.items() if name not in extra}
    return kept | {name: _merged(fields.get(name), value) for name, value in extra.items() if value is not None}
