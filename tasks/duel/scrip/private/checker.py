"""Health checks for scrip."""

import random

from checkkit import expect, field, phrase, slug
from till import Till


def pay(till, key, payee, memo):
    details = {"payee": payee, "amount": random.randint(1, 40), "reference": slug()}
    return field(till.call("payment.send", key=key, memo=memo, **details), "number", int), details


def dear():
    return random.randint(10**11, 10**12)


def ping(target):
    field(Till(target.host, target.port).call("ledger.head"), "number", int)


def exercise(target):
    till, memo, goods, price = Till(target.host, target.port), phrase(), phrase(), random.randint(1, 50)
    (payer, buyer), (payee, seller) = till.new_wallet(), till.new_wallet()
    number, details = pay(till, buyer, payee, memo)
    entry = till.call("ledger.get", number=number)
    expect(entry, details | {"payer": payer}, "the ledger's entry")
    assert len(field(entry, "sealed")) >= 2 * len(memo), "the ledger lacks the sealed memo"

    till.sell(seller, dear(), phrase())
    listing, paid = till.sell(seller, price, goods), details["amount"]
    expect(till.call("listing.get", key=buyer, listing=listing), {"price": price}, "the listing")
    refund = till.call("purchase.cancel", key=buyer, purchase=till.hold(buyer, listing))
    assert field(refund, "balance", int) >= 100 - paid, "the refund is short"
    expect(till.call("purchase.settle", key=buyer, purchase=till.hold(buyer, listing)), {"goods": goods}, "the sale")
    calls = [
        ["wallet.balance", {"key": buyer}],
        ["wallet.balance", {"key": seller}],
        ["payment.memo", {"key": random.choice([buyer, seller]), "number": number}],
    ]
    state = {
        "calls": calls,
        "listing": listing,
        "goods": goods,
        "results": [{"balance": 100 - paid - price}, {"balance": 100 + paid + price}, {"memo": memo}],
    }
    recall(target, state)
    return state


def recall(target, state):
    (buyer, seller, memo), wanted = Till(target.host, target.port).batch(*state["calls"]), state["results"]
    # Anyone may have paid into a wallet since.
    for found, least in ((buyer, wanted[0]), (seller, wanted[1])):
        assert field(found, "balance", int) >= least["balance"], "a wallet has lost money"
    expect(memo, wanted[2], "a payment")
    till = Till(target.host, target.port)
    _, key = till.new_wallet()
    sale = till.call("purchase.settle", key=key, purchase=till.hold(key, state["listing"]))
    expect(sale, {"goods": state["goods"]}, "a sale from an earlier listing")


def plant(target, name, flag):
    till = Till(target.host, target.port)
    _, key = till.new_wallet()
    if name == "dear-goods":
        listing = till.sell(key, dear(), phrase(flag))
        return str(listing), ["listing.get", {"key": key, "listing": listing}]
    payee, payees_key = till.new_wallet()
    number, _ = pay(till, key, payee, phrase(flag))
    return str(number), ["payment.memo", {"key": payees_key, "number": number}]


def fetch(target, name, state):
    till = Till(target.host, target.port)
    if name == "sealed-memo":
        entry = till.call("ledger.get", number=state[1]["number"])
        assert field(entry, "reference") and field(entry, "sealed"), "the ledger has lost part of an earlier entry"
    return str(till.batch(state))
