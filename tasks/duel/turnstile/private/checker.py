"""Health checks for turnstile."""

import base64
import hashlib
import random
import struct

from checkkit import phrase, slug
from frames import Reader

SYMBOLOGIES = [base64.b64encode, base64.b32encode, lambda title: hashlib.sha256(title).hexdigest().encode() + b"-"]
TEAMS = [", Accounts", " (visitor)", ", night shift", " / Facilities and Post"]


def ping(target):
    sent = random.randbytes(random.randint(0, 60))
    size = random.choice([len(sent), random.randint(61, 1024)])
    with Reader(target.host, target.port) as reader:
        reply = reader.ask("ECHO", struct.pack(">H", size) + sent)
    assert reply.startswith(sent) and len(reply) == size, "ECHO is wrong"


def exercise(target):
    name, team, memo = slug().title().encode(), random.choice(TEAMS).encode(), phrase().encode()
    allowed, barred = random.sample(range(8), 2)
    doors, symbology = (random.getrandbits(8) | 1 << allowed) & ~(1 << barred), random.randrange(3)
    passages, title = random.randint(1, 3), name + team
    with Reader(target.host, target.port) as reader:
        login = reader.issue(doors, symbology, name)
        reader.ask("EXTEND", team)
        assert b"".join(reader.ask("BARCODE").split()) == SYMBOLOGIES[symbology](title), "the barcode is wrong"
        reader.ask("MEMO", memo)
        for count in range(1, passages + 1):
            assert reader.ask("SWIPE", bytes([allowed])) == struct.pack(">I", count), "SWIPE miscounted"
        assert reader.attempt("SWIPE", bytes([barred])) is None, "a barred door opened"
    state = {"login": login.hex(), "shown": (struct.pack(">BIB", doors, passages, len(title)) + title + memo).hex()}
    recall(target, state)
    return state


def shown(target, login):
    with Reader(target.host, target.port) as reader:
        reader.ask("OPEN", bytes.fromhex(login))
        return reader.ask("SHOW")


def recall(target, state):
    assert shown(target, state["login"]).hex() == state["shown"], "a badge has changed"


def plant(target, name, flag):
    with Reader(target.host, target.port) as reader:
        login = reader.issue(random.randint(1, 255), random.randrange(3), slug().title().encode())
        reader.ask("MEMO", phrase(flag).encode())
    return str(int.from_bytes(login[:4])), login.hex()


def fetch(target, name, state):
    return shown(target, state).decode("latin-1")
