"""Makes the namespaces, starts the keeper in them, and clears up after it.

launcher        stays outside, with the caller's rights, to write the id maps and later remove the cgroups
  keeper        pid 1 inside; ends when the control socket closes, however the referee died
"""

import contextlib
import json
import os
import resource
import signal
import socket
import sys
from collections.abc import Callable
from typing import Any

from .. import linux
from ..server import KeeperReply, KeeperRequest, Operations, serve
from . import layers
from .cgroups import Cgroups
from .host import RuncHost
from .layers import STORE
from .oci import ID_COUNT, ID_SHIFT
from .starter import Starter


def main() -> None:
    config = json.loads(sys.argv[1])
    control = socket.socket(fileno=config["control"])
    control.set_inheritable(False)
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    os.umask(0o022)
    # Hosts would inherit whatever the caller ignores, as under nohup. Python's own two are restored for each program.
    for number in signal.valid_signals() - {signal.SIGPIPE, signal.SIGXFSZ}:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    linux.adopt_orphans()
    cgroups = Cgroups(os.urandom(8).hex(), config["uid"])
    try:
        outside, inside = socket.socketpair()
        child = _fork(lambda: _isolate(config, control, cgroups, inside, outside))
        inside.close()
        control.close()
        with outside:
            if outside.recv(1) and _map_ids(child, config):
                outside.send(b".")
        with contextlib.suppress(ChildProcessError):
            while True:
                os.wait()
    finally:
        cgroups.remove()
    os._exit(0)


def _fork(work: Callable[[], None]) -> int:
    if child := os.fork():
        return child
    try:
        work()
    except OSError as error:
        print(error, file=sys.stderr, flush=True)
    except Exception:  # noqa: BLE001 - a forked child must never return into its parent's code
        sys.excepthook(*sys.exc_info())
    os._exit(0)


def _map_ids(child: int, config: dict[str, Any]) -> bool:
    for kind in ("uid", "gid"):
        rows = [f"0 {config[kind]} 1", f"{ID_SHIFT} {config['sub' + kind]} {ID_COUNT}"]
        if os.geteuid() == 0:
            with open(f"/proc/{child}/{kind}_map", "w") as target:
                target.write("\n".join(rows))
        else:
            tool = os.posix_spawnp(f"new{kind}map", [f"new{kind}map", str(child), *" ".join(rows).split()], os.environ)
            if os.waitpid(tool, 0)[1]:
                return False
    return True


def _isolate(
    config: dict[str, Any], control: socket.socket, cgroups: Cgroups, launcher: socket.socket, other_end: socket.socket
) -> None:
    other_end.close()
    cgroups.admit_keeper()
    network = linux.NEWNET if config["sealed"] else 0
    linux.unshare(linux.NEWUSER | linux.NEWNS | linux.NEWPID | linux.NEWIPC | linux.NEWUTS | network)
    with launcher:
        launcher.send(b".")
        if not launcher.recv(1):
            return
    # Opened while we are still the caller, whose home the keeper's user may not enter.
    store = os.open(config["store"], os.O_PATH)
    os.setgroups([])
    os.setresgid(0, 0, 0)
    os.setresuid(0, 0, 0)
    _fork(lambda: _keep(config, control, cgroups, store))


def _keep(config: dict[str, Any], control: socket.socket, cgroups: Cgroups, store: int) -> None:
    os.chdir("/")
    linux.mount("", "/", flags=linux.MS_REC | linux.MS_PRIVATE)
    linux.mount("proc", "/proc", "proc", linux.MS_NOSUID | linux.MS_NODEV | linux.MS_NOEXEC)
    linux.mount("tmpfs", "/run", "tmpfs", options="mode=755")
    os.mkdir(STORE)
    linux.mount(f"/proc/self/fd/{store}", STORE, flags=linux.MS_BIND)
    os.close(store)
    # Otherwise runc makes a second cgroup of its own inside each of ours.
    linux.make_read_only("/sys")
    if crun := config["crun"]:
        # No host may overwrite it. Unless it is read-only already, it starts twice for each host, to make it so.
        linux.mount(crun, crun, flags=linux.MS_BIND)
        linux.make_read_only(crun)
    starter = Starter(bytes.fromhex(config["seccomp"]))
    serve(control, RuncOperations(cgroups, "crun" if crun else "runc", starter), config["sealed"])


class RuncOperations(Operations[RuncHost]):
    def __init__(self, cgroups: Cgroups, runtime: str, starter: Starter) -> None:
        super().__init__(lambda request: RuncHost(request, cgroups, runtime, starter))
        self._cgroups = cgroups

    def capabilities(self, _: KeeperRequest) -> KeeperReply:
        try:
            os.setxattr("/run", "user.tiltyard", b"1")
            attributes = True
        except OSError:
            attributes = False
        version = 2 if self._cgroups.unified else 1
        return KeeperReply({"cgroup": version, "controllers": self._cgroups.controllers, "tmpfs_xattr": attributes})

    def unpack(self, request: KeeperRequest) -> KeeperReply:
        with open(f"{STORE}/{request['archive']}", "rb") as archive:
            return KeeperReply(layers.unpack(archive.fileno(), request["draft"]))

    def capture(self, request: KeeperRequest) -> KeeperReply:
        host = self._hosts[request["host"]]
        host.stop()
        return KeeperReply(layers.capture(host.upper, host.upper_on_disk, request["draft"]))

    def extract(self, request: KeeperRequest) -> None:
        """Makes a layer of one new folder at the top of a host that writes to disk."""
        host = self._hosts[request["host"]]
        host.stop()
        layers.move(f"{host.upper_on_disk}/{request['folder']}", request["draft"])

    def copy(self, request: KeeperRequest) -> None:
        layers.copy(request["parts"], request["texts"], request["draft"])

    def remove(self, request: KeeperRequest) -> None:
        layers.remove(request["names"])
