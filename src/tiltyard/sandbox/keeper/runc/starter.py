"""Starts commands in running hosts, at a tenth of the cost of `runc exec`.

starter         forked from the keeper before that holds anything of an episode's; has one thread, so it can fork
  helper        one for each command; joins the host's cgroups and namespaces, and gives up all that a host may not have
    command     the first of the three that the host can see, so it is confined from its first instruction
"""

import contextlib
import errno
import gc
import marshal
import os
import resource
import signal
import socket
import stat
import subprocess
import sys
from typing import Any, NoReturn

from .. import children, linux
from ..host import CANNOT_START, CAPABILITY_BITS

# A socket for the request and its answer, three streams, the host's first process, and a file for each controller.
_MOST_DESCRIPTORS = 8


class Starter:
    def __init__(self, seccomp_filter: bytes) -> None:
        """Call this before the keeper has a second thread."""
        if os.stat("/proc/self/exe").st_mode & stat.S_IWOTH:
            # A script in a host can name /proc/self/exe as its interpreter, and so get hold of that file.
            raise OSError(f"every user may write to {sys.executable}, and so could a host. Run chmod o-w on it")
        self.seccomp_filter = seccomp_filter
        self._line, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        if not (pid := os.fork()):
            try:
                _serve(theirs, seccomp_filter)
            finally:
                os._exit(0)
        theirs.close()
        # Otherwise every later command would fail, and a game would blame the player.
        children.on_exit(pid, lambda _: os._exit(1))

    def start(self, command: dict[str, Any], stdio: list[int], init: int, join_files: list[int]) -> int:
        """Returns the process's id. `init` is a pidfd of the host's first process."""
        ours, theirs = socket.socketpair()
        with ours, ours.makefile("rb") as source:
            with theirs:
                socket.send_fds(self._line, [b"."], [theirs.fileno(), *stdio, init, *join_files])
            ours.sendall(marshal.dumps(command))
            ours.shutdown(socket.SHUT_WR)
            answer = source.readline(2000).decode(errors="replace").strip()
        if not answer.isdecimal():
            raise children.ProgramFailed(answer or CANNOT_START)
        return int(answer)


def _serve(line: socket.socket, seccomp_filter: bytes) -> None:
    os.closerange(3, line.fileno())
    os.closerange(line.fileno() + 1, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    # A host can read a command's line before it has been replaced, and the keeper's names the machine's folders.
    linux.retitle(b"starting")
    # In a helper, an import would run whatever the host had put at the library's path.
    sys.meta_path.clear()
    gc.disable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while passed := line.recvmsg(1, socket.CMSG_LEN(4 * _MOST_DESCRIPTORS), socket.MSG_CMSG_CLOEXEC)[1]:
        descriptors = list(memoryview(passed[0][2]).cast("i"))
        with contextlib.suppress(BlockingIOError):
            if not os.fork():
                _help(line, descriptors, seccomp_filter)
        children.close_all(descriptors)


def _help(line: socket.socket, descriptors: list[int], seccomp_filter: bytes) -> NoReturn:
    """When the helper has ended, the command is the keeper's child."""
    try:
        line.close()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        keeper, stdin, stdout, stderr, init, *join_files = descriptors
        command = marshal.loads(b"".join(iter(lambda: os.read(keeper, 1 << 16), b"")))
        try:
            _enter(init, command["namespaces"], join_files)
            os.chdir(command["cwd"])
            _confine(command["user"], command["rlimits"], seccomp_filter)
            settings: dict[str, Any] = {"env": command["env"], "start_new_session": True, "close_fds": False}
            # Kept, since a Popen that is dropped collects the exit status.
            process = subprocess.Popen(command["argv"], stdin=stdin, stdout=stdout, stderr=stderr, **settings)
            answer = str(process.pid)
        except OSError as error:
            answer = _explained(error, command)
        except ValueError as error:
            answer = f"cannot run {os.fsdecode(command['argv'][0])!r:.300}: {error}"
        os.write(keeper, answer.encode() + b"\n")
    finally:
        os._exit(0)


def _enter(init: int, namespaces: int, join_files: list[int]) -> None:
    """It closes each descriptor, since a command's path could lead through one by way of /proc/self/fd."""
    for descriptor in join_files:
        os.write(descriptor, b"0")
    linux.enter(init, namespaces)
    children.close_all([init, *join_files])


def _confine(user: int, rlimits: dict[str, int], seccomp_filter: bytes) -> None:
    for name, value in rlimits.items():
        resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (value, value))
    # First, since without no_new_privs, which would stop setuid programs, it takes a capability that no host has.
    linux.filter_system_calls(seccomp_filter)
    linux.bound_capabilities(CAPABILITY_BITS)
    os.setgroups([])
    os.setresgid(user, user, user)
    os.setresuid(user, user, user)
    linux.hold_capabilities(0 if user else CAPABILITY_BITS)
    # Last, since a change of user resets it. The command shares the helper's memory until it is replaced.
    linux.refuse_tracing()


def _explained(error: OSError, command: dict[str, Any]) -> str:
    if error.errno in (errno.EAGAIN, errno.ENOMEM):
        return CANNOT_START
    if error.filename == command["cwd"]:
        return f"cannot work in {os.fsdecode(command['cwd'])!r:.300}: {str(error.strerror).lower()}"
    return f"cannot run {os.fsdecode(command['argv'][0])!r:.300}: {str(error.strerror).lower()}"
