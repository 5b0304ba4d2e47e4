"""Runs a Python driver in copies of one interpreter, since starting it is most of the cost of a short run.

Only the search does this. Each run that decides a verdict starts the driver as the task says.
"""

import contextlib
import json
import os
import re
import select
import shlex
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial

from .. import project
from ..project import SRC, USER, Raw

_PYTHON_DRIVER = re.compile(r'((?:\w+=\S+ )*python3) (-m [\w.]+|[\w./-]+\.py) "\$INPUT"\s*')
# Only the copies load the project. Each leaves the loop, and ends as a program does.
_SERVER = """
import json, os, runpy, signal, sys
for name in sys.stdlib_module_names & {imported}:
    __import__(name)
for line in sys.stdin:
    if not (child := os.fork()):
        break
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        os.kill(-1, signal.SIGKILL)
    except ProcessLookupError:
        pass
    print(status, flush=True)
else:
    sys.exit()
os.setsid()
for stream in range(3):
    os.dup2(os.open(os.devnull, os.O_RDWR), stream)
os.environ.update(json.loads(line))
target, sys.argv[1:] = sys.argv[1:], [os.environ["INPUT"]]
if target[0] == "-m":
    sys.path[0] = os.getcwd()
    runpy.run_module(target[1], run_name="__main__", alter_sys=True)
else:
    sys.path[0] = os.path.dirname(os.path.realpath(target[0]))
    runpy.run_path(target[0], run_name="__main__")
"""
QuickDriver = Callable[[bytes, float], Raw | None]


def _drive(server: "subprocess.Popen[bytes]", content: bytes, seconds: float) -> Raw | None:
    assert server.stdin and server.stdout
    started = time.monotonic()
    with project.scratch() as home, project.scratch() as given, project.scratch() as found:
        (given / "input").write_bytes(content)
        os.chown(given / "input", USER, USER)
        env = {"HOME": str(home), "TMPDIR": str(home), "INPUT": f"{given}/input", "VERDICT": f"{found}/verdict"}
        with contextlib.suppress(BrokenPipeError, ValueError):
            server.stdin.write(json.dumps(env).encode() + b"\n")
            if select.select([server.stdout], [], [], seconds)[0]:
                ended = {"status": int(server.stdout.read(16)), "seconds": time.monotonic() - started}
                return ended | {"verdict": project.written(found / "verdict", 1000)}
    return None


@contextlib.contextmanager
def quick_driver() -> Iterator[QuickDriver | None]:
    """None for any other kind of driver. Its runs keep no output, and give None if they hang or end the interpreter."""
    settings = project.settings()
    if project.imported() or settings["flags"] or not (command := _PYTHON_DRIVER.fullmatch(settings["driver"])):
        yield None
        return
    sources = (path.read_text(errors="replace") for path in SRC.glob("driver/*.py"))
    imported = {"os", *(name for source in sources for name in re.findall(r"(?m)^(?:import|from) (\w+)", source))}
    script = f"{command[1]} -c {shlex.quote(_SERVER.format(imported=imported))} {command[2]}"
    with subprocess.Popen(
        ["bash", "-c", script],
        bufsize=0,
        cwd=SRC,
        env=project.environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        preexec_fn=project.become_user,
    ) as server:
        try:
            yield partial(_drive, server)
        finally:
            server.kill()
