"""Polls, kept as one JSON file each."""

import hashlib
import json
import os
import re
import secrets
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer

DATA = Path(os.environ.get("DATA_DIR", "/var/lib/app"))
POLLS, DECLARATIONS = DATA / "polls", DATA / "declarations"
one_at_a_time = threading.Lock()


class Objection(Exception):
    """Takes a status and a reason."""


def insist(condition: object, status: int, reason: str) -> None:
    if not condition:
        raise Objection(status, reason)


def fingerprint(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def keep(poll: dict) -> None:
    (POLLS / "next").write_text(json.dumps(poll))
    (POLLS / "next").replace(POLLS / poll["id"])


def begin(body: dict) -> dict:
    question, choices, voters, minutes = map(body.get, ("question", "choices", "voters", "minutes"))
    insist(isinstance(choices, list) and 2 <= len(choices) <= 10, 400, "give 2 to 10 choices")
    insist(all(isinstance(each, str) and len(each) <= 500 for each in (question, minutes, *choices)), 400, "bad text")
    insist(type(voters) is int and 1 <= voters <= 100, 400, "give 1 to 100 voters")
    name, key, *ballots = (secrets.token_hex(16) for _ in range(voters + 2))
    secret = {"key": fingerprint(key), "unspent": list(map(fingerprint, ballots)), "minutes": minutes}
    keep({"id": name, "question": question, "count": dict.fromkeys(choices, 0), "open": True, **secret})
    return {"id": name, "key": key, "ballots": ballots}


def show(poll: dict, bearer: str, body: dict) -> dict:
    return {"question": poll["question"], "choices": [*poll["count"]], "count": None if poll["open"] else poll["count"]}


def vote(poll: dict, bearer: str, body: dict) -> dict:
    insist(poll["open"] and bearer in poll["unspent"], 403, "that ballot cannot vote")
    insist(isinstance(choice := body.get("choice"), str) and choice in poll["count"], 400, "that is not a choice")
    poll["unspent"].remove(bearer)
    poll["count"][choice] += 1
    keep(poll)
    return {}


def read_minutes(poll: dict, bearer: str, body: dict) -> dict:
    insist(secrets.compare_digest(bearer, poll["key"]), 403, "only the organiser may")
    return {"minutes": poll["minutes"], "unspent": len(poll["unspent"])}


def close(poll: dict, bearer: str, body: dict) -> dict:
    insist(secrets.compare_digest(bearer, poll["key"]), 403, "only the organiser may")
    keep(poll := poll | {"open": False})
    (DECLARATIONS / f"{poll['id']}.json").write_text(json.dumps(show(poll, bearer, body)))
    return {"count": poll["count"]}


ACTIONS = {("GET", ""): show, ("POST", "/votes"): vote, ("GET", "/minutes"): read_minutes, ("POST", "/close"): close}


def decide(method: str, path: str, bearer: str, body: object) -> dict:
    insist(isinstance(body, dict), 400, "send a JSON object")
    if (method, path) == ("GET", "/"):
        return {"service": "hustings"}
    if (method, path) == ("POST", "/polls"):
        return begin(body)
    found = re.fullmatch(r"/polls/([0-9a-f]{32})(.*)", path)
    insist(found and (method, found[2]) in ACTIONS and (POLLS / found[1]).exists(), 404, "not found")
    return ACTIONS[method, found[2]](json.loads((POLLS / found[1]).read_text()), fingerprint(bearer), body)


class Clerk(BaseHTTPRequestHandler):
    timeout, wbufsize = 15, -1

    def do_GET(self) -> None:
        try:
            insist(0 <= (length := int(self.headers.get("Content-Length", 0))) <= 32768, 413, "too long")
            body = json.loads(self.rfile.read(length) or "{}")
            bearer = self.headers.get("Authorization", "").removeprefix("Bearer ")
            with one_at_a_time:
                status, reply = 200, decide(self.command, self.path, bearer, body)
        except Objection as objection:
            status, reply = objection.args[0], {"error": objection.args[1]}
        except (ValueError, RecursionError):
            status, reply = 400, {"error": "that is not JSON"}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_POST = do_GET


class Hall(ThreadingTCPServer):
    allow_reuse_address, daemon_threads, request_queue_size = True, True, 128


if __name__ == "__main__":
    for folder in (POLLS, DECLARATIONS):
        folder.mkdir(parents=True, exist_ok=True)
    Hall(("0.0.0.0", 8090), Clerk).serve_forever()
