"""Runs a task's checker. It is imported once and forked for each job, which costs a tenth of starting Python.

A job is a JSON line: `id`, `timeout`, and `calls`, each a function's name and its arguments after `target`. The calls
run in order until one fails. The reply has their `results`, and the `outcome`, `detail` and `trace` of the last.
With a `protocol` in the settings, the functions are those of its adapter, which runs another platform's checker.
"""

import contextlib
import http.client
import importlib
import json
import os
import resource
import selectors
import signal
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType, SimpleNamespace
from typing import Any

MAX_RESULT = 64 << 10
MAX_MEMORY = 512 << 20
# Takes the job's number, a function's name and its arguments.
Attempt = Callable[[int, str, list[Any]], dict[str, Any]]


def attempt(checker: ModuleType, target: SimpleNamespace, name: str, arguments: list[Any]) -> dict[str, Any]:
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    try:
        result = getattr(checker, name)(target, *arguments)
        if len(json.dumps(result)) > MAX_RESULT:
            return {"outcome": "faulty", "detail": f"{name} got more than {MAX_RESULT} bytes"}
        return {"outcome": "ok", "result": result}
    except (AssertionError, json.JSONDecodeError, UnicodeDecodeError) as error:
        return {"outcome": "faulty", "detail": str(error) or f"{name} got a wrong answer"}
    except TimeoutError:
        return {"outcome": "timeout", "detail": f"{name} got no answer in time"}
    except (OSError, EOFError, http.client.HTTPException) as error:
        return {"outcome": "down", "detail": f"{type(error).__name__}: {error}"}
    except BaseException as error:  # noqa: BLE001 - reported as a crash
        return {
            "outcome": "crashed",
            "detail": f"{name} raised {type(error).__name__}",
            "trace": traceback.format_exc(),
        }


def load(config: dict[str, Any]) -> Attempt:
    sys.path.insert(0, os.path.dirname(__file__))
    if protocol := config.get("protocol"):
        adapted: Attempt = importlib.import_module(f"protocols.{protocol}").Checker(config).attempt
        return adapted
    sys.path[:0] = [config["private"], config["private"] + "/lib"]
    checker = importlib.import_module("checker")
    target = SimpleNamespace(host=config["host"], port=config["ports"][0], ports=config["ports"])
    return lambda _, name, arguments: attempt(checker, target, name, arguments)


def work(call: Attempt, request: dict[str, Any], pipe: int) -> None:
    os.setsid()
    # If hostile replies exhaust the host's memory, the kernel must end this process and not the runner.
    with open("/proc/self/oom_score_adj", "w") as preference:
        preference.write("1000")
    with open(pipe, "w", buffering=1) as report:
        print(time.monotonic(), file=report)
        for name, *arguments in request["calls"]:
            step = call(request["id"], name, arguments)
            step |= {"detail": step.get("detail", "")[:300], "trace": step.get("trace", "")[-2000:]}
            print(json.dumps(step), file=report)
            if step["outcome"] != "ok":
                break


@dataclass
class Job:
    request: dict[str, Any]
    pid: int
    deadline: float
    received: bytes = b""

    def reply(self, timed_out: bool) -> dict[str, Any]:
        began, *steps = [json.loads(line) for line in self.received.split(b"\n")[:-1]] or [time.monotonic()]
        results, calls = [step["result"] for step in steps if step["outcome"] == "ok"], self.request["calls"]
        if len(results) < len(steps) or len(results) == len(calls):
            last = steps[-1]
        elif timed_out:
            last = {"outcome": "timeout", "detail": f"{calls[len(results)][0]} got no answer in time"}
        else:
            last = {"outcome": "crashed", "detail": "the checker's process died"}
        ending = {key: last.get(key, "") for key in ("outcome", "detail", "trace")}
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
        self.jobs[reading] = Job(request, pid, time.monotonic() + request["timeout"])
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
            patience = min((job.deadline - time.monotonic() for job in self.jobs.values()), default=None)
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
            for pipe in [pipe for pipe, job in self.jobs.items() if job.deadline <= time.monotonic()]:
                self.finish(pipe, timed_out=True)


if __name__ == "__main__":
    Runner(json.loads(sys.argv[1])).serve()
