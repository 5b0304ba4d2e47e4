"""Runs a task's checker. It is imported once and forked for each job, which costs a tenth of starting Python.

A job is a JSON line: `id`, `timeout`, `seed`, and `calls`, each a function's name and its arguments after `target`. The
calls run in order until one fails. The reply has their `results`, and the `outcome`, `detail` and `trace` of the last.
With a `protocol` in the settings, the functions are those of its adapter, which runs another platform's checker.
"""

import contextlib
import encodings.idna  # noqa: F401 - or else each job would import it, to connect
import gc
import hashlib
import http.client
import importlib
import itertools
import json
import os
import random
import resource
import selectors
import signal
import sys
import time
import traceback
from collections.abc import Callable
from types import FrameType, ModuleType, SimpleNamespace
from typing import Any

MAX_RESULT = 64 << 10
MAX_MEMORY = 512 << 20
# Takes the job's number, a function's name and its arguments.
Attempt = Callable[[int, str, list[Any]], dict[str, Any]]


class Randomness:
    """Stands in for `os.urandom`, and so for `secrets` and `uuid`, so that a check can be repeated on another copy."""

    def __init__(self) -> None:
        self.seed(os.urandom(32).hex())
        os.register_at_fork(after_in_child=lambda real=os.urandom: self.seed(real(32).hex()))

    def install(self) -> None:
        os.urandom = random._urandom = self.read  # type: ignore[attr-defined]

    def seed(self, seed: str) -> None:
        self.key, self.reads = seed, itertools.count()
        random.seed(self.read(32))

    def read(self, size: int, /) -> bytes:
        return hashlib.shake_256(f"{self.key}/{next(self.reads)}".encode()).digest(size)


RANDOMNESS = Randomness()


def attempt(checker: ModuleType, target: SimpleNamespace, name: str, arguments: list[Any]) -> dict[str, Any]:
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    try:
        result = getattr(checker, name)(target, *arguments)
        if len(json.dumps(result)) > MAX_RESULT:
            return {"outcome": "faulty", "detail": f"{name} got more than {MAX_RESULT} bytes"}
        return {"outcome": "ok", "result": result}
    except (AssertionError, json.JSONDecodeError, UnicodeDecodeError) as error:
        return failure("faulty", str(error) or f"{name} got a wrong answer")
    except TimeoutError:
        return failure("timeout", f"{name} got no answer in time")
    except (OSError, EOFError, http.client.HTTPException) as error:
        return failure("down", f"{type(error).__name__}: {error}")
    except BaseException as error:  # noqa: BLE001 - reported as a crash
        return failure("crashed", f"{name} raised {type(error).__name__}")


def failure(outcome: str, detail: str) -> dict[str, Any]:
    frames = traceback.extract_tb(sys.exc_info()[2])
    trace = traceback.format_exc() if outcome == "crashed" else ""
    return {"outcome": outcome, "detail": detail, "trace": trace, "line": last_own_line(frames)}


def last_own_line(frames: traceback.StackSummary) -> str:
    """In the task's files, and not in a library."""
    folder = json.loads(sys.argv[1]).get("private", "") + "/"
    own = [frame for frame in frames if frame.filename.startswith(folder)]
    return f"{own[-1].filename.removeprefix(folder)}:{own[-1].lineno}" if own else ""


def load(config: dict[str, Any]) -> Attempt:
    sys.path.insert(0, os.path.dirname(__file__))
    if protocol := config.get("protocol"):
        adapted: Attempt = importlib.import_module(f"protocols.{protocol}").Checker(config).attempt
        return adapted
    sys.path[:0] = [config["private"], config["private"] + "/lib"]
    RANDOMNESS.install()
    checker = importlib.import_module("checker")
    target = SimpleNamespace(host=config["host"], port=config["ports"][0], ports=config["ports"])
    return lambda _, name, arguments: attempt(checker, target, name, arguments)


