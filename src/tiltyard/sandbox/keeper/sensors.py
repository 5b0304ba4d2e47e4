"""What can be seen of hosts from outside them, as a stream of JSON lines."""

import contextlib
import json
import os
import select
import socket
import struct
import time
from collections.abc import Iterator, Mapping
from typing import Any

from . import files, linux
from .host import KeeperHost

LOG_GROUP = 1
# The kernel announces new processes only to the machine's own root, so they are polled, and a brief one can be missed.
POLL_SECONDS = 0.1
# On a large network the polls are spread out, so that they take at most this share of a core.
POLL_SHARE = 0.02

_NETLINK_NETFILTER, _LOG_CONFIG, _REQUEST_WITH_ACK = 12, 0x401, 5
_CONFIG_COMMAND, _CONFIG_MODE, _CONFIG_BATCH = 1, 2, 5
_PAYLOAD, _PREFIX = 9, 10
_ACTIONS = {0x1: "read", 0x2 | 0x80: "written", 0x40 | 0x200 | 0x400: "removed"}
_FOLDER_LISTED = 0x40000001

Seen = dict[str, Any]


def _attribute(kind: int, body: bytes) -> bytes:
    return struct.pack("HH", len(body) + 4, kind) + body + bytes(-len(body) % 4)


def _subscribe(log: socket.socket) -> None:
    """Asks for the headers of each packet that the firewall logs, without batching."""
    body = struct.pack("!BBH", 0, 0, LOG_GROUP) + _attribute(_CONFIG_COMMAND, b"\1")
    body += _attribute(_CONFIG_MODE, struct.pack("!IBx", 96, 2)) + _attribute(_CONFIG_BATCH, struct.pack("!I", 1))
    log.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
    log.send(struct.pack("IHHII", 16 + len(body), _LOG_CONFIG, _REQUEST_WITH_ACK, 1, 0) + body)
    if struct.unpack_from("i", log.recv(4096), 16)[0]:
        raise OSError("the network has an observer already")


def _connections(packet: bytes) -> Iterator[Seen]:
    while len(packet) >= 20:
        length = struct.unpack_from("I", packet)[0]
        attributes, rest, packet = {}, packet[20:length], packet[(length + 3) & ~3 :]
        while len(rest) >= 4:
            size, kind = struct.unpack_from("HH", rest)
            attributes[kind], rest = rest[4:size], rest[max(4, (size + 3) & ~3) :]
        if header := attributes.get(_PAYLOAD):
            source_port, port = struct.unpack_from("!HH", header, (header[0] & 15) * 4)
            yield {
                "sensor": "connection",
                "source": socket.inet_ntoa(header[12:16]),
                "source_port": source_port,
                "target": socket.inet_ntoa(header[16:20]),
                "port": port,
                "allowed": attributes.get(_PREFIX) == b"allowed\0",
            }


class Sensors:
    def __init__(self, hosts: Mapping[str, KeeperHost], paths: dict[str, list[str]]) -> None:
        self._hosts = hosts
        self._watched: dict[int, tuple[str, str]] = {}
        self._known: dict[str, dict[int, Seen | None]] = {}
        with contextlib.ExitStack() as stack:
            self._log = stack.enter_context(socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_NETFILTER))
            _subscribe(self._log)
            self._inotify = linux.inotify()
            stack.callback(os.close, self._inotify)
            for name, listed in paths.items():
                self.watch(name, listed)
            list(self._processes())
            self._open = stack.pop_all()

    def watch(self, name: str, paths: list[str]) -> None:
        if self._log.fileno() < 0:
            raise OSError("the network has no observer")
        for path in paths:
            with files.opened(self._hosts[name].root, path, os.O_PATH) as target:
                self._watched[linux.watch(self._inotify, target, sum(_ACTIONS))] = name, path

    def stream(self, sink: socket.socket) -> None:
        """Runs until the referee shuts its end of `sink`."""
        poller = select.poll()
        for source in (self._log, self._inotify, sink):
            poller.register(source, select.POLLIN)
        due = 0.0
        with sink, self._open, contextlib.suppress(ConnectionError):
            while sink.fileno() not in (ready := dict(poller.poll(POLL_SECONDS * 1000))):
                seen: list[Seen] = []
                if self._log.fileno() in ready:
                    # It ends when nothing is waiting, or at ENOBUFS after a flood. What follows is still good.
                    with contextlib.suppress(OSError):
                        for _ in range(1000):
                            seen += _connections(self._log.recv(1 << 16, socket.MSG_DONTWAIT))
                if self._inotify in ready:
                    seen += self._files(os.read(self._inotify, 1 << 16))
                if time.monotonic() >= due:
                    before = time.thread_time()
                    seen += self._processes()
                    due = time.monotonic() + max(POLL_SECONDS, (time.thread_time() - before) / POLL_SHARE)
                sink.sendall("".join(json.dumps(item) + "\n" for item in seen).encode())

    def _files(self, batch: bytes) -> Iterator[Seen]:
        while batch:
            watch, mask, _, size = struct.unpack_from("iIII", batch)
            name, batch = batch[16 : 16 + size].rstrip(b"\0").decode(errors="replace"), batch[16 + size :]
            for bits, action in _ACTIONS.items():
                if mask & bits and mask != _FOLDER_LISTED and watch in self._watched:
                    host, path = self._watched[watch]
                    yield {"sensor": "file", "host": host, "path": f"{path}/{name}".rstrip("/"), "action": action}

    def _processes(self) -> Iterator[Seen]:
        for name, host in list(self._hosts.items()):
            with contextlib.suppress(OSError):
                before, self._known[name] = self._known.get(name, {}), {pid: host.describe(pid) for pid in host.pids()}
                for pid, now in self._known[name].items():
                    if now and now != before.get(pid):
                        yield {"sensor": "process", **now}
