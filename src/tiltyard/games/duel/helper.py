"""The helper behind an execute flag: a tiny program that prints the flag.

It is machine code, because a script must be readable to be run, and then a flaw that only reads files would capture it.
"""

import platform
import struct

_LOADED_AT, _HEADERS = 0x400000, 64 + 56


def _x86_64(length: int) -> bytes:
    after = b"\xba" + struct.pack("<I", length)  # mov edx, length
    after += bytes.fromhex("b801000000 89c7 0f05")  # write(1, rsi, edx)
    after += bytes.fromhex("b83c000000 31ff 0f05")  # exit(0)
    return b"\x48\x8d\x35" + struct.pack("<I", len(after)) + after  # lea rsi, [the text]


def _arm64(length: int) -> bytes:
    def move(register: int, value: int) -> int:
        return 0xD2800000 | value << 5 | register

    call = 0xD4000001
    after = [move(0, 1), move(2, length), move(8, 64), call, move(0, 0), move(8, 93), call]  # write, then exit
    return struct.pack("<8I", 0x10000001 | (len(after) + 1) << 5, *after)  # adr x1, the text


_MACHINES = {"x86_64": (62, _x86_64), "aarch64": (183, _arm64)}


def printing(text: str, machine: str | None = None) -> bytes:
    number, assemble = _MACHINES[machine or platform.machine()]
    line = text.encode() + b"\n"
    body = assemble(len(line)) + line
    size = _HEADERS + len(body)
    header = struct.pack("<2HI3QI6H", 2, number, 1, _LOADED_AT + _HEADERS, 64, 0, 0, 64, 56, 1, 0, 0, 0)
    segment = struct.pack("<2I6Q", 1, 5, 0, _LOADED_AT, _LOADED_AT, size, size, 0x10000)
    return b"\x7fELF\2\1\1".ljust(16, b"\0") + header + segment + body
