"""Serves a scripted model on loopback, from threads of its own, so that the model may block and the caller too."""

import contextlib
import json
import socket
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from tiltyard.gateway.apis import APIS, DEFAULT_API, KEY_HEADERS, find_route
from tiltyard.gateway.apis.base import CONTROL_HEADER, WireApi
from tiltyard.gateway.bodies import Json
from tiltyard.gateway.scripted.script import Prompt, Script, ScriptedModel, Turn, fit, read_prompt


class ScriptedServer:
    """A context manager. `requests` holds what it was asked, and `errors` what the model's function raised.

    It takes any key unless `key` is given. `before_event` is called with the index of each event that it streams.
    `opening` answers the gateway's check before an episode, which the model and `requests` never see.
    """

    def __init__(
        self,
        model: ScriptedModel | Script | Sequence[Turn | str] = (),
        *,
        key: str | None = None,
        context_window: int | None = None,
        port: int = 0,
        before_event: Callable[[int], object] = lambda _: None,
        opening: Turn | None = None,
    ) -> None:
        script = Script.model_validate({"turns": model}) if isinstance(model, Sequence) else model
        self.model = script.model() if isinstance(script, Script) else script
        self.key, self.context_window, self.before_event = key, context_window, before_event
        self.opening = opening or Turn(text="OK")
        self.requests: list[Prompt] = []
        self.errors: list[str] = []
        self.closing = threading.Event()
        self._port = port

    def __enter__(self) -> Self:
        self._listener = _Listener(self, self._port)
        self.url = f"http://127.0.0.1:{self._listener.server_address[1]}"
        threading.Thread(target=self._listener.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self._listener.shutdown()
        self._listener.server_close()
        for connection in list(self._listener.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def turn(self, prompt: Prompt) -> Turn:
        if self.context_window and prompt.tokens > self.context_window:
            return Turn(fault="context_window")
        try:
            turn = self.model(prompt)
        except Exception:  # noqa: BLE001 - the function is the user's, and its failure goes to the client and `errors`
            self.errors.append(trace := traceback.format_exc())
            return Turn(status=400, text=f"The script failed: {trace}")
        return Turn(text=turn) if isinstance(turn, str) else turn


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, owner: ScriptedServer, port: int) -> None:
        self.owner = owner
        self.connections: set[socket.socket] = set()
        super().__init__(("127.0.0.1", port), _Handler)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Listener

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        with contextlib.suppress(ConnectionError):
            super().handle()
        self.server.connections.discard(self.connection)

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_GET(self) -> None:
        self._error(DEFAULT_API, 404, "The scripted server has no such path.")

    def do_POST(self) -> None:
        owner, raw = self.server.owner, self._body()
        if (route := find_route(self.path.partition("?")[0])) is None:
            return self.do_GET()
        headers = {name.lower(): value for name, value in self.headers.items()}
        try:
            prompt = read_prompt(route, self.path, headers, raw)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            return self._error(route.api, 400, f"Not a request of this API: {error!r}")
        if not (opening := headers.get(CONTROL_HEADER) == "before"):
            owner.requests.append(prompt)
        keys = [headers.get(name, "").removeprefix("Bearer ") for name in KEY_HEADERS]
        if owner.key is not None and owner.key not in keys:
            return self._error(route.api, 401, "Incorrect API key.")
        if route.purpose == "count":
            return self._json(200, {route.api.count_field: prompt.tokens}, {})
        return self._play(owner.opening if opening else owner.turn(prompt), prompt)

    def _body(self) -> bytes:
        if self.headers.get("transfer-encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        chunks = []
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            chunks.append(chunk)
        return b"".join(chunks)

    def _play(self, turn: Turn, prompt: Prompt) -> None:
        owner, api = self.server.owner, APIS[prompt.api]
        if owner.closing.wait(turn.delay) or turn.fault == "hang_up":
            self.close_connection = True
        elif turn.fault == "context_window":
            message = api.overflow_message.format(got=prompt.tokens, most=owner.context_window or prompt.tokens - 1)
            body = api.error_body(400, message, "context_length_exceeded")
            if api.streams_overflow and prompt.stream:
                self._stream([api.error_event(body)], turn, prompt)
            else:
                self._json(400, body, turn.headers)
        elif turn.status != 200 or (turn.fault == "stream_error" and not prompt.stream):
            status = 500 if turn.status == 200 else turn.status
            self._json(status, api.error_body(status, turn.text or "A scripted fault."), turn.headers)
        else:
            whole, events = api.write(fit(turn, prompt))
            if prompt.stream:
                self._stream(events, turn, prompt)
            else:
                self._json(200, whole, turn.headers, broken=turn.fault == "broken_stream")

    def _error(self, api: WireApi, status: int, message: str) -> None:
        self._json(status, api.error_body(status, message), {})

    def _head(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _json(self, status: int, body: Json, headers: Mapping[str, str], *, broken: bool = False) -> None:
        content = json.dumps(body).encode()
        self._head(status, {"content-type": "application/json", "content-length": str(len(content)), **headers})
        self.wfile.write(content[: len(content) // 2] if broken else content)
        self.close_connection |= broken

    def _stream(self, events: list[Json], turn: Turn, prompt: Prompt) -> None:
        api, cut_short = APIS[prompt.api], turn.fault in ("broken_stream", "stream_error")
        if cut_short:
            events = events[: (len(events) + 1) // 2 if len(events) > 1 else 0]
        if turn.fault == "stream_error":
            events.append(api.error_event(api.error_body(500, "A scripted fault.", "server_error")))
        kind, frames = api.frames(events, prompt.path)
        self._head(200, {"content-type": kind, "transfer-encoding": "chunked", **turn.headers})
        for index, frame in enumerate(frames if cut_short else [*frames, *api.closing_frames]):
            self.server.owner.before_event(index)
            if index and turn.pace:
                self.server.owner.closing.wait(turn.pace)
            self.wfile.write(b"%x\r\n%s\r\n" % (len(frame), frame.encode()))
        if turn.fault == "broken_stream":
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")
