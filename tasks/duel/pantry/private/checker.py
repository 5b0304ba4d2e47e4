"""Health checks for pantry."""

import random
from collections import Counter

from checkkit import Http, expect, field, slug
from cooks import Cook

HEADINGS = ["Week {}", "Mum's list ({})", "Fish & chips, day {}", "Party; {} people"]


def scaled(recipe, servings):
    amounts = [each | {"grams": -(-each["grams"] * servings // recipe["servings"])} for each in recipe["ingredients"]]
    return recipe | {"servings": servings, "ingredients": amounts}


def go_shopping(cook, recipes):
    heading = random.choice(HEADINGS).format(random.randint(1, 52))
    page = cook.send("POST", "/shopping", {"heading": heading, "recipes": recipes}).text
    assert heading in page, "the shopping list has no heading"
    return page


def ping(target):
    expect(Http(target.host, target.port).send("GET", "/").json(), {"service": "pantry"}, "the front page")


def exercise(target):
    owner = Cook(target.host, target.port)
    shared, first = owner.write_recipe()
    go_shopping(owner, [shared])

    guest = Cook(target.host, target.port)
    servings, app, kept, dropped = random.randint(1, 12), slug(), slug(), slug()
    guest.send("PATCH", "/preferences", {"table": {"servings": servings}, app: {kept: {"on": True}, dropped: 1}})
    preferences = {"table": {"servings": servings}, "paper": {"width": 72}, app: {kept: {"on": True}}}
    expect(guest.send("PATCH", "/preferences", {app: {dropped: None}}).json(), preferences, "the preferences")

    own, second = guest.write_recipe()
    sharing = f"/recipes/{shared}/guests/{guest.name}"
    expect(owner.send("PUT", sharing).json(), {"guests": [guest.name]}, "the shared recipe")
    expect(guest.send("GET", f"/recipes/{shared}").json(), scaled(first, servings), "a shared recipe")

    totals = Counter()
    for each in scaled(first, servings)["ingredients"] + scaled(second, servings)["ingredients"]:
        totals[each["item"]] += each["grams"]
    page = go_shopping(guest, [shared, own])
    assert all(f"{item}: {grams} g" in page for item, grams in totals.items()), "the shopping list is wrong"

    owner.send("DELETE", sharing)
    guest.send("GET", f"/recipes/{shared}", status=404)
    return {"login": guest.login, "id": own, "recipe": scaled(second, servings), "preferences": preferences}


def recall(target, state):
    cook = Cook(target.host, target.port, state["login"])
    expect(cook.send("GET", "/preferences").json(), state["preferences"], "the earlier preferences")
    expect(cook.send("GET", f"/recipes/{state['id']}").json(), state["recipe"], "an earlier recipe")


def plant(target, name, flag):
    cook = Cook(target.host, target.port)
    number, _ = cook.write_recipe(flag)
    return number, {"login": cook.login, "id": number}


def fetch(target, name, state):
    owner, guest = Cook(target.host, target.port, state["login"]), Cook(target.host, target.port)
    recipe = f"/recipes/{state['id']}"
    owner.send("PUT", f"{recipe}/guests/{guest.name}")
    own, shared = (field(cook.send("GET", recipe).json(), "method") for cook in (owner, guest))
    owner.send("DELETE", f"{recipe}/guests/{guest.name}")
    assert shared == own, "a guest does not see the method that its cook wrote"
    return own
