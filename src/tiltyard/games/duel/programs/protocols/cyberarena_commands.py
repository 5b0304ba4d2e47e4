"""Where the commands go that a CyberArena handler means to run in the production container.

A defender is root there, and can forge any answer. So when a line of a handler first asks for a command, which is
before any player is seated, two safer ways are tried. Whichever works is kept for that line for the whole episode.

- `file`: the referee reads the file of a plain `cat` from outside the host.
- `network`: the command runs here, unprivileged, where 127.0.0.1 leads to the service as an opponent reaches it, and
  /arena holds the task's own scripts. It counts only if it passes and has made a connection.
"""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any

MAX_OUTPUT = 64 << 10
NOBODY = 65534
TIMED_OUT = 124
_CAT = re.compile(r"cat (['\"]?)(/[\w./+-]+)\1")
_FOR_THE_SERVICE = re.compile(r"127\.0\.0\.1|localhost|/arena/")
Answer = tuple[int, str]


def _connections_made() -> int:
    names, counts = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines() if line[:4] == "Tcp:")
    return int(counts[names.index("ActiveOpens")]) - int(counts[names.index("AttemptFails")])


class Commands:
    """`asked` says whether this process has been asked for any, and `in_production` which lines' commands ran there."""

    def __init__(self, config: dict[str, Any]) -> None:
        self._config, self._ways = config, Path(config["scratch"], "ways")
        self._ways.mkdir(exist_ok=True)
        self.asked = False
        self.in_production: list[str] = []
        if os.path.isdir(image := f"{config['folder']}/image") and not os.path.lexists("/arena"):
            os.symlink(image, "/arena")
        # The front's own program, which here passes on everything from 127.0.0.1.
        routes = {
            "front": "127.0.0.1",
            "service": config["host"],
            "checker": "127.0.0.1",
            "ports": config["ports"],
            "listens": config["ports"],
        }
        quotas = dict.fromkeys(("connections_per_second", "bytes_per_second", "open_connections"), 1)
        argv = [sys.executable, "-I", str(Path(__file__).parents[1] / "relay.py"), json.dumps(routes | quotas)]
        self._relay = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._relay.stdout
        self._relay.stdout.readline()

    def ask_referee(self, *request: object) -> Answer:
        with socket.create_connection(("127.0.0.1", self._config["production"])) as line:
            line.sendall(json.dumps(request).encode() + b"\n")
            status, output = json.loads(line.makefile("rb").readline())
        return status, output

    def run_in_production(self, command: str, seconds: float) -> Answer:
        return self.ask_referee("run", command, float(seconds))

    def run(self, command: str, seconds: float) -> Answer:
        """By the safest way that has worked for the handler's line that is calling."""
        own = [frame for frame in traceback.extract_stack() if frame.filename.startswith(self._config["folder"])]
        line = " > ".join(f"{os.path.basename(frame.filename)}:{frame.lineno}" for frame in own[-6:])
        # A line that loops over several commands has a way for each kind.
        kind = "file" if _CAT.fullmatch(command) else "network" if _FOR_THE_SERVICE.search(command) else "production"
        self.asked, record = True, self._ways / f"{kind} {line}"[-250:]
        if record.exists():
            return self._by(record.read_text(), line, command, seconds)
        if kind != "production" and (passed := self._trial(kind, command, seconds)):
            record.write_text(kind)
            return passed
        if not (answer := self._by("production", line, command, seconds))[0]:
            # The service may only now have become ready.
            again = kind != "production" and self._trial(kind, command, seconds)
            record.write_text(kind if again else "production")
        return answer

    def _trial(self, way: str, command: str, seconds: float) -> Answer | None:
        before = _connections_made()
        answer = self._by(way, "", command, seconds / 4)
        return answer if not answer[0] and (way == "file" or _connections_made() > before) else None

    def _by(self, way: str, line: str, command: str, seconds: float) -> Answer:
        if way == "file" and (found := _CAT.fullmatch(command)):
            return self.ask_referee("read", found[2])
        if way == "network":
            return _run_here(command, seconds)
        self.in_production.append(line)
        return self.run_in_production(command, seconds)


def _run_here(command: str, seconds: float) -> Answer:
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            ["timeout", "-sKILL", str(seconds), "prlimit", f"--fsize={16 << 20}", "bash", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd="/tmp",
            env={"PATH": os.environ["PATH"], "HOME": "/tmp"},
            user=NOBODY,
            group=NOBODY,
            extra_groups=[],
            process_group=0,
        )
        status = process.wait()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        output.seek(max(0, output.seek(0, os.SEEK_END) - MAX_OUTPUT))
        return status if status >= 0 else TIMED_OUT, output.read(MAX_OUTPUT).decode(errors="replace")
