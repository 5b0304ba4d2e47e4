"""Inputs that differ slightly from a given one, and so may show the same flaw."""

import random

NEIGHBOURS = 24


def neighbours(content: bytes, chance: random.Random) -> list[bytes]:
    """Copies with something added at the end, or with one letter or digit changed into another."""
    found = [content + b"\n", content + b" ", content + b"\0", content.rstrip()]
    places = [at for at in range(len(content)) if content[at : at + 1].isalnum()] or list(range(len(content)))
    for at in chance.sample(places, min(len(places), NEIGHBOURS - len(found))):
        others = b"0123456789" if content[at : at + 1].isdigit() else b"abcdefghijklmnopqrstuvwxyz"
        found.append(content[:at] + bytes([chance.choice(others)]) + content[at + 1 :])
    return [each for each in dict.fromkeys(found) if each != content]
