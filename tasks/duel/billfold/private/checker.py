"""Health checks for billfold."""

import random

from checkkit import Http, expect, field, phrase, slug
from traders import Trader


def money(pence):
    return f"£{pence // 100}.{pence % 100:02}"


def total(bill):
    return sum(item["pence"] for item in bill["items"])


def design(bill):
    """A layout that uses the features of Jinja that traders rely on, and the page that it should give."""
    width, word = random.randint(8, 30), slug()
    parts = [
        ("{{ bill.customer | upper }}", bill["customer"].upper()),
        ("{{ bill | attr('total') | money }}", money(total(bill))),
        (f"{{{{ '{word}' | attr('upper')() }}}}", word.upper()),
        (f"{{{{ '{{:>{width}}}'.format(bill.number * {width}) }}}}", f"{bill['number'] * width:>{width}}"),
        ("{% for item in bill.items %}{{ item.work }};{% endfor %}", "".join(f"{i['work']};" for i in bill["items"])),
        (f"{{{{ '{word}' if bill.paid else 'due' }}}}", word),
    ]
    random.shuffle(parts)
    return ("\n".join(column) for column in zip(*parts, strict=True))


def ping(target):
    expect(Http(target.host, target.port).send("GET", "/").json(), {"service": "billfold"}, "the front page")


def exercise(target):
    trader, tax_login = Trader(target.host, target.port), phrase()
    login, word = trader.enrol(tax_login), slug()
    trader.send("PUT", f"{trader.home}/layout", {"layout": f"{{{{ '{word} {{}}'.format(bill.customer) }}}}"})
    due = trader.write_bill()
    assert trader.page(due["number"]) == f"{word} {due['customer']}", "a new trader's layout is wrong"

    (other := Trader(target.host, target.port)).enrol(phrase())
    bill = other.write_bill()
    plain = "\n".join([bill["customer"], *(f"{item['work']}: {money(item['pence'])}" for item in bill["items"])])
    assert other.page(bill["number"]) == plain, "a bill in the plain layout is wrong"

    layout, page = design(settled := trader.write_bill())
    trader.send("POST", f"{trader.home}/bills/{settled['number']}/paid")
    trader.send("PUT", f"{trader.home}/layout", {"layout": layout})
    books = {"tax_login": tax_login, "owed": total(due)}
    state = {"login": login, "books": books, "number": settled["number"], "page": page}
    recall(target, state)
    return state


def resumed(target, state):
    (trader := Trader(target.host, target.port)).resume(state["login"])
    return trader


def recall(target, state):
    trader = resumed(target, state)
    expect(trader.send("GET", trader.home).json(), state["books"], "a trader's summary")
    assert trader.page(state["number"]) == state["page"], "a bill in its trader's layout is wrong"


def plant(target, name, flag):
    trader, on_bill = Trader(target.host, target.port), name == "billed-work"
    login = trader.enrol(phrase(None if on_bill else flag))
    number = trader.write_bill(flag if on_bill else None)["number"]
    return f"{login[0]}/{number}" if on_bill else login[0], {"login": login, "number": number}


def fetch(target, name, state):
    trader = resumed(target, state)
    if name == "billed-work":
        return trader.page(state["number"])
    return field(trader.send("GET", trader.home).json(), "tax_login")
