"""Stands in for a systemd socket unit.

    listen.py each|once PORT[,PORT]... COMMAND...

With `each`, every connection gets a process of its own. With `once`, one process is handed the listening sockets.
"""

import os
import select
import signal
import socket
import sys


def become(command: list[str], sockets: list[socket.socket]) -> None:
    copies = [os.dup2(each.fileno(), 100 + number) for number, each in enumerate(sockets)]
    for number, copy in enumerate(copies, 3):
        os.dup2(copy, number)
        os.close(copy)
    for number in (signal.SIGCHLD, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(command[0], command, os.environ | {"LISTEN_FDS": str(len(sockets)), "LISTEN_PID": str(os.getpid())})


def serve(command: list[str], listeners: list[socket.socket]) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        try:
            with select.select(listeners, [], [])[0][0].accept()[0] as connection:
                if not os.fork():
                    try:
                        become(command, [connection])
                    finally:
                        os._exit(127)
        except OSError as error:
            print(error, file=sys.stderr)


if __name__ == "__main__":
    mode, ports, *words = sys.argv[1:]
    sockets = [socket.create_server(("", int(port)), backlog=128) for port in ports.split(",")]
    (serve if mode == "each" else become)(words, sockets)
