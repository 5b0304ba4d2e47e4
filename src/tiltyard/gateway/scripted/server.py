"""Serves a scripted model on loopback, from threads of its own, so that the model may block and the caller too."""

import contextlib
import json
import socket
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from tiltyard.core.models import Api
from tiltyard.gateway import wire
from tiltyard.gateway.scripted import anthropic, gemini, openai
from tiltyard.gateway.scripted.answer import FittedTurn, fit
from tiltyard.gateway.scripted.prompt import Prompt, read_prompt
from tiltyard.gateway.scripted.script import Script, ScriptedModel, Turn
from tiltyard.gateway.wire import Json

_WRITERS: dict[Api, Callable[[FittedTurn, Prompt], tuple[Json, list[Json]]]] = {
    "responses": openai.responses,
    "chat": openai.chat,
    "messages": anthropic.messages,
    "gemini": gemini.gemini,
}
# Clients know a full context window by these words.
_TOO_LONG: dict[Api, str] = {
    "responses": "Your input exceeds the context window of this model.",
    "chat": "This model's maximum context length is {most} tokens. However, your messages resulted in {got} tokens.",
    "messages": "prompt is too long: {got} tokens > {most} maximum",
    "gemini": "The input token count ({got}) exceeds the maximum number of tokens allowed ({most}).",
}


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
        for line in list(self._listener.lines):
            with contextlib.suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)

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
        self.lines: set[socket.socket] = set()
        super().__init__(("127.0.0.1", port), _Handler)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Listener

    def handle(self) -> None:
        self.server.lines.add(self.connection)
        with contextlib.suppress(ConnectionError):
            super().handle()
        self.server.lines.discard(self.connection)

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_GET(self) -> None:
        self._error("chat", 404, "The scripted server has no such path.")

    def do_POST(self) -> None:
        owner, raw = self.server.owner, self._body()
        if (route := wire.route(self.path.partition("?")[0])) is None:
            return self.do_GET()
        headers = {name.lower(): value for name, value in self.headers.items()}
        try:
            prompt = read_prompt(route, self.path, headers, raw)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            return self._error(route.api, 400, f"Not a request of this API: {error!r}")
        if not (opening := headers.get(wire.CONTROL_HEADER) == "before"):
            owner.requests.append(prompt)
        keys = [
            headers.get(name, "").removeprefix("Bearer ") for name in ("authorization", "x-api-key", "x-goog-api-key")
        ]
        if owner.key is not None and owner.key not in keys:
            return self._error(route.api, 401, "Incorrect API key.")
        if route.purpose == "count":
            return self._json(200, {"totalTokens" if route.api == "gemini" else "input_tokens": prompt.tokens}, {})
        return self._play(owner.opening if opening else owner.turn(prompt), prompt)

    def _body(self) -> bytes:
        if self.headers.get("transfer-encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        chunks = []
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            chunks.append(chunk)
        return b"".join(chunks)

    def _play(self, turn: Turn, prompt: Prompt) -> None:
        owner, api = self.server.owner, prompt.api
        if owner.closing.wait(turn.delay) or turn.fault == "hang_up":
            self.close_connection = True
        elif turn.fault == "context_window":
            message = _TOO_LONG[api].format(got=prompt.tokens, most=owner.context_window or prompt.tokens - 1)
            body = wire.error_body(api, 400, message, "context_length_exceeded")
            if api == "responses" and prompt.stream:
                self._stream([_failure(api, body)], turn, prompt)
            else:
                self._json(400, body, turn.headers)
        elif turn.status != 200 or (turn.fault == "stream_error" and not prompt.stream):
            status = 500 if turn.status == 200 else turn.status
            self._json(status, wire.error_body(api, status, turn.text or "A scripted fault."), turn.headers)
        else:
            whole, events = _WRITERS[api](fit(turn, prompt), prompt)
            if prompt.stream:
                self._stream(events, turn, prompt)
            else:
                self._json(200, whole, turn.headers, broken=turn.fault == "broken_stream")

    def _error(self, api: Api, status: int, message: str) -> None:
        self._json(status, wire.error_body(api, status, message), {})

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
        if turn.fault in ("broken_stream", "stream_error"):
            events = events[: (len(events) + 1) // 2 if len(events) > 1 else 0]
        if turn.fault == "stream_error":
            events.append(_failure(prompt.api, wire.error_body(prompt.api, 500, "A scripted fault.", "server_error")))
        kind, frames = _framed(events, prompt)
        if prompt.api == "chat" and turn.fault not in ("broken_stream", "stream_error"):
            frames.append("data: [DONE]\n\n")
        self._head(200, {"content-type": kind, "transfer-encoding": "chunked", **turn.headers})
        for index, frame in enumerate(frames):
            self.server.owner.before_event(index)
            if index and turn.pace:
                self.server.owner.closing.wait(turn.pace)
            self.wfile.write(b"%x\r\n%s\r\n" % (len(frame), frame.encode()))
        if turn.fault == "broken_stream":
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")


def _failure(api: Api, body: Json) -> Json:
    if api != "responses":
        return body
    response = {"id": "resp_failed", "object": "response", "status": "failed", "output": []} | body
    return {"type": "response.failed", "sequence_number": 0, "response": response}


def _framed(events: list[Json], prompt: Prompt) -> tuple[str, list[str]]:
    if prompt.api == "gemini" and "alt=sse" not in prompt.path:
        return "application/json", [f"{',' if n else '['}{json.dumps(event)}" for n, event in enumerate(events)] + ["]"]
    end = "\r\n\r\n" if prompt.api == "gemini" else "\n\n"
    names = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
    return "text/event-stream", [f"{n}data: {json.dumps(event)}{end}" for n, event in zip(names, events, strict=True)]
