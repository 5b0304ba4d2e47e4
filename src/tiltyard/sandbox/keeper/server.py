"""Serves the referee's requests, each on a socket and in a thread of its own.

The referee sends a socket over the control socket, writes a JSON line and any content to it, and shuts its side. The
reply is a JSON line, any content, and any descriptors. Nothing listens on an address that a host could reach.
"""

import array  # noqa: F401 - socket.send_fds imports it on first use, which is too late
import contextlib
import json
import signal
import socket
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from . import children, files, wiring
from .host import Host
from .sensors import Sensors

Request = dict[str, Any]
H = TypeVar("H", bound=Host)


@dataclass
class Reply:
    value: Any = None
    content: bytes = b""
    descriptors: list[int] = field(default_factory=list)


class Operations(Generic[H]):
    def __init__(self, make: Callable[[Request], H]) -> None:
        self._make = make
        self._hosts: dict[str, H] = {}
        self._sensors: Sensors | None = None

    def firewall(self, request: Request) -> Reply:
        children.run(["nft", "-f", "-"], request["rules"])
        return Reply()

    def start(self, request: Request) -> Reply:
        if old := self._hosts.get(request["host"]):
            old.discard()
        self._hosts[request["host"]] = self._make(request)
        return Reply()

    def stop(self, request: Request) -> Reply:
        self._hosts[request["host"]].stop()
        return Reply()

    def spawn(self, request: Request) -> Reply:
        host = self._hosts[request["host"]]
        pid, descriptors = host.spawn(request["argv"], request["user"], request["cwd"], request["env"])
        return Reply(pid, descriptors=descriptors)

    def kill_group(self, request: Request) -> Reply:
        self._hosts[request["host"]].kill_group(request["pid"])
        return Reply()

    def processes(self, request: Request) -> Reply:
        host = self._hosts[request["host"]]
        return Reply([found for pid in host.pids() if (found := host.describe(pid))])

    def kill(self, request: Request) -> Reply:
        self._hosts[request["host"]].kill(request["pids"])
        return Reply()

    def read(self, request: Request) -> Reply:
        return Reply(content=files.read(self._hosts[request["host"]].root, request["path"], request["limit"]))

    def write(self, request: Request) -> Reply:
        host = self._hosts[request["host"]]
        files.write(host.root, host.shift, *(request[key] for key in ("path", "content", "mode", "owner", "group")))
        return Reply()

    def stat(self, request: Request) -> Reply:
        host = self._hosts[request["host"]]
        return Reply(files.facts(host.root, host.shift, request["path"], request["user"]))

    def listen(self, request: Request) -> Reply:
        return Reply(descriptors=[self._hosts[request["host"]].listen(request["port"])])

    def observe(self, request: Request) -> Reply:
        sensors = self._sensors = Sensors(self._hosts, request["files"])
        ours, theirs = socket.socketpair()
        threading.Thread(target=sensors.stream, args=(ours,)).start()
        return Reply(descriptors=[theirs.detach()])

    def watch(self, request: Request) -> Reply:
        if self._sensors is None:
            raise OSError("the network has no observer")
        self._sensors.watch(request["host"], request["paths"])
        return Reply()


def serve(control: socket.socket, operations: Operations[H], sealed: bool) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD})
    threading.Thread(target=children.reap_forever, daemon=True).start()
    if sealed:
        wiring.become_router()
    control.send(b".")
    # Not socket.recv_fds, which ignores its flags: a program started meanwhile would inherit the socket.
    while passed := control.recvmsg(1, socket.CMSG_LEN(4), socket.MSG_CMSG_CLOEXEC)[1]:
        caller = socket.socket(fileno=int.from_bytes(passed[0][2], sys.byteorder))
        threading.Thread(target=_answer, args=(operations, caller)).start()


def _answer(operations: Operations[H], caller: socket.socket) -> None:
    with caller, caller.makefile("rb") as source, contextlib.suppress(ConnectionError):
        line, content = source.readline(), source.read()
        # A caller that was cancelled may have sent only part.
        if not line.endswith(b"\n") or (request := json.loads(line))["size"] != len(content):
            return
        try:
            reply = getattr(operations, request["operation"])(request | {"content": content})
            head = {"value": reply.value}
        except (OSError, children.Failed) as error:
            reply, head = Reply(), {"error": str(error)}
        try:
            socket.send_fds(caller, [b" "], reply.descriptors)
            caller.sendall(json.dumps(head | {"size": len(reply.content)}).encode() + b"\n" + reply.content)
        finally:
            children.close_all(reply.descriptors)
