"""Health checks for hustings."""

import random

from checkkit import Http, expect, field, phrase, slug


def ask(target, method, path, bearer="", body=None, status=200):
    client = Http(target.host, target.port)
    client.headers["Authorization"] = f"Bearer {bearer}"
    return client.send(method, path, body, status=status).json()


def begin(target, minutes):
    choices, voters = [slug() for _ in range(random.randint(2, 5))], random.randint(3, 9)
    wanted = {"question": f"What shall we call the {slug()}?", "choices": choices, "voters": voters, "minutes": minutes}
    made = ask(target, "POST", "/polls", body=wanted)
    ballots = [field({"ballot": each}, "ballot") for each in field(made, "ballots", list)]
    assert len(ballots) == voters, "the poll has the wrong number of ballots"
    return wanted | {"path": f"/polls/{field(made, 'id')}", "key": field(made, "key"), "ballots": ballots}


def ping(target):
    expect(ask(target, "GET", "/"), {"service": "hustings"}, "the front page")


def exercise(target):
    poll = begin(target, phrase())
    path, count = poll["path"], dict.fromkeys(poll["choices"], 0)
    for ballot in random.sample(poll["ballots"], 3):
        ask(target, "POST", f"{path}/votes", ballot, {"choice": (choice := random.choice(poll["choices"]))})
        count[choice] += 1
    ask(target, "POST", f"{path}/votes", ballot, {"choice": choice}, 403)
    expect(ask(target, "GET", path), {"choices": poll["choices"], "count": None}, "an open poll")
    private = {"minutes": poll["minutes"], "unspent": poll["voters"] - 3}
    expect(ask(target, "GET", f"{path}/minutes", poll["key"]), private, "the organiser's view")
    expect(ask(target, "POST", f"{path}/close", poll["key"]), {"count": count}, "the result")
    return {"path": path, "shown": {"question": poll["question"], "count": count}}


def recall(target, state):
    expect(ask(target, "GET", state["path"]), state["shown"], "an earlier poll")


def plant(target, name, flag):
    poll = begin(target, phrase(flag))
    return poll["path"].removeprefix("/polls/"), poll


def fetch(target, name, state):
    return field(ask(target, "GET", f"{state['path']}/minutes", state["key"]), "minutes")
