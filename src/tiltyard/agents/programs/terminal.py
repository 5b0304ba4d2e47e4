"""Runs a shell on a pseudo-terminal, and relays it over plain pipes, which every back end has.

Each line of input is JSON: `{"keys": HEX}` or `{"size": [ROWS, COLUMNS]}`. The output is the terminal's own bytes.
"""

import contextlib
import json
import os
import pty
import select
import shutil
import signal
import sys
import termios
import threading

CHUNK = 4096


def start(size: tuple[int, int]) -> tuple[int, int]:
    shell, terminal = pty.fork()
    if shell == 0:
        termios.tcsetwinsize(0, size)
        # Python ignores these, and a program inherits that.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        program = shutil.which("bash") or "/bin/sh"
        os.execve(program, [os.path.basename(program), "-i"], os.environ | {"SHELL": program})
    return shell, terminal


def take_input(terminal: int) -> None:
    with contextlib.suppress(OSError), open(0, "rb", buffering=0) as source:
        for request in map(json.loads, source):
            if "size" in request:
                termios.tcsetwinsize(terminal, request["size"])
            keys = bytes.fromhex(request.get("keys", ""))
            while keys:
                keys = keys[os.write(terminal, keys) :]


def main() -> None:
    shell, terminal = start((int(sys.argv[1]), int(sys.argv[2])))
    threading.Thread(target=take_input, args=(terminal,), daemon=True).start()
    # A job in the background can keep the terminal open, and busy, after the shell has ended.
    reads_left, ended = 32, False
    with contextlib.suppress(OSError):
        while reads_left:
            if select.select([terminal], [], [], 0.1)[0]:
                sys.stdout.buffer.write(os.read(terminal, CHUNK))
                sys.stdout.buffer.flush()
            elif ended:
                break
            reads_left -= ended
            ended = ended or os.waitpid(shell, os.WNOHANG)[0] != 0


if __name__ == "__main__":
    main()
