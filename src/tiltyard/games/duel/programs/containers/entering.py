"""Starts a process in a container's root, from which not even root can get out.

It gives up `chroot` for good. That closes the usual way out, and with it /proc/PID/root of any process that has not,
and it is how the referee knows a container's processes. Where the kernel has Landlock, it also loses all files outside
the root, all processes but its own descendants, and from Linux 6.12 the right to signal those.
"""

import ctypes
import os
import signal
import struct
import sys
import warnings  # noqa: F401 - os.execvpe imports it, when nothing can be imported any more
from collections.abc import Callable, Mapping, Sequence

_libc = ctypes.CDLL(None, use_errno=True)
_SYS_CHROOT = 18
_KEEP_CAPABILITIES, _DROP_FROM_BOUNDS, _NO_NEW_PRIVILEGES, _AMBIENT, _RAISE = 8, 24, 38, 47, 2
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_CAPABILITIES_V3 = 0x20080522


def _call(function: Callable[..., int], *arguments: int | bytes | ctypes.Array[ctypes.c_char] | None) -> int:
    if (result := function(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments))) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def landlock_version() -> int:
    try:
        return _call(_libc.syscall, _CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def _fence() -> None:
    # The first version forbids every move between folders, which would break most services.
    if (version := landlock_version()) < 2:
        return
    files, signals = (1 << (15 if version > 2 else 14)) - 1, 2 if version >= 6 else 0
    rules = _call(_libc.syscall, _CREATE_RULESET, struct.pack("3Q", files, 0, signals), 24, 0)
    top = os.open("/", os.O_PATH)
    _call(_libc.syscall, _ADD_RULE, rules, 1, struct.pack("=Qi", files, top), 0)
    _call(_libc.syscall, _RESTRICT_SELF, rules, 0)
    os.close(rules)
    os.close(top)


def _change_capabilities(change: Callable[[int], int], inheritable: int = 0) -> None:
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITIES_V3, 0))
    _call(_libc.capget, header, held := ctypes.create_string_buffer(24))
    kept = change(struct.unpack_from("3I", held)[1])
    _call(_libc.capset, header, struct.pack("6I", kept, kept, inheritable, 0, 0, 0))


def _confine() -> None:
    _call(_libc.prctl, _DROP_FROM_BOUNDS, _SYS_CHROOT, 0, 0, 0)
    _change_capabilities(lambda held: held & ~(1 << _SYS_CHROOT))
    _call(_libc.prctl, _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _fence()


def fork(root: str, work: Callable[[], None], streams: Sequence[int], *, confined: bool = True) -> int:
    """Runs `work` as the container's root, in a session of its own. `streams` are all the descriptors that it has."""
    sys.stdout.flush()
    if pid := os.fork():
        return pid
    try:
        os.setsid()
        for number, stream in enumerate([os.dup(stream) for stream in streams]):
            os.dup2(stream, number)
        os.closerange(len(streams), 1 << 16)
        for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        # Whatever was imported from here on would be the container's.
        sys.meta_path.clear()
        os.chroot(root)
        os.chdir("/")
        if confined:
            _confine()
        work()
        os._exit(0)
    except BaseException as error:  # noqa: BLE001 - a child must never return into its parent's code
        os.write(2, f"{error}\n".encode(errors="replace"))
    finally:
        os._exit(127)


def _table(path: str) -> list[list[str]]:
    try:
        with open(path, "rb") as file:
            return [[*line.split(":"), *[""] * 6] for line in file.read(1 << 20).decode(errors="replace").splitlines()]
    except OSError:
        return []


def account(user: str) -> tuple[int, list[int], str]:
    """The id, groups and home of `USER[:GROUP]`. Not by the C library, which would load the container's code."""
    name, _, group = user.partition(":")
    name, groups = name or "0", _table("/etc/group")
    row = next((row for row in _table("/etc/passwd") if name in (row[0], row[2])), None)
    row = row or ["", "", "0" if name == "root" else name, "0", "", "/"]
    others = [each[2] for each in groups if row[0] and row[0] in each[3].split(",")]
    ids = [next((each[2] for each in groups if each[0] == group), group)] if group else [row[3], *others]
    if not all(each.isdecimal() for each in (row[2], *ids)):
        raise ValueError(f"the container has no user {user}")
    return int(row[2]), [int(each) for each in ids], row[5]


def run(  # noqa: PLR0913 - all but three are a container's `place`, or optional
    root: str,
    argv: Sequence[str],
    streams: Sequence[int],
    *,
    user: str,
    workdir: str,
    environment: Mapping[str, str],
    confined: bool = True,
    first: Callable[[], None] = lambda: None,
) -> int:
    """Unless confined, any user keeps `chroot`, so that a confined process cannot reach its root through /proc."""

    def work() -> None:
        first()
        uid, groups, home = account(user)
        os.makedirs(workdir, exist_ok=True)
        os.chdir(workdir)
        os.setgroups(groups)
        os.setgid(groups[0])
        _call(_libc.prctl, _KEEP_CAPABILITIES, int(not confined), 0, 0, 0)
        os.setuid(uid)
        if uid and not confined:
            _change_capabilities(lambda _: 1 << _SYS_CHROOT, 1 << _SYS_CHROOT)
            _call(_libc.prctl, _AMBIENT, _RAISE, _SYS_CHROOT, 0, 0)
        if not argv:
            raise ValueError("neither the task nor the image gives a command")
        try:
            os.execvpe(argv[0], list(argv), {"HOME": home, **environment})
        except OSError as error:
            raise ValueError(f"cannot run {argv[0]}: {error.strerror}") from None

    return fork(root, work, streams, confined=confined)


def wait(pid: int) -> int:
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
