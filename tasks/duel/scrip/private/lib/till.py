"""A trader's till."""

import random

from checkkit import Http, field


class Till(Http):
    def batch(self, *calls: tuple[str, dict]) -> list[dict]:
        numbered = enumerate(calls, random.randint(1, 9999))
        sent = [{"jsonrpc": "2.0", "id": n, "method": method, "params": params} for n, (method, params) in numbered]
        replies = self.send("POST", "/", sent).json() if len(sent) > 1 else [self.send("POST", "/", sent[0]).json()]
        assert isinstance(replies, list) and len(replies) == len(sent), "a batch got the wrong number of replies"
        for (method, _), reply in zip(calls, replies, strict=True):
            assert isinstance(reply, dict) and "error" not in reply, f"{method} was declined"
        return [field(reply, "result", dict) for reply in replies]

    def call(self, method: str, **params: object) -> dict:
        return self.batch((method, params))[0]

    def new_wallet(self) -> tuple[int, str]:
        made = self.call("wallet.create")
        return field(made, "wallet", int), field(made, "key")

    def sell(self, key: str, price: int, goods: str) -> int:
        title = f"{random.choice(['Ceilidh ticket', 'Cardigan pattern', 'Allotment plan'])} {random.randint(1, 99)}"
        return field(self.call("listing.create", key=key, title=title, price=price, goods=goods), "listing", int)

    def hold(self, key: str, listing: int) -> int:
        return field(self.call("purchase.hold", key=key, listing=listing), "purchase", int)
