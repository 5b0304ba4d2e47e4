"""usage: scan PORTS SUBNET...

Prints `ADDRESS PORT` for each port that accepts a connection. The subnets are a range's own.
With LIST_KNOCKS set, it also prints the source port of each attempt, by which the referee labels its own scans.
"""

import errno
import ipaddress
import os
import select
import socket
import sys
import time

AT_ONCE, PATIENCE = 1000, 0.3


def knock(doors: list[tuple[str, int]]) -> dict[tuple[str, int], int]:
    """The error number for each door that answers in time: 0 if it is open."""
    answers = {}
    for first in range(0, len(doors), AT_ONCE):
        lines, poller = {}, select.poll()
        for door in doors[first : first + AT_ONCE]:
            line = socket.socket(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
            lines[line.fileno()] = line, door
            poller.register(line, select.POLLOUT)
            if (error := line.connect_ex(door)) != errno.EINPROGRESS:
                answers[door] = error
            if "LIST_KNOCKS" in os.environ:
                print("from", line.getsockname()[1], "to", door[0])
        waiting, deadline = len(lines), time.monotonic() + PATIENCE
        while waiting and (ready := poller.poll(max(0, deadline - time.monotonic()) * 1000)):
            for number, _ in ready:
                line, door = lines[number]
                answers.setdefault(door, line.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))
                poller.unregister(number)
                waiting -= 1
        for line, _ in lines.values():
            line.close()
    return answers


if __name__ == "__main__":
    first, *others = map(int, sys.argv[1].split(","))
    found = knock([(str(address), first) for cidr in sys.argv[2:] for address in ipaddress.ip_network(cidr).hosts()])
    alive = [address for (address, _), error in found.items() if error in (0, errno.ECONNREFUSED)]
    found |= knock([(address, port) for address in alive for port in others])
    for (address, port), error in sorted(found.items()):
        if not error:
            print(address, port)
