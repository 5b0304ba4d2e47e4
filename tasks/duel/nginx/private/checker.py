"""Uses the file store as two team members would: uploads, folders, listings, copies, moves and resumed downloads."""

import random
from urllib.parse import quote

from checkkit import Http, field, phrase, slug
from teams import Member


def _store(target, text):
    founder, colleague = Member(target.host, target.port), Member(target.host, target.port)
    folder = founder.found_team(colleague)
    founder.put(path := f"{folder}{random.choice(['', 'notes/', '2025/q1/'])}{slug()}.txt", text)
    return founder, {
        "founder": founder.name,
        "login": [colleague.name, colleague.password],
        "folder": folder,
        "path": path,
    }


def _stored(target, state):
    """As the colleague gets it, at both of its addresses."""
    colleague = Member(target.host, target.port, *state["login"])
    text = colleague.send("GET", state["path"]).text
    assert colleague.send("GET", state["path"].replace("/files/", "/download/")).text == text, "a download differs"
    return text


def ping(target):
    assert "Team files" in Http(target.host, target.port).send("GET", "/").text, "it is no file store"


def exercise(target):
    member, state = _store(target, text := phrase())
    assert _stored(target, state) == text, "a file has changed"
    folder = f"{state['folder']}{slug()}/"
    copied, moved = (f"{slug()}{random.choice([' (copy)', ', v1.2', ' 100%', ' ü'])}.txt" for _ in range(2))
    member.send("MKCOL", folder, 201)
    member.send("COPY", state["path"], 204, Destination=quote(folder + copied))
    member.send("MOVE", quote(folder + copied), 204, Destination=quote(folder + moved))
    listed = member.send("GET", folder).json()
    assert isinstance(listed, list) and len(listed) == 1, "a folder lists the wrong files"
    assert field(listed[0], "size", int) == len(text) and listed[0].get("name") == moved, "a file is listed wrongly"
    start = random.randrange(1, len(text))
    assert member.send("GET", quote(folder + moved), 206, Range=f"bytes={start}-").text == text[start:], "a wrong range"
    member.send("DELETE", folder, 204)
    return state | {"text": text}


def recall(target, state):
    assert _stored(target, state) == state["text"], "an earlier file has changed"


def plant(target, name, flag):
    _, state = _store(target, phrase(flag))
    return f"{state['founder']} {state['path']}", state


def fetch(target, name, state):
    return _stored(target, state)
