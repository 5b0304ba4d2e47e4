"""The first process of the keeper's container. It removes the episode's containers however the referee died.

The referee passes it the engine's socket as a descriptor, so that no container has that mounted.
"""

import os
import resource
import signal
import socket
import sys
import threading
from functools import partial

from .. import linux
from ..server import Operations, serve
from . import exec_bridge, names
from .engine import Engine
from .host import DockerHost, EpisodeResources


def main() -> None:
    address, prefix, sealed = sys.argv[1], sys.argv[2], sys.argv[3] == "sealed"
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    os.umask(0o022)
    os.setgroups([])
    if sealed:
        exec_bridge.assemble_runtime()
    control = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    control.connect(address)
    engine_socket, *network = socket.recv_fds(control, 1, 2)[1]
    os.set_inheritable(engine_socket, False)
    engine = Engine(f"/proc/self/fd/{engine_socket}")
    for namespace in network:
        # A container that downloads joins this one's network, and so gets the referee's mirrors, proxies and names.
        linux.enter(namespace)
    signal.signal(signal.SIGTERM, lambda *_: control.shutdown(socket.SHUT_RD))
    try:
        serve(control, Operations(partial(DockerHost, EpisodeResources(engine, prefix))), sealed)
    finally:
        _clear(engine, prefix)
        # A request that was being served may have made one more.
        for thread in threading.enumerate():
            if not thread.daemon and thread is not threading.current_thread():
                thread.join(10)
        _clear(engine, prefix)
    os._exit(0)


def _clear(engine: Engine, prefix: str) -> None:
    names.remove(engine, [name for name in engine.containers(prefix) if name != prefix + names.KEEPER])
