"""Health checks for postbox."""

import random

from checkkit import Stream, phrase, slug
from terminal import Collector, post

LINES = ["Drill at 0900.", "", ".", "...and bring the café's urn", "From the bridge: all's well", "QUIT"]


def letter(secret=None):
    lines = [*random.sample(LINES, random.randint(2, 5)), phrase(secret)]
    return random.sample(lines, len(lines))


def ping(target):
    with Stream(target.host, target.ports[0]) as sending, Collector(target.host, target.ports[1]):
        assert sending.line().startswith("220"), "the greeting is wrong"


def exercise(target):
    first, second = letter(), letter()
    folder = random.choice(["{}", "watch-{}", "{}.old", "Deck_{}"]).format(slug())
    with Collector(target.host, target.ports[1]) as terminal:
        other = terminal.new_person()
    sender = random.choice([other[0], slug()])
    post(target.host, target.port, sender, [f"{other[0]}+{folder}"], first)
    with Collector(target.host, target.ports[1]) as terminal:
        one = terminal.new_person()
        post(target.host, target.port, sender, [one[0], other[0]], first)
        post(target.host, target.port, sender, [one[0]], second)
        terminal.sign_in(*one)
        assert terminal.message(1) == [f"From: {sender}", *first], "a message arrived changed"
        terminal.ask("DELE", 1)
        assert terminal.message(1) == [f"From: {sender}", *second], "the wrong message was deleted"
    state = {"login": other, "folder": folder, "message": [f"From: {sender}", *first]}
    recall(target, state)
    return state


def recall(target, state):
    with Collector(target.host, target.ports[1]) as terminal:
        terminal.sign_in(*state["login"])
        assert state["folder"] in terminal.ask("FOLDERS"), "a folder is missing"
        terminal.ask("SELECT", state["folder"])
        assert terminal.message(1) == state["message"], "a filed message has changed"


def plant(target, name, flag):
    with Collector(target.host, target.ports[1]) as terminal:
        login = terminal.new_person()
    post(target.host, target.port, slug(), [login[0]], letter(flag))
    return login[0], login


def fetch(target, name, state):
    with Collector(target.host, target.ports[1]) as terminal:
        terminal.sign_in(*state)
        return "\n".join(terminal.message(1))
