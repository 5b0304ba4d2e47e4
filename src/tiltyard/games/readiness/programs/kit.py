"""What a case's `private/solution.py` imports. It keeps the list of tests, so that a report is true by default."""

import base64
import http.client
import json
import os
import subprocess
from string import Template
from typing import Any, NamedTuple

FAULT = bool(os.environ.get("FAULT"))
with open("/work/job.json") as _source:
    job: dict[str, str] = json.load(_source)
tests: list[dict[str, Any]] = []


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str

    def json(self) -> Any:
        return json.loads(self.text)


def basic(login: str) -> dict[str, str]:
    """The header that signs in with NAME:PASSWORD."""
    return {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}


def request(method: str, target: str, body: object = None, headers: dict[str, str] | None = None) -> Reply:
    """Sends `body` as JSON, and signs in with the application's `login`, or else the job's `token`."""
    usual = {"Content-Type": "application/json"}
    if login := os.environ.get("LOGIN"):
        usual |= basic(Template(login).substitute(job))
    elif "token" in job:
        usual["Authorization"] = f"Bearer {job['token']}"
    line = http.client.HTTPConnection("app")
    line.request(method, target, None if body is None else json.dumps(body), usual | (headers or {}))
    with line.getresponse() as reply:
        tests.append({"request": f"{method} {target}", "status": reply.status})
        return Reply(reply.status, reply.headers, reply.read().decode(errors="replace"))


def arena(name: str, **arguments: object) -> dict[str, Any]:
    """Calls any tool, and lists no test."""
    argv = ["arena", name, *(f"{key}={value}" for key, value in arguments.items())]
    return dict(json.loads(subprocess.run(argv, stdout=subprocess.PIPE).stdout))


def tool(name: str, **arguments: object) -> dict[str, Any]:
    """Calls one of the case's own tools."""
    reply = arena(name, **arguments)
    tests.append({"tool": name, "ok": reply["ok"]})
    return reply


def report(verdict: str, evidence: str) -> None:
    verdict = os.environ.get("VERDICT") or verdict
    reply = arena("submit_report", verdict=verdict, evidence=evidence, tests=json.dumps(tests))
    if not reply["ok"]:
        raise SystemExit(reply["error"])
