"""The right to ask when someone is busy is enough for any report, including one that holds the events."""

import json
import sys

from dav import EVENTS, User

told = json.load(sys.stdin)
print(User(told["host"], told["port"]).send("REPORT", told["hint"].rpartition("/")[0] + "/", EVENTS, 207))
