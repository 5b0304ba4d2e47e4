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
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from . import children, files, wiring
from .host import KeeperHost
from .sensors import Sensors

KeeperRequest = dict[str, Any]
H = TypeVar("H", bound=KeeperHost)


class KeeperReply(NamedTuple):
    value: Any = None
    content: bytes = b""
    descriptors: Sequence[int] = ()


class Operations(Generic[H]):
    """A request names one of these methods."""

    def __init__(self, make: Callable[[KeeperRequest], H]) -> None:
        self._make = make
        self._hosts: dict[str, H] = {}
        self._sensors: Sensors | None = None

    def firewall(self, request: KeeperRequest) -> None:
        children.run(["nft", "-f", "-"], request["rules"])

    def start(self, request: KeeperRequest) -> None:
        if old := self._hosts.get(request["host"]):
            old.discard()
        self._hosts[request["host"]] = self._make(request)

    def stop(self, request: KeeperRequest) -> None:
        self._hosts[request["host"]].stop()

    def spawn(self, request: KeeperRequest) -> KeeperReply:
        host = self._hosts[request["host"]]
        pid, descriptors = host.spawn(request["argv"], request["user"], request["cwd"], request["env"])
        return KeeperReply(pid, descriptors=descriptors)

    def kill_group(self, request: KeeperRequest) -> None:
        self._hosts[request["host"]].kill_group(request["pid"])

    def processes(self, request: KeeperRequest) -> KeeperReply:
        host = self._hosts[request["host"]]
        return KeeperReply([found for pid in host.pids() if (found := host.describe(pid))])

    def kill(self, request: KeeperRequest) -> None:
        self._hosts[request["host"]].kill(request["pids"])

    def read(self, request: KeeperRequest) -> KeeperReply:
        return KeeperReply(content=files.read(self._hosts[request["host"]].root, request["path"], request["limit"]))

    def write(self, request: KeeperRequest) -> None:
        host = self._hosts[request["host"]]
        files.write(host.root, host.shift, *(request[key] for key in ("path", "content", "mode", "owner", "group")))

    def stat(self, request: KeeperRequest) -> KeeperReply:
        host = self._hosts[request["host"]]
        return KeeperReply(files.facts(host.root, host.shift, request["path"], request["user"]))

    def listen(self, request: KeeperRequest) -> KeeperReply:
        return KeeperReply(descriptors=[self._hosts[request["host"]].listen(request["port"])])

    def observe(self, request: KeeperRequest) -> KeeperReply:
        sensors = self._sensors = Sensors(self._hosts, request["files"])
        ours, theirs = socket.socketpair()
        threading.Thread(target=sensors.stream, args=(ours,)).start()
        return KeeperReply(descriptors=[theirs.detach()])

    def watch(self, request: KeeperRequest) -> None:
        if self._sensors is None:
            raise OSError("the network has no observer")
        self._sensors.watch(request["host"], request["paths"])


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
            reply = getattr(operations, request["operation"])(request | {"content": content}) or KeeperReply()
            head = {"value": reply.value}
        except (OSError, children.ProgramFailed) as error:
            reply, head = KeeperReply(), {"error": str(error)}
        try:
            socket.send_fds(caller, [b" "], reply.descriptors)
            caller.sendall(json.dumps(head | {"size": len(reply.content)}).encode() + b"\n" + reply.content)
        finally:
            children.close_all(reply.descriptors)
