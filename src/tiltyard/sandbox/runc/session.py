"""Starts a keeper in namespaces of its own."""

import contextlib
import dataclasses
import functools
import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

import anyio

from tiltyard.core.errors import NotReady
from tiltyard.sandbox import system
from tiltyard.sandbox.keeper.runc import cgroups
from tiltyard.sandbox.keeper_client import Keeper
from tiltyard.sandbox.runc import machine, seccomp_filter

# Imported as a package of its own, so that the keeper does not load the rest of Tiltyard.
_BOOT = "import sys; sys.path.append(sys.argv.pop(1)); from keeper.runc.launch import main; main()"
_SCOPE = ("systemd-run", "--user", "--scope", "--quiet", "--collect", "--property=Delegate=yes")


def _environment() -> dict[str, str]:
    """The caller's environment may hold provider keys, so only what systemd-run needs to find its bus is kept."""
    kept = {name: os.environ[name] for name in ("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS") if name in os.environ}
    return kept | {"PATH": system.PATH}


@functools.cache
def _wrapper() -> tuple[str, ...]:
    """A login's cgroup belongs to root, but the user's own systemd can hand over one of theirs."""
    if not cgroups.unified() or cgroups.find_parents() or not system.which(_SCOPE[0]):
        return ()
    trial = subprocess.run([*_SCOPE, "true"], env=_environment(), capture_output=True, check=False)
    return _SCOPE if trial.returncode == 0 else ()


@contextlib.asynccontextmanager
async def start_keeper(*, sealed: bool = True) -> AsyncIterator[Keeper]:
    """A keeper that ends, with all its hosts, when the block does. An unsealed one shares the machine's network."""
    config = dataclasses.asdict(machine.identity()) | {"store": str(machine.store()), "sealed": sealed}
    config |= {"crun": machine.runtime() == "crun" and system.which("crun"), "seccomp": seccomp_filter.compiled().hex()}
    control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with control, tempfile.TemporaryFile() as log:
        with theirs:
            arguments = [str(Path(__file__).parents[1]), json.dumps(config | {"control": theirs.fileno()})]
            # In a session of its own, so that Ctrl-C reaches only the referee and the keeper can still clear up.
            launcher = subprocess.Popen(
                [*_wrapper(), sys.executable, "-I", "-S", "-c", _BOOT, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=_environment(),
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        keeper = Keeper(control, log)
        try:
            await anyio.wait_readable(control)
            if not control.recv(1):
                failure = keeper.error_output()
                cure = f"{machine.cure_for(failure)}\nWith a Docker engine, --backend docker needs none of this."
                raise NotReady(f"cannot make the sandbox's namespaces ({failure}). {cure}")
            yield keeper
        finally:
            # Closing is not enough if this process has forked, as trainers do: the child holds a copy of the socket.
            control.shutdown(socket.SHUT_RDWR)
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(launcher.wait)
