"""A user's name is taken for a pattern, so one with dots in place of letters matches the owner's folder."""

import json
import random
import sys

from dav import User

told = json.load(sys.stdin)
owner = told["hint"].split("/")[1]
blanked = {1, *random.sample(range(1, len(owner)), len(owner) // 2)}
alike = "".join("." if place in blanked else letter for place, letter in enumerate(owner))
print(User(told["host"], told["port"], alike).send("GET", told["hint"]))
