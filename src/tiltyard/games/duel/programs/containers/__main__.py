"""The `containers` command. `exec` is for the defender, and the rest are the referee's."""

import contextlib
import os
import pickle
import signal
import socket
import stat
import sys

from . import entering, in_place, intercepting, settings, trees, updating
from .settings import ORIGINAL, SOURCE, Container
from .supervising import Supervisor
from .updating import State

USAGE = "Usage: containers exec NAME COMMAND [ARGUMENT]..."


def _hosts_file(reader: Container, containers: list[Container], address: str) -> trees.Entry:
    # Not 127.0.0.1, which a service may trust more than it does its neighbours.
    places = intercepting.addresses(containers) | {reader.name: address}
    lines = [f"{places.get(each.name, address)} {' '.join([each.name, *each.spec['aliases']])}" for each in containers]
    text = "\n".join(["127.0.0.1 localhost", f"{address} {socket.gethostname()}", *lines, ""])
    return trees.Entry(stat.S_IFREG | 0o644, text.encode(), "0:0")


def start(containers: list[Container], ports: list[int], address: str, patience: float) -> None:
    """Lets go of standard output when the service is up, or after saying there why it is not."""
    updating.refresh(containers, State.load(), trees.read(ORIGINAL), trees.read(SOURCE))
    for container in containers:
        trees.write(container.root, [("/etc/hosts", _hosts_file(container, containers, address))])
        if path := container.spec["team_file"]:
            # A side's number is the third part of its addresses.
            number = f"{address.split('.')[2]}\n".encode()
            trees.write(container.root, [(path, trees.Entry(stat.S_IFREG | 0o644, number, "0:0"))])
    if any(container.moved for container in containers):
        # Only here, since asyncio is slow to import.
        from . import relaying

        relaying.start(containers, address)
    supervisor = Supervisor(containers, ports, patience)
    print(supervisor.bring_up(), end="", flush=True)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    supervisor.watch()


def save() -> None:
    """Prints all that outlasts a round."""
    state = State.load()
    edits = trees.changes(trees.read(ORIGINAL), trees.read(SOURCE))
    pickle.dump((edits, state.built, state.unrepeatable), sys.stdout.buffer)


def load(containers: list[Container]) -> None:
    """If the source does not build as it was left, the containers get the last that did."""
    if not (saved := sys.stdin.buffer.read()):
        return
    edits, built, unrepeatable = pickle.loads(saved)
    trees.write(SOURCE, ((path, entry and entry._replace(owner="0:0")) for path, entry in edits.items()))
    state, original = State(unrepeatable=unrepeatable), trees.read(ORIGINAL)
    try:
        updating.build(containers, state, original, trees.changed(original, edits))
    except ValueError:
        updating.build(containers, state, original, trees.changed(original, built))


def execute(container: Container, argv: list[str]) -> int:
    pid = entering.run(container.root, argv, [0, 1, 2], **container.place)

    def pass_on(number: int, _: object) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(pid, number)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, pass_on)
    return entering.wait(pid)


def main(arguments: list[str]) -> int | str:
    given = settings.load()
    containers = given["containers"]
    named = {container.name: container for container in containers}
    if given["in_place"] and (status := in_place.main(given, arguments)) is not None:
        return status
    match arguments:
        case ["exec", name, *argv] if name in named and argv:
            return execute(named[name], argv)
        case ["install"]:
            updating.install(containers, given["shared"])
        case ["build"]:
            print(*updating.build(containers, State.load(), trees.read(ORIGINAL), trees.read(SOURCE)))
        case ["start", address, patience]:
            start(containers, given["ports"], address, float(patience))
        case ["save"]:
            save()
        case ["load"]:
            load(containers)
        case _:
            return f"{USAGE}\nThe containers are: {', '.join(named)}"
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except (OSError, ValueError) as error:
        sys.exit(str(error))
