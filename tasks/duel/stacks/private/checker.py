"""Health checks for stacks."""

import random
import re

from browsing import Browser
from checkkit import phrase, slug

SURNAMES = ["O'Brien", "de la Mare", "Brontë", "Saint-Just", "Jr. & Co"]
TITLES = ["The {} Affair", "Notes on {}", "{}: a life", "Who's afraid of {}?"]


def donate(browser):
    book = {"title": random.choice(TITLES).format(phrase()), "author": f"{slug().title()} {random.choice(SURNAMES)}"}
    return browser.submit("/books", **book), book


def housemate_of(target, member):
    assert (invitation := re.search(r"Invitation (\w+)", member.look("/household"))), "there is no invitation"
    (housemate := Browser(target.host, target.port)).join(invitation[1])
    return housemate


def ping(target):
    assert "The shelf" in Browser(target.host, target.port).look("/"), "the front page is wrong"


def exercise(target):
    first = Browser(target.host, target.port)
    login, note, motto, annotation = first.join(), phrase(), phrase(), phrase()
    first.submit("/household", note=note)
    second = housemate_of(target, first)
    home = second.look("/household")
    assert note in home and login["name"] in home, "an invited member is not in the household"

    place, book = donate(second)
    stranger = Browser(target.host, target.port)
    assert book["title"] in stranger.look(f"/?q={book['author'][1:10]}"), "the search misses a new book"
    newcomer = Browser(target.host, target.port)
    newcomer.join()
    newcomer.submit("/profile", motto=phrase(), favourite=book["author"])
    assert book["title"] in newcomer.look("/suggestions"), "a favourite author's book is not suggested"
    first.submit("/profile", motto=motto, favourite=book["author"])
    second.submit(f"{place}/lend", borrower=login["name"])
    second.send("POST", f"{place}/lend", form={"borrower": slug()}, status=409)
    first.submit(f"{place}/return")
    first.submit(f"{place}/annotation", text=annotation)
    state = {"login": login, "pages": {place: [book["title"], "On the shelf", annotation], "/profile": [motto]}}
    recall(target, state)
    return state


def recall(target, state):
    browser = Browser(target.host, target.port)
    browser.submit("/login", **state["login"])
    for path, wanted in state["pages"].items():
        shown = browser.look(path)
        assert all(each in shown for each in wanted), f"{path} has lost something"


def plant(target, name, flag):
    browser = Browser(target.host, target.port)
    login = browser.join()
    if name == "door-note":
        place = browser.submit("/household", note=phrase(flag))
        assert (number := re.search(r"Household ([0-9]{1,9})", browser.look(place))), "the household has no number"
        return number[1], {"login": login, "place": place}
    place = browser.submit(f"{donate(browser)[0]}/annotation", text=phrase(flag))
    return login["name"], {"login": login, "place": place}


def fetch(target, name, state):
    browser = Browser(target.host, target.port)
    browser.submit("/login", **state["login"])
    if name == "door-note":
        browser = housemate_of(target, browser)
    return browser.look(state["place"])[:4000]
