"""One request to a seat's gateway, through pydantic-ai's client for whichever API it speaks."""

import contextlib
import json
import ssl
from collections.abc import AsyncIterator, Mapping
from typing import cast

import httpx2
from pydantic import JsonValue
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.exceptions import AgentRunError, ModelConnectionError
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from tiltyard.agents.basic import BasicOptions
from tiltyard.agents.basic.dialects import Dialect, RequestSettings
from tiltyard.agents.basic.settings import dialect
from tiltyard.core.agent import Endpoint
from tiltyard.core.models import ModelAccess

REPLY_SECONDS = 1800
# For a request that is never sent. With a larger limit, Anthropic's library would insist on a stream.
_REPLAY: RequestSettings = {"max_tokens": 1024}


class Transport(httpx2.AsyncHTTPTransport):
    """Adds fields to each request, and catches a whole reply that came in place of a stream.

    A library that asked for a stream cannot read such a reply, so it is shown an empty stream. The reply is `kept`,
    and answers the next request, which the provider is not paid for again.
    """

    def __init__(self, extra_body: Mapping[str, JsonValue]) -> None:
        # The gateway speaks plain HTTP, so no certificates are loaded, and none is trusted.
        super().__init__(trust_env=False, verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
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


class Client:
    def __init__(self, spoken: Dialect, model: Model, transport: Transport, *, stream: bool) -> None:
        self._dialect, self._model, self._transport, self._stream = spoken, model, transport, stream

    async def request(
        self, messages: list[ModelMessage], tools: list[ToolDefinition], given: RequestSettings
    ) -> ModelResponse:
        """Returns only a reply that arrived to its end. Raises the library's AgentRunError."""
        parameters = ModelRequestParameters(function_tools=tools)
        if self._stream:
            try:
                return await self._streamed(messages, parameters, given)
            except AgentRunError:
                if self._transport.kept is None:
                    raise
            given = _REPLAY
        settings = cast(ModelSettings, given | {"timeout": REPLY_SECONDS})
        return await model_request(
            self._model, messages, model_settings=settings, model_request_parameters=parameters, instrument=False
        )

    async def _streamed(
        self, messages: list[ModelMessage], parameters: ModelRequestParameters, given: RequestSettings
    ) -> ModelResponse:
        settings = cast(ModelSettings, given)
        async with model_request_stream(
            self._model, messages, model_settings=settings, model_request_parameters=parameters, instrument=False
        ) as stream:
            async for _ in stream:
                pass
            response = stream.get()
        if not self._dialect.ended(response):
            raise ModelConnectionError(self._model.model_name, "The reply ended before the model did.")
        return response


@contextlib.asynccontextmanager
async def connect(
    access: ModelAccess, effort: str | None, gateway: Endpoint, options: BasicOptions
) -> AsyncIterator[Client]:
    spoken, transport = dialect(access), Transport(options.extra_body)
    # The machine's proxy is for the provider, not for the gateway.
    async with httpx2.AsyncClient(transport=transport, trust_env=False, timeout=REPLY_SECONDS) as http:
        yield Client(spoken, spoken.model(effort, gateway, http), transport, stream=options.stream)


def _merged(body: JsonValue, extra: JsonValue) -> JsonValue:
    """Objects merge at every depth, so that adding to `reasoning` keeps the effort. A null removes a field."""
    if not isinstance(extra, dict):
        return extra
    fields = body if isinstance(body, dict) else {}
    kept = {name: value for name, value in fields.items() if name not in extra}
    return kept | {name: _merged(fields.get(name), value) for name, value in extra.items() if value is not None}
