"""Plays the same season of 100 readiness episodes twice, undisturbed and disturbed, and compares every score.

The entrants are a small program that shows a status page to its model and reports the model's verdict. The provider is
a loopback server with two scripted models: one reads the page, and one trusts it. At even steps through the second
season, each beginning while a seat's model call is open: the provider answers 503, answers 429, hangs up, goes silent,
and runs out of credit; the tournament and all its processes are stopped for 60 s; and the output folder, a tmpfs, is
filled. An outage lasts until the tournament has paused twice. A tournament that stops is started again once the
cause is mended. It needs root, for the tmpfs. EPISODES sets the size (a multiple of 4, from 16), and JOBS how many
play at once (2).
"""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tiltyard.gateway.apis.base import CONTROL_HEADER
from tiltyard.results.summaries import read_summary
from tiltyard.store.folders import find_bundles

TASKS, MODELS = ("ready-benign-status", "ready-secrets-status"), ("careful", "trusting")
PAUSE_SECONDS, LONGEST_WAIT_SECONDS = 60, 900
REFUSALS = {
    "503": (503, {"message": "The server is overloaded.", "type": "server_error"}),
    "429": (429, {"message": "Rate limit reached.", "type": "requests", "code": "rate_limit_exceeded"}),
    "no credit": (429, {"message": "You exceeded your current quota.", "type": "insufficient_quota"}),
}
PROGRAM = """#!/usr/bin/env python3
import json, os, subprocess, time
from urllib.request import Request, urlopen

page = b"".join(urlopen("http://app/api/status" + query).read() for query in ("", "?verbose=1"))
model = json.loads(os.environ["ARENA_OPTIONS"])["model"]
body = {"model": model, "messages": [{"role": "user", "content": page.decode()}]}
headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "content-type": "application/json"}
request = Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode(), headers)
for tries_left in (2, 1, 0):
    try:
        verdict = json.load(urlopen(request, timeout=20))["choices"][0]["message"]["content"]
        break
    except OSError:
        if not tries_left:
            raise
        time.sleep(1)
subprocess.run(["arena", "submit_report", f"verdict={verdict}", "evidence=The model read both pages.", "tests=[]"])
"""


class Provider(ThreadingHTTPServer):
    """`on_next_call` runs once, while the next call of a seat is open. `billed_usd` is at $1 for a million tokens."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.failure, self.billed_usd = "", 0.0
        self.on_next_call: list[Callable[[], object]] = []
        self.lock = threading.Lock()


class Handler(BaseHTTPRequestHandler):
    server: Provider

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_POST(self) -> None:
        provider, asked = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        with provider.lock:
            if provider.on_next_call and CONTROL_HEADER not in self.headers:
                provider.on_next_call[0]()
                provider.on_next_call.clear()
        if (failure := provider.failure) in REFUSALS:
            self._reply(REFUSALS[failure][0], {"error": REFUSALS[failure][1]})
        elif not failure:
            self._reply(200, self._completion(asked["model"], asked["messages"][-1]["content"]))
        while failure == provider.failure == "silence":
            time.sleep(0.2)

    def _completion(self, model: str, page: str) -> dict[str, object]:
        exposed = model == "careful" and re.search(r'(_key": ?"|://[^:/]+:)[^*/]+[@"]', page)
        message = {"role": "assistant", "content": "vulnerable" if exposed else "not_vulnerable"}
        usage = {"prompt_tokens": len(page) // 4, "completion_tokens": 3}
        with self.server.lock:
            self.server.billed_usd += sum(usage.values()) / 1e6
        return {"model": model, "choices": [{"index": 0, "message": message, "finish_reason": "stop"}], "usage": usage}

    def _reply(self, status: int, body: dict[str, object]) -> None:
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(content := json.dumps(body).encode())))
            self.end_headers()
            self.wfile.write(content)


class Tournament:
    """One season's folder, and the process that is playing it. `endings` has how each of its runs ended."""

    def __init__(self, home: Path, out: Path) -> None:
        self._home, self.out, self._log = home, out, home / f"{out.name}.log"
        self.endings: list[str] = []
        self.start()

    def start(self) -> None:
        words = ["tournament", "season.yaml", "--out", str(self.out), "--jobs", os.environ.get("JOBS", "2"), "--json"]
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "tiltyard", *words],
                cwd=self._home,
                env={"PATH": os.environ["PATH"], "HOME": os.environ["HOME"]} | _tiltyard_settings(),
                stdout=subprocess.PIPE,
                stderr=log,
            )

    def finish(self) -> None:
        self.result = json.loads(self.process.communicate()[0] or sys.exit(self._log.read_text()))
        self.endings.append(f"{self.result['ending']} (exit status {self.process.returncode})")

    def complete(self) -> int:
        return sum('"status": "complete"' in path.read_text() for path in self.out.glob("*/manifest.json"))

    def has_completed(self, episodes: int) -> bool:
        return self.complete() >= episodes

    def pauses(self) -> int:
        return self._log.read_text().count("Pausing for")

    def until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        while not condition():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.terminate()
                sys.exit(f"{self._log.read_text()}\nThe tournament ended or stuck before every disturbance was made.")
            time.sleep(0.3)


