"""Leads from each container's own address and ports to where intercepting.py has moved them.

It connects to the host's address, since a service may trust 127.0.0.1 more than it does its neighbours.
"""

import asyncio
import contextlib
import ctypes
import os
import signal
import socket
from collections.abc import Mapping, Sequence
from functools import partial

from .intercepting import addresses
from .settings import Container

_AT_PARENTS_END = 1


def start(containers: Sequence[Container], host: str) -> None:
    """In a process of its own, which ends with the supervisor, so that the containers have it while they shut down."""
    own = addresses(containers)
    routes = {socket.create_server((own[c.name], port)): to for c in containers for port, to in c.moved.items()}
    if not os.fork():
        try:
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            ctypes.CDLL(None).prctl(_AT_PARENTS_END, signal.SIGKILL)
            asyncio.run(_relay(routes, host))
        finally:
            os._exit(0)
    for listener in routes:
        listener.close()


async def _relay(routes: Mapping[socket.socket, int], host: str) -> None:
    servers = [await asyncio.start_server(partial(_join, host, port), sock=each) for each, port in routes.items()]
    await asyncio.gather(*(server.serve_forever() for server in servers))


async def _join(host: str, port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.closing(writer), contextlib.suppress(OSError):
        answers, onward = await asyncio.open_connection(host, port)
        with contextlib.closing(onward):
            await asyncio.gather(_copy(reader, onward), _copy(answers, writer))


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while chunk := await reader.read(1 << 16):
        writer.write(chunk)
        await writer.drain()
    writer.write_eof()
