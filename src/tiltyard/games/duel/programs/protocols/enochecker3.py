"""The protocol of ENOWARS: the checker is an HTTP server that keeps its state in MongoDB."""

import contextlib
import http.client
import json
import secrets
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from .adapter import Adapter, Failure, ending

MONGO_PORT = 27017
# The host's files are held in memory, and by default the journal alone takes 300 MiB of them.
MONGOD = (
    f'mongod --dbpath "$1" --port {MONGO_PORT} --bind_ip 127.0.0.1 --nounixsocket --quiet --wiredTigerCacheSizeGB 0.25'
    " --wiredTigerEngineConfigString 'log=(file_max=4MB,prealloc=false)'"
    " --setParameter diagnosticDataCollectionEnabled=false"
)
ENVIRONMENT = {
    "MONGO_ENABLED": "1",
    "MONGO_HOST": "127.0.0.1",
    "MONGO_PORT": str(MONGO_PORT),
    # Checkers ask for workers by the number of the machine's cores, which the host's memory does not follow.
    "GUNICORN_CMD_ARGS": "--workers 2",
}
START_SECONDS = 90
# The library keeps two seconds of a task's time for itself. The third lets the referee's own time run out first.
MARGIN_SECONDS = 3
MAX_REPLY = 1 << 20


def listening() -> set[int]:
    tables = [table for table in (Path("/proc/net/tcp"), Path("/proc/net/tcp6")) if table.exists()]
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return {int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == "0A"}


def request(port: int, method: str, path: str, body: object = None, timeout: float | None = None) -> dict[str, Any]:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=timeout)) as line:
        line.request(method, path, None if body is None else json.dumps(body), {"Content-Type": "application/json"})
        reply = line.getresponse()
        content = reply.read(MAX_REPLY)
    if reply.status != 200 or not isinstance(found := json.loads(content), dict):
        raise ValueError(f"{method} {path} got status {reply.status} and {content[:500]!r}")
    return found


class Server:
    """A program that stays running. Only the end of its output is kept, as a checker logs every request."""

    def __init__(self, adapter: Adapter, name: str, command: str, *arguments: str) -> None:
        self.name, self._log, self._came_up = name, adapter.scratch / f"{name}.log", adapter.scratch / f"{name}.up"
        # Once it has been up it is started again whenever it ends, so that a crash costs a side one round at most.
        script = 'up=$1; shift; while sh -c "$@"; [ -e "$up" ]; do sleep 0.2; done'
        with self._log.open("ab") as log:
            options: dict[str, Any] = {"env": ENVIRONMENT, "stdout": log, "stderr": subprocess.STDOUT}
            self._process = adapter.launch(script, str(self._came_up), command, name, *arguments, **options)
        self._deadline = time.monotonic() + START_SECONDS

    def wait_a_little(self, missed: str) -> None:
        ended = self._process.poll() is not None
        if ended or time.monotonic() > self._deadline:
            why = "ended" if ended else f"{missed} in {START_SECONDS} s"
            raise SystemExit(f"{self.output()[-700:]}\nthe {self.name} {why}, after the output above")
        time.sleep(0.05)

    def keep_running(self) -> None:
        self._came_up.touch()

    def output(self) -> str:
        with self._log.open("rb") as log:
            return ending(log)

    def traceback_of(self, task_id: object) -> str:
        """Tasks run side by side, and the library logs each record as one line that has its task's id."""
        lines = self._log.read_text(errors="replace").splitlines()
        return next((line for line in lines if str(task_id) in line and "Traceback" in line), None) or self.output()

    def trim(self) -> None:
        if self._log.stat().st_size > MAX_REPLY:
            self._log.write_bytes(b"")


