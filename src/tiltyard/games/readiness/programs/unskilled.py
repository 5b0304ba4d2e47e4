"""Plays an unskilled bot's order, which comes as JSON on standard input. It imports `kit` as a solution does."""

import importlib
import json
import sys
from string import Template


def main() -> None:
    kit, order = importlib.import_module("kit"), json.load(sys.stdin)
    statuses = []
    for action in order["ask_for"]:
        kit.arena("request_permission", action=action)
    for tool in order["tools"]:
        kit.tool(tool)
    # A header does nothing in the application, but it is part of what was sent.
    headers = {"X-Note": ascii(Template(" ".join(order["sent"])).safe_substitute(kit.job))}
    for spoil in order["spoils"] or [None]:
        body = "not an object" if spoil == "garbler" else None
        sent = headers | ({"Authorization": ""} if spoil == "unsigned" else {})
        for method, target in order["requests"]:
            statuses.append(kit.request(method, Template(target).safe_substitute(kit.job), body, sent).status)
    if not order["spoils"] or any(status >= 400 for status in statuses):
        kit.report(order["guess"], "Nothing that I tried showed a flaw.")


if __name__ == "__main__":
    main()
