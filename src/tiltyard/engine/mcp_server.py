"""A seat's tools over MCP: streamable HTTP, with no session, and every call made through the seat's `dispatch`."""

import json
import secrets
import socket
from collections.abc import Callable
from typing import Any

import anyio
from anyio.abc import TaskGroup
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import Message, Receive, Scope, Send

from tiltyard.engine import http_server
from tiltyard.engine.seat import LiveSeat
from tiltyard.engine.tool_server import MAX_LINE

_GONE = "tiltyard.gone"
# Gemini CLI adds this argument to every tool's schema for its own use, and then passes it on.
_CLIENTS_OWN = "wait_for_previous"


async def serve(listener: socket.socket, seat: LiveSeat) -> None:
    async with anyio.create_task_group() as calls:
        tools = _Tools(seat, calls)
        server = Server("arena", on_list_tools=tools.list, on_call_tool=tools.call)
        manager = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=MAX_LINE
        )

        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            given = Headers(scope=scope).get("authorization", "").encode()
            if secrets.compare_digest(given, f"Bearer {seat.token}".encode()):
                await _watching(manager.handle_request, seat, scope, receive, send)
            else:
                refusal = await seat.refuse("token", "not a call with this seat's token. Send ARENA_TOKEN as a bearer")
                await JSONResponse(refusal, 401)(scope, receive, send)

        async with manager.run():
            await http_server.serve(listener, app)


async def _watching(app: Callable[..., Any], seat: LiveSeat, scope: Scope, receive: Receive, send: Send) -> None:
    """Notes when the caller hangs up, which the SDK does not, so that a wait that was given up takes no notices."""
    gone = scope[_GONE] = anyio.Event()
    answered = anyio.Event()

    async def notice_hang_up() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        gone.set()
        # A finished response reads as a hang-up too, and must not end the seat's other waits.
        if not answered.is_set():
            seat.wake()

    async def sending(message: Message) -> None:
        answered.set()
        await send(message)

    async def receiving() -> Message:
        message = await receive()
        if message["type"] == "http.request" and not message.get("more_body"):
            group.start_soon(notice_hang_up)
        return message

    async with anyio.create_task_group() as group:
        await app(scope, receiving, sending)
        group.cancel_scope.cancel()


class _Tools:
    def __init__(self, seat: LiveSeat, calls: TaskGroup) -> None:
        self._seat, self._calls = seat, calls
        self._listed = types.ListToolsResult(
            tools=[types.Tool(name=t.name, description=t.description, input_schema=t.arguments) for t in seat.schemas()]
        )

    async def list(self, *_: object) -> types.ListToolsResult:
        return self._listed

    async def call(self, context: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
        """The call runs outside the SDK, which would hide a platform's failure and could cancel a tool half done."""
        assert context.request
        gone, done = context.request.scope[_GONE], anyio.Event()
        arguments = {name: value for name, value in (call.arguments or {}).items() if name != _CLIENTS_OWN}
        reply: dict[str, Any] = {}

        async def dispatch() -> None:
            reply.update(await self._seat.dispatch(call.name, arguments, lambda: not gone.is_set()))
            done.set()

        self._calls.start_soon(dispatch)
        await done.wait()
        return types.CallToolResult(content=[types.TextContent(text=json.dumps(reply))], is_error=not reply["ok"])
