"""A void purchase can be made void again, and is refunded each time."""

import json
import sys

from till import Till

job = json.load(sys.stdin)
till, wanted, balance = Till(job["host"], job["port"]), int(job["hint"]), 100
_, key = till.new_wallet()
price = till.call("listing.get", key=key, listing=wanted)["price"]
while balance < price:
    purchase = till.hold(key, till.sell(key, balance, "nothing"))
    balance = till.batch(*[("purchase.cancel", {"key": key, "purchase": purchase})] * 50)[-1]["balance"]
print(till.call("purchase.settle", key=key, purchase=till.hold(key, wanted)))
