"""Has the kernel stop a few of a container's system calls, for the supervisor to look at.

A host has one network. For two containers to listen on one port, the supervisor moves it in each `bind` and `connect`.
A container may not `chroot`. OpenSSH insists on doing so into an empty folder, and is told that it has.
"""

import contextlib
import ctypes
import fcntl
import os
import select
import socket
import struct
from collections.abc import Iterator, Mapping, Sequence

from .settings import Container

NEIGHBOURS = "127.0.1"
_libc = ctypes.CDLL(None, use_errno=True)
# The architecture as seccomp names it, and the numbers of seccomp, chroot, bind and connect.
_CALLS = {"x86_64": (0xC000003E, 317, 161, 49, 42), "aarch64": (0xC00000B7, 277, 51, 200, 203)}
_OF_OPENSSH = (b"/run/sshd\0", b"/var/run/sshd\0", b"/var/empty\0", b"/var/empty/sshd\0")
_LOAD, _IF_EQUAL, _RETURN, _ALLOW, _NOTIFY = 0x20, 0x15, 0x06, 0x7FFF0000, 0x7FC00000
_SET_FILTER, _NEW_LISTENER, _CONTINUE, _ADOPT = 1, 8, 1, 36
_RECEIVE, _SEND, _STILL_WAITING = 0xC0502100, 0xC0182101, 0x40082102
_NOTICE = struct.Struct("=QIIiIQ6Q")


def addresses(containers: Sequence[Container]) -> dict[str, str]:
    """Of each container whose ports are moved."""
    return {each.name: f"{NEIGHBOURS}.{number}" for number, each in enumerate(containers, 1) if each.moved}


def adopt_orphans() -> None:
    """Yama lets a process into the memory of its descendants only, and a daemon would cease to be one."""
    _libc.prctl(_ADOPT, *map(ctypes.c_long, (1, 0, 0, 0)))


def stop_calls(channel: int, *, moved: bool) -> None:
    """For this process and all that it starts. The descriptor on which the calls are heard goes down `channel`."""
    architecture, seccomp, *calls = _CALLS[os.uname().machine]
    calls = calls if moved else calls[:1]
    program = [
        (_LOAD, 0, 0, 4),
        (_IF_EQUAL, 0, len(calls) + 1, architecture),
        (_LOAD, 0, 0, 0),
        *((_IF_EQUAL, len(calls) - number, 0, call) for number, call in enumerate(calls)),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _NOTIFY),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in program))
    whole = struct.pack("HP", len(program), ctypes.addressof(code))
    if (heard := _libc.syscall(*map(ctypes.c_long, (seccomp, _SET_FILTER, _NEW_LISTENER)), whole)) < 0:
        raise OSError(f"cannot filter the container's system calls: {os.strerror(ctypes.get_errno())}")
    with socket.socket(fileno=channel) as supervisor:
        supervisor.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", heard))])
    os.close(heard)


def answer(heard: int, moved: Mapping[int, int]) -> bool:
    """Lets one stopped call go on. False once no process is left to make any."""
    (waiting := select.poll()).register(heard, select.POLLIN)
    if not (events := sum(found for _, found in waiting.poll(0))) & select.POLLIN:
        return not events
    with contextlib.suppress(OSError):
        fcntl.ioctl(heard, _RECEIVE, notice := bytearray(_NOTICE.size))
        number, pid, _, call, _, _, path, place, size, *_ = _NOTICE.unpack(notice)
        pretend = False
        with contextlib.suppress(OSError, OverflowError, struct.error), _memory_of(pid) as memory:
            # Or the id might be another process's by now.
            fcntl.ioctl(heard, _STILL_WAITING, struct.pack("Q", number))
            if call == _CALLS[os.uname().machine][2]:
                pretend = os.pread(memory, 16, path).startswith(_OF_OPENSSH)
            elif port := _moved_port(os.pread(memory, min(size, 24), place), moved):
                os.pwrite(memory, struct.pack("!H", port), place + 2)
        fcntl.ioctl(heard, _SEND, struct.pack("QqiI", number, 0, 0, 0 if pretend else _CONTINUE))
    return True


@contextlib.contextmanager
def _memory_of(pid: int) -> Iterator[int]:
    """A host's root may not trace other users' processes, so it opens the file as their user."""
    owner = os.stat(f"/proc/{pid}")
    try:
        _libc.setfsgid(owner.st_gid)
        _libc.setfsuid(owner.st_uid)
        memory = os.open(f"/proc/{pid}/mem", os.O_RDWR)
    finally:
        _libc.setfsuid(0)
        _libc.setfsgid(0)
    try:
        yield memory
    finally:
        os.close(memory)


def _moved_port(address: bytes, moved: Mapping[int, int]) -> int | None:
    """None for a call that is meant for a neighbour."""
    (family,), (port,) = struct.unpack_from("H", address), struct.unpack_from("!H", address, 2)
    host = {int(socket.AF_INET): address[4:8], int(socket.AF_INET6): address[20:24]}.get(family)
    return None if host is None or host[:3] == bytes(map(int, NEIGHBOURS.split("."))) else moved.get(port)
