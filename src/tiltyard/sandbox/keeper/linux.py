"""System calls that Python 3.11 does not wrap."""

import ctypes
import errno
import os
import struct

NEWCGROUP = 0x2000000
NEWNS, NEWUTS, NEWIPC, NEWUSER, NEWPID, NEWNET = 0x20000, 0x4000000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
MS_NOSUID, MS_NODEV, MS_NOEXEC, MS_REMOUNT, MS_BIND, MS_REC, MS_PRIVATE = 2, 4, 8, 32, 0x1000, 0x4000, 0x40000
MS_RDONLY, OWN_ROOT = 1, 0x200

# These numbers are the same on x86-64 and arm64.
_OPEN_TREE, _MOVE_MOUNT, _OPENAT2, _FACCESSAT2, _MOUNT_SETATTR = 428, 429, 437, 439, 442
AT_FDCWD, _AT_EACCESS, _AT_EMPTY_PATH, _AT_RECURSIVE = -100, 0x200, 0x1000, 0x8000
_RESOLVE_NO_MAGICLINKS, _RESOLVE_IN_ROOT = 0x02, 0x10
_PR_SET_DUMPABLE, _PR_SET_SECCOMP, _PR_CAPBSET_DROP, _PR_SET_CHILD_SUBREAPER = 4, 22, 24, 36
_SECCOMP_MODE_FILTER, _CAPABILITY_VERSION_3 = 2, 0x20080522
_TREE_CLONE, _MOVE_BY_DESCRIPTORS, _DETACH = 1, 0x44, 2

_libc = ctypes.CDLL(None, use_errno=True)


def _checked(result: int, what: str) -> int:
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code), what)
    return result


def _syscall(*arguments: int | bytes) -> int:
    return int(_libc.syscall(*(ctypes.c_long(item) if isinstance(item, int) else item for item in arguments)))


def _prctl(*arguments: int | bytes) -> int:
    padded = (*arguments, 0, 0, 0, 0)[:5]
    return int(_libc.prctl(*(ctypes.c_long(item) if isinstance(item, int) else item for item in padded)))


def unshare(flags: int) -> None:
    _checked(_libc.unshare(flags), "unshare")


def enter(namespace: int, kinds: int = 0) -> None:
    """Moves the calling thread only. With `kinds`, it is given a pidfd, and enters those namespaces of that process."""
    _checked(_libc.setns(namespace, kinds), "setns")


def mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    arguments = source.encode(), target.encode(), kind.encode(), ctypes.c_ulong(flags), options.encode()
    _checked(_libc.mount(*arguments), f"mount {kind} {target}")


def make_read_only(path: str, start: int = AT_FDCWD) -> None:
    attributes, flags = struct.pack("4Q", 1, 0, 0, 0), _AT_RECURSIVE | _AT_EMPTY_PATH
    _checked(_syscall(_MOUNT_SETATTR, start, path.encode(), flags, attributes, len(attributes)), path)


def detached_mount(path: str, start: int = AT_FDCWD, *, whole: bool = False) -> int:
    """A bind mount that is in no namespace yet. Only a `whole` one has the mounts below it."""
    flags = _TREE_CLONE | os.O_CLOEXEC | _AT_EMPTY_PATH | (_AT_RECURSIVE if whole else 0)
    return _checked(_syscall(_OPEN_TREE, start, os.fsencode(path), flags), f"bind {path}")


def attach(detached: int, target: int) -> None:
    _checked(_syscall(_MOVE_MOUNT, detached, b"", target, b"", _MOVE_BY_DESCRIPTORS), "move_mount")


def change_root(path: str) -> None:
    """For every process of the calling thread's mount namespace. The old root is left out of their reach."""
    os.chdir(path)
    _checked(_libc.pivot_root(b".", b"."), "pivot_root")
    _checked(_libc.umount2(b".", _DETACH), "umount")
    os.chdir("/")


def adopt_orphans() -> None:
    _checked(_prctl(_PR_SET_CHILD_SUBREAPER, 1), "prctl")


def refuse_tracing() -> None:
    _checked(_prctl(_PR_SET_DUMPABLE, 0), "prctl")


def filter_system_calls(program: bytes) -> None:
    instructions = ctypes.create_string_buffer(program)
    described = struct.pack("HP", len(program) // 8, ctypes.addressof(instructions))
    _checked(_prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, described), "seccomp")


def bound_capabilities(kept: int) -> None:
    """`kept` has a bit for each capability that this process and its descendants may ever hold."""
    for number in range(64):
        if not kept >> number & 1 and (result := _prctl(_PR_CAPBSET_DROP, number)):
            if ctypes.get_errno() == errno.EINVAL:
                # The kernel has no more.
                return
            _checked(result, "prctl")


def hold_capabilities(held: int) -> None:
    """None is left inheritable, and so none ambient."""
    low, high = held & 0xFFFFFFFF, held >> 32
    header, sets = struct.pack("Ii", _CAPABILITY_VERSION_3, 0), struct.pack("6I", low, low, 0, high, high, 0)
    _checked(_libc.capset(header, sets), "capset")


def retitle(title: bytes) -> None:
    """Overwrites the command line that /proc shows for this process."""
    with open("/proc/self/stat", "rb") as source:
        start, end = map(int, source.read().rpartition(b") ")[2].split()[45:47])
    ctypes.memmove(start, title.ljust(end - start, b"\0"), end - start)


def open_within(root: int, path: str, flags: int) -> int:
    """Opens `path` as if `root` were /, so that no link made in a host can lead to the machine's files."""
    if "\0" in path:
        raise OSError(f"{path!r} is not a path")
    how = struct.pack("3Q", flags | os.O_CLOEXEC, 0, _RESOLVE_IN_ROOT | _RESOLVE_NO_MAGICLINKS)
    for _ in range(100):
        # A rename or a mount anywhere on the machine makes the kernel ask for another try.
        opened = _syscall(_OPENAT2, root, os.fsencode(path), how, len(how))
        if opened >= 0 or ctypes.get_errno() != errno.EAGAIN:
            break
    return _checked(opened, path)


def act_as(user: int) -> None:
    """Makes the calling thread use files as `user`, without the keeper's privileges."""
    _libc.setfsgid(user)
    _libc.setfsuid(user)


def may(descriptor: int, mode: int) -> bool:
    return _syscall(_FACCESSAT2, descriptor, b"", mode, _AT_EACCESS | _AT_EMPTY_PATH) == 0


def inotify() -> int:
    return _checked(_libc.inotify_init1(os.O_CLOEXEC | os.O_NONBLOCK), "inotify")


def watch(instance: int, descriptor: int, mask: int) -> int:
    return _checked(_libc.inotify_add_watch(instance, f"/proc/self/fd/{descriptor}".encode(), mask), "inotify")