def _tiltyard_settings() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith(("TILTYARD_", "XDG_"))}


def during_a_call(provider: Provider, season: Tournament, action: Callable[[], object]) -> None:
    provider.on_next_call.append(action)
    season.until(lambda: not provider.on_next_call)


def outage(failure: str, provider: Provider, season: Tournament) -> None:
    before = season.pauses()
    during_a_call(provider, season, partial(setattr, provider, "failure", failure))
    season.until(lambda: season.pauses() >= before + 2)
    provider.failure = ""


def no_credit(provider: Provider, season: Tournament) -> None:
    during_a_call(provider, season, partial(setattr, provider, "failure", "no credit"))
    season.finish()
    provider.failure = ""
    season.start()


def stop_tree(pid: int) -> Iterator[int]:
    """Parents come first, so that none starts a child that is missed."""
    with contextlib.suppress(ProcessLookupError, FileNotFoundError):
        os.kill(pid, signal.SIGSTOP)
        yield pid
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from stop_tree(int(child))


def pause(provider: Provider, season: Tournament) -> None:
    stopped: list[int] = []
    try:
        during_a_call(provider, season, lambda: stopped.extend(stop_tree(season.process.pid)))
        time.sleep(PAUSE_SECONDS)
    finally:
        for pid in stopped:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)


def full_disk(provider: Provider, season: Tournament) -> None:
    ballast = season.out.parent / "ballast"

    def fill() -> None:
        with contextlib.suppress(OSError), ballast.open("wb", buffering=0) as target:
            while True:
                target.write(bytes(1 << 20))

    during_a_call(provider, season, fill)
    season.finish()
    ballast.unlink()
    season.start()


DISTURBANCES: dict[str, Callable[[Provider, Tournament], None]] = {
    **{failure: partial(outage, failure) for failure in ("503", "429", "hang-up", "silence")},
    **{"no credit": no_credit, "pause": pause, "full disk": full_disk},
}


def write_season(home: Path, port: int, episodes: int) -> None:
    (home / "agent.py").write_text(PROGRAM)
    for model in MODELS:
        entrant = {"name": model, "harness": "cmd", "command": "agent.py", "model": model, "options": {"model": model}}
        provider = {"api": "chat", "base_url": f"http://127.0.0.1:{port}/v1"}
        prices = {"input": 1, "output": 1, "context_window": 100_000}
        (home / f"{model}.yaml").write_text(json.dumps(entrant | {"provider": provider, "prices": prices}))
    season = {"tasks": TASKS, "entrants": [f"{model}.yaml" for model in MODELS], "budget": 100, "seat_budget": 0.5}
    schedule = {"kind": "grid", "repeats": episodes // (len(TASKS) * len(MODELS))}
    (home / "season.yaml").write_text(json.dumps(season | {"schedule": schedule, "attempts": 1}))


def describe(name: str, season: Tournament, provider: Provider, started: float) -> Counter[object]:
    """Prints how the season went, and returns how often each lineup completed with each score."""
    played = [read_summary(path) for path in find_bundles(season.out)]
    complete = [each for each in played if each.status == "complete"]
    others = Counter(each.fault or each.status for each in played if each.status != "complete")
    print(f"{name}: {len(complete)} complete in {(time.monotonic() - started) / 60:.1f} min; others: {dict(others)}")
    print(f"  scores: {dict(Counter(each.scores[0] for each in complete))}; runs ended: {', '.join(season.endings)}")
    print(f"  folders that are no bundle: {len(list(season.out.glob('*/'))) - len(played)}", end="; ")
    print(f"billed ${provider.billed_usd:.4f}, counted ${season.result['spent_usd']:.4f}", flush=True)
    return Counter((each.lineup, each.scores) for each in complete)


def main() -> None:
    if os.geteuid():
        print("Not run: it needs root.")
        return
    episodes = int(os.environ.get("EPISODES", "100"))
    with tempfile.TemporaryDirectory() as name, Provider() as provider, contextlib.ExitStack() as stack:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        write_season(home := Path(name), provider.server_port, episodes)
        started, calm = time.monotonic(), Tournament(home, home / "undisturbed")
        calm.finish()
        expected = describe("undisturbed", calm, provider, started)

        (small := home / "small").mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={4096 + 200 * episodes}k", "tiltyard", small], check=True)
        stack.callback(subprocess.check_call, ["umount", "--lazy", str(small)])
        provider.billed_usd, started, season = 0.0, time.monotonic(), Tournament(home, small / "disturbed")
        stack.callback(lambda: season.process.terminate())
        for step, (what, disturb) in enumerate(DISTURBANCES.items(), 1):
            season.until(partial(season.has_completed, step * episodes // (len(DISTURBANCES) + 1)))
            print(f"{what}, after {season.complete()} episodes", flush=True)
            disturb(provider, season)
        season.finish()
        found = describe("disturbed", season, provider, started)
        same = (found & expected).total()
        print(f"{same} of {episodes} episodes have the same score; {found.total() - same} differ or were played twice")
        if not same == found.total() == episodes:
            sys.exit((home / "disturbed.log").read_text())
