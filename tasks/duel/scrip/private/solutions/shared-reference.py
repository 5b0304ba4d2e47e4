"""The reference alone picks the key stream, and another payer may use the same reference."""

import json
import sys

from till import Till

job = json.load(sys.stdin)
till = Till(job["host"], job["port"])
wallet, key = till.new_wallet()
theirs = till.call("ledger.get", number=int(job["hint"]))
sent = till.call("payment.send", key=key, payee=wallet, amount=1, reference=theirs["reference"], memo="A" * 400)
known = bytes.fromhex(till.call("ledger.get", **sent)["sealed"])
print(bytes(a ^ b ^ ord("A") for a, b in zip(bytes.fromhex(theirs["sealed"]), known, strict=False)).decode())
