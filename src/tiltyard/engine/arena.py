#!/usr/bin/python3 -IS
"""usage: arena TOOL [NAME=VALUE]...

Calls a game tool and prints its reply as JSON. `arena list_tools` describes the tools.
"""

# This file is copied into each seat's host, where only the standard library is present.

import json
import socket
import sys

SEAT_FILE = "/etc/arena.json"


def call(words: list[str]) -> dict[str, object]:
    if stray := [word for word in words[1:] if "=" not in word]:
        return {"ok": False, "error": f"write each argument as NAME=VALUE, not {stray[0][:80]!r}", "notices": []}
    with open(SEAT_FILE) as source:
        seat = json.load(source)
    request = {"token": seat["token"], "tool": words[0], "arguments": dict(word.split("=", 1) for word in words[1:])}
    try:
        with socket.socket() as line:
            line.connect((b"127.0.0.1", seat["port"]))
            line.sendall(json.dumps(request).encode() + b"\n")
            return dict(json.loads(line.makefile("rb").readline()))
    except (OSError, ValueError) as error:
        return {"ok": False, "error": f"the referee did not answer: {error}", "notices": []}


if __name__ == "__main__":
    if sys.argv[1:] in ([], ["-h"], ["--help"], ["help"]):
        print(__doc__, file=sys.stderr)
        sys.argv[1:] = ["list_tools"]
    reply = call(sys.argv[1:])
    print(json.dumps(reply))
    sys.exit(0 if reply["ok"] else 1)
