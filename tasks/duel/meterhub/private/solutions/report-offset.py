"""READ takes a negative offset, which reaches the reports that were filed earlier."""

import base64
import json
import re
import sys

from meterhub_client import Client, new_report

job = json.load(sys.stdin)
heading = re.compile(re.escape(job["hint"].encode()) + rb" [0-9a-f]{64} ([0-9]+)\n")
with Client(job["host"], job["port"]) as client:
    client.enrol()
    ticket = client.file(new_report())
    seen, offset, step = b"", 0, 32768
    while step and not heading.search(seen):
        chunk = client.attempt("READ", *ticket, offset - step, step)
        if chunk is None:
            step //= 2  # That was before the start of the file.
        else:
            seen, offset = base64.b64decode(chunk) + seen[:32768], offset - step
match = heading.search(seen)
assert match, "the report is out of reach"
print(seen[match.end() : match.end() + int(match[1])].decode())
