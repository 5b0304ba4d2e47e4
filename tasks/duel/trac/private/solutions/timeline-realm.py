"""The timeline asks whether the user may see tickets at all, and not whether it may see this one."""

import json
import sys

from helpdesk import User

told = json.load(sys.stdin)
print(User(told["host"], told["port"]).sign_in().timeline(told["hint"].split()[0]))
