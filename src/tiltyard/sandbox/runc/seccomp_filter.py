"""The seccomp profile as a program for the kernel, compiled by libseccomp, as runc and crun compile it."""

import ctypes
import functools
import os

from tiltyard.core.errors import NotReady
from tiltyard.sandbox.keeper.seccomp import PROFILE

_ERRNO, _ALLOW = 0x0005_0000, 0x7FFF_0000
_OPERATORS = {"SCMP_CMP_EQ": 4, "SCMP_CMP_MASKED_EQ": 7}
_UNKNOWN_CALL = -1
_OPTIMIZE, _AS_A_TREE = 8, 2


class _Comparison(ctypes.Structure):
    _fields_ = (
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("first", ctypes.c_uint64),
        ("second", ctypes.c_uint64),
    )


@functools.cache
def compiled() -> bytes:
    """A call that this libseccomp does not know stays forbidden."""
    try:
        library = ctypes.CDLL("libseccomp.so.2")
    except OSError:
        raise NotReady("libseccomp is missing. Install it: sudo apt-get install libseccomp2") from None
    library.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(library.seccomp_init(_ERRNO | PROFILE["defaultErrnoRet"]))
    try:
        # The kernel loads a tree sooner than a list. A libseccomp that cannot make one refuses, and makes a list.
        library.seccomp_attr_set(rules, _OPTIMIZE, _AS_A_TREE)
        for rule in PROFILE["syscalls"]:
            given = [(a["index"], _OPERATORS[a["op"]], a["value"], a.get("valueTwo", 0)) for a in rule["args"]]
            comparisons = (_Comparison * len(given))(*(_Comparison(*each) for each in given))
            for name in rule["names"]:
                if (number := library.seccomp_syscall_resolve_name(name.encode())) != _UNKNOWN_CALL:
                    _require(library.seccomp_rule_add_array(rules, _ALLOW, number, len(given), comparisons))
        with open(os.memfd_create("filter"), "w+b") as program:
            _require(library.seccomp_export_bpf(rules, program.fileno()))
            program.seek(0)
            return program.read()
    finally:
        library.seccomp_release(rules)


def _require(result: int) -> None:
    if result:
        raise NotReady(f"libseccomp cannot compile the hosts' filter: {os.strerror(-result)}.")
