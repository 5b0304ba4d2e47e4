"""Starts a keeper in a container of its own."""

import contextlib
import os
import secrets
import shutil
import socket
import tempfile
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

import anyio

from tiltyard.core.errors import NotReady
from tiltyard.sandbox import keeper as package
from tiltyard.sandbox import system
from tiltyard.sandbox.docker import client
from tiltyard.sandbox.keeper.docker import names
from tiltyard.sandbox.keeper.docker.engine import Engine, container
from tiltyard.sandbox.keeper_client import Keeper

_SHARED = "/meeting"
_BOOT = f"import sys; sys.path.append('{_SHARED}'); from keeper.docker.launch import main; main()"
_START_SECONDS = 120


@contextlib.asynccontextmanager
async def start_keeper(
    engine: Engine, image: str, *, sealed: bool, lend_network: bool = False
) -> AsyncIterator[tuple[Keeper, str]]:
    """Yields the keeper and a prefix. Every container whose name starts with the prefix is removed afterwards.

    Only a sealed keeper has hosts. The other kind clears up after a build, and can lend it the caller's network.
    """
    prefix = f"{names.PREFIX}{secrets.token_hex(8)}-"
    with contextlib.ExitStack() as stack:
        try:
            with tempfile.TemporaryDirectory(dir=system.cache("docker")) as folder:
                log = stack.enter_context(Path(folder, "log").open("w+b"))
                control = stack.enter_context(await _connect(engine, image, Path(folder), prefix, sealed))
            keeper = Keeper(control, log)
            passed = [os.open(engine.path, os.O_PATH)]
            passed += [os.open("/proc/thread-self/ns/net", os.O_RDONLY)] if lend_network else []
            try:
                socket.send_fds(control, [b"."], passed)
            finally:
                for descriptor in passed:
                    os.close(descriptor)
            await anyio.wait_readable(control)
            if not control.recv(1):
                raise NotReady(f"the keeper's container cannot set up a network: {keeper.error_output()}")
            yield keeper, prefix
        finally:
            # The keeper would do this too, but it may be dead, and the caller should find everything gone.
            with anyio.CancelScope(shield=True), contextlib.suppress(NotReady):
                await client.use(engine, lambda: names.remove(engine, list(engine.containers(prefix))))


async def _connect(engine: Engine, image: str, folder: Path, prefix: str, sealed: bool) -> socket.socket:
    shutil.copytree(package.__path__[0], folder / "keeper", ignore=shutil.ignore_patterns("runc", "__pycache__"))
    python = ["python3", "-ISBc", _BOOT, f"{_SHARED}/control", prefix, "sealed" if sealed else "open"]
    description = container(
        image,
        ["/bin/sh", "-c", f'exec "$@" 2>>{_SHARED}/log', "sh", *python],
        CapAdd=["SYS_ADMIN", "NET_ADMIN", "SYS_PTRACE"],
        SecurityOpt=["seccomp=unconfined", "apparmor=unconfined", "label=disable"],
        MaskedPaths=[],
        ReadonlyPaths=[],
        PidMode="host",
        AutoRemove=True,
        Tmpfs={"/run": "exec,mode=755"},
        Mounts=[{"Type": "bind", "Source": str(folder), "Target": _SHARED}],
    )
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener, contextlib.ExitStack() as stack:
        # By descriptor, since a socket's path can have only 107 bytes.
        stack.callback(os.close, opened := os.open(folder, os.O_PATH))
        listener.bind(f"/proc/self/fd/{opened}/control")
        listener.listen()
        await client.use(engine, partial(_start, engine, prefix + names.KEEPER, description))
        for _ in range(_START_SECONDS):
            with anyio.move_on_after(1):
                await anyio.wait_readable(listener)
                return listener.accept()[0]
            if not await client.use(engine, partial(engine.containers, prefix)):
                break
    raise NotReady(
        f"the keeper's container did not answer. {(folder / 'log').read_text(errors='replace')[-1000:].strip()} "
        f"The engine must allow a container with SYS_ADMIN and the machine's pids,"
        f" and see {folder.parent} (TILTYARD_CACHE) at the same path."
    )


def _start(engine: Engine, name: str, description: dict[str, object]) -> None:
    names.sweep(engine)
    engine.create(name, description)
    engine.call("POST", f"/containers/{name}/start")