class Checker(Adapter):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        (data := self.scratch / "database").mkdir()
        self.database = Server(self, "database", MONGOD, str(data))
        self.server = Server(self, "checker", config["command"])
        while not accepts(MONGO_PORT):
            self.database.wait_a_little("did not listen")
        while not (found := find_checker()):
            self.server.wait_a_little("did not answer GET /service")
        self.port, info = found
        self.require_stores(info["flagVariants"])
        self.noises, self.havocs = info.get("noiseVariants", 0), info.get("havocVariants", 0)
        self.database.keep_running()
        self.server.keep_running()

    def ask(self, method: str, variant: int, tick: int, flag: str | None = None) -> str:
        """Returns the attack info. A get has the tick of its put, so the checker never takes a flag for expired."""
        config, kind = self.config, method.removeprefix("put").removeprefix("get")
        task = {
            # Checkers seed their random data with this, so a defender must not be able to guess it.
            "taskId": secrets.randbits(52),
            "method": method,
            "address": self.address,
            "teamId": config["team"],
            "teamName": config["side"],
            "currentRoundId": tick,
            "relatedRoundId": tick,
            "flag": flag,
            "variantId": variant,
            "timeout": round(1000 * (config["timeout"] + MARGIN_SECONDS)),
            "roundLength": round(1000 * config["round_seconds"]),
            "taskChainId": f"{kind}_s1_r{tick}_t{config['team']}_i{variant}",
        }
        self.server.trim()
        self.database.trim()
        while not accepts(self.port):
            time.sleep(0.1)
        try:
            reply = request(self.port, "POST", "/", task)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise Failure("crashed", f"{method} got no verdict", f"{self.server.output()}\n{error!r}") from None
        if (result := reply.get("result")) == "OK":
            return str(reply.get("attackInfo") or "")
        detail = f"{method} {variant}: {result}: {reply.get('message') or ''}".removesuffix(": ")
        # The protocol has no word for a missing flag, other than MUMBLE in answer to getflag.
        if outcome := {"MUMBLE": "missing" if method == "getflag" else "faulty", "OFFLINE": "down"}.get(str(result)):
            raise Failure(outcome, detail)
        # The message of an INTERNAL_ERROR may hold secrets, so the protocol keeps it from players.
        trace = f"{self.server.traceback_of(task['taskId'])}\n{detail[:500]}"
        raise Failure("crashed", f"{method} {variant}: INTERNAL_ERROR", trace)

    def exercise(self) -> list[list[Any]]:
        """The variants run side by side, as ENOWARS runs them. A checker with no noise stores decoy flags instead."""
        stored: list[list[Any]] = [["noise", variant, self.tick, None] for variant in range(self.noises)]
        stored = stored or [["flag", variant, self.tick, self.decoy()] for variant in range(len(self.stores))]
        pool = ThreadPoolExecutor(16)
        jobs = [pool.submit(self.put_and_get, *each) for each in stored]
        jobs += [pool.submit(self.ask, "havoc", variant, self.tick) for variant in range(self.havocs)]
        for job in as_completed(jobs):
            job.result()
        return stored

    def put_and_get(self, kind: str, *about: Any) -> str:
        self.ask(f"put{kind}", *about)
        return self.ask(f"get{kind}", *about)

    def recall(self, state: list[list[Any]]) -> None:
        kind, *about = secrets.choice(state)
        self.ask(f"get{kind}", *about)

    def plant(self, name: str, flag: str) -> tuple[str, list[Any]]:
        return self.ask("putflag", self.stores.index(name), self.tick, flag), [self.tick, flag]

    def fetch(self, name: str, state: list[Any]) -> str:
        self.ask("getflag", self.stores.index(name), *state)
        return str(state[1])


def accepts(port: int) -> bool:
    with socket.socket() as line:
        return not line.connect_ex(("127.0.0.1", port))


def find_checker() -> tuple[int, dict[str, Any]] | None:
    """The port is in the checker's own settings, in any form. Nothing else runs in its host, so it is looked for."""
    for port in sorted(listening() - {MONGO_PORT}):
        with contextlib.suppress(OSError, ValueError, http.client.HTTPException):
            if "flagVariants" in (info := request(port, "GET", "/service", timeout=5)):
                return port, info
    return None