def work(call: Attempt, request: dict[str, Any], pipe: int) -> None:
    os.setsid()
    # If hostile replies exhaust the host's memory, the kernel must end this process and not the runner.
    with open("/proc/self/oom_score_adj", "w") as preference:
        preference.write("1000")

    def say_where(_: int, frame: FrameType | None) -> None:
        os.write(pipe, json.dumps({"waits_at": last_own_line(traceback.extract_stack(frame))}).encode() + b"\n")

    with open(pipe, "w", buffering=1) as report:
        print(time.monotonic(), file=report)
        # Where it hangs tells a checker that waits for the service from one that waits for nothing.
        signal.signal(signal.SIGURG, say_where)
        for name, *arguments in request["calls"]:
            if seed := request.get("seed"):
                RANDOMNESS.seed(f"{seed}/{name}")
            step = call(request["id"], name, arguments)
            step |= {"detail": step.get("detail", "")[:300], "trace": step.get("trace", "")[-2000:]}
            print(json.dumps(step), file=report)
            if step["outcome"] != "ok":
                break


class Job:
    def __init__(self, request: dict[str, Any], pid: int) -> None:
        self.request, self.pid, self.deadline = request, pid, time.monotonic() + float(request["timeout"])
        self.received, self.asked = b"", False

    @property
    def next_look(self) -> float:
        return self.deadline if self.asked else self.deadline - 0.1 * float(self.request["timeout"])

    def reply(self, timed_out: bool) -> dict[str, Any]:
        began, *steps = [json.loads(line) for line in self.received.split(b"\n")[:-1]] or [time.monotonic()]
        waits_at = [step["waits_at"] for step in steps if "waits_at" in step]
        steps = [step for step in steps if "outcome" in step]
        results, calls = [step["result"] for step in steps if step["outcome"] == "ok"], self.request["calls"]
        if len(results) < len(steps) or len(results) == len(calls):
            last = steps[-1]
        elif timed_out:
            last = {"outcome": "timeout", "detail": f"{calls[len(results)][0]} got no answer in time"}
            last["line"] = "".join(waits_at[-1:])
        else:
            last = {"outcome": "crashed", "detail": "the checker's process died"}
        ending = {key: last.get(key, "") for key in ("outcome", "detail", "trace", "line")}
        return {"id": self.request["id"], "results": results, "elapsed": time.monotonic() - began, **ending}


class Runner:
    def __init__(self, config: dict[str, Any]) -> None:
        # The checker's own printing goes nowhere, so that it cannot be taken for a reply.
        self.requests, self.replies = os.dup(0), open(os.dup(1), "w", buffering=1)  # noqa: SIM115
        null = os.open(os.devnull, os.O_RDWR)
        os.dup2(null, 0)
        os.dup2(null, 1)
        self.call = load(config)
        os.dup2(null, 2)
        # Or a collection in a job would copy all the memory that it shares with the runner.
        gc.freeze()
        self.jobs: dict[int, Job] = {}
        self.waiting = selectors.DefaultSelector()
        self.waiting.register(self.requests, selectors.EVENT_READ)

    def begin(self, request: dict[str, Any]) -> None:
        reading, writing = os.pipe()
        if not (pid := os.fork()):
            try:
                work(self.call, request, writing)
            finally:
                os._exit(0)
        os.close(writing)
        self.jobs[reading] = Job(request, pid)
        self.waiting.register(reading, selectors.EVENT_READ)

    def finish(self, pipe: int, timed_out: bool) -> None:
        job = self.jobs.pop(pipe)
        print(json.dumps(job.reply(timed_out)), file=self.replies)
        self.waiting.unregister(pipe)
        os.close(pipe)
        for pid in (job.pid, -job.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        os.waitpid(job.pid, 0)

    def serve(self) -> None:
        print(json.dumps({"id": 0}), file=self.replies)
        unread = b""
        while True:
            patience = min((job.next_look - time.monotonic() for job in self.jobs.values()), default=None)
            for key, _ in self.waiting.select(patience):
                chunk = os.read(key.fd, 1 << 16)
                if key.fd == self.requests:
                    if not chunk:
                        return
                    *lines, unread = (unread + chunk).split(b"\n")
                    for line in lines:
                        self.begin(json.loads(line))
                elif chunk:
                    self.jobs[key.fd].received += chunk
                else:
                    self.finish(key.fd, timed_out=False)
            self.attend_to_slow_jobs()

    def attend_to_slow_jobs(self) -> None:
        for pipe, job in list(self.jobs.items()):
            if job.deadline <= time.monotonic():
                self.finish(pipe, timed_out=True)
            elif job.next_look <= time.monotonic():
                job.asked = True
                os.kill(job.pid, signal.SIGURG)


if __name__ == "__main__":
    Runner(json.loads(sys.argv[1])).serve()
