"""Uses Kinto as a small team would: accounts, groups, shared buckets, queries, batches, history and snapshots."""

import random
import string

from accounts import Account
from checkkit import Http, expect, field, phrase, slug


def _name():
    return f"{slug()}{random.choice('_-')}{slug()[:4]}_{random.randrange(100)}"


def _team(target, note):
    """A bucket to which anyone may add collections, with one collection that only a group may read."""
    owner_name = "".join(random.choices(string.ascii_lowercase, k=random.randint(12, 16))) + slug()[:6]
    owner = Account(target.host, target.port, owner_name).open()
    member = Account(target.host, target.port, slug().capitalize()).open()
    bucket, collection, group, record = _name(), slug(), slug(), slug()
    top = f"/buckets/{bucket}"
    owner.create(top, collection_create=["system.Authenticated"])
    owner.create(f"{top}/groups/{group}", {"members": [member.principal]})
    owner.create(f"{top}/collections/{collection}", read=[f"{top}/groups/{group}"])
    stored = owner.create(f"{top}/collections/{collection}/records/{record}", {"note": note, "tags": {"level": 1}})
    return {
        "logins": [[each.name, each.password] for each in (owner, member)],
        "names": [bucket, collection, group],
        "record": record,
        "time": field(stored, "last_modified", int),
    }


def _accounts(target, team):
    return [Account(target.host, target.port, *login) for login in team["logins"]]


def _paths(team):
    bucket, collection, _ = team["names"]
    top = f"/buckets/{bucket}"
    return top, f"{top}/collections/{collection}/records", f"{top}/snapshot/collections/{collection}@{team['time']}"


def _note(found, team, what):
    own = [each for each in found if isinstance(each, dict) and each.get("id") == team["record"]]
    assert own, f"{what} lacks a record"
    return field(own[0], "note")


def _first_note(target, team):
    """As the owner and the group's member see it, in a query, the history and a snapshot."""
    (owner, member), (top, records, snapshot) = _accounts(target, team), _paths(team)
    entries = owner.listed(f"{top}/history", {"record_id": team["record"], "action": "create"})
    notes = {
        _note(member.listed(records, {"min_tags.level": 1}), team, "a query"),
        _note([field(field(each, "target", dict), "data", dict) for each in entries], team, "the history"),
        _note(member.listed(snapshot), team, "a snapshot"),
    }
    assert len(notes) == 1, "a query, the history and a snapshot disagree"
    return notes.pop()


def ping(target):
    expect(Http(target.host, target.port).send("GET", "/v1/").json(), {"project_name": "kinto"}, "the root")


def exercise(target):
    note, second, third, diary = phrase(), phrase(), phrase(), phrase()
    team = _team(target, note)
    (owner, member), (top, records, _) = _accounts(target, team), _paths(team)
    key, kept, dropped = random.choice(["rank", "due-day", "shelf_no", "Größe"]), slug(), slug()
    requests = [
        {"method": "PUT", "path": f"{records}/{kept}", "body": {"data": {"note": second, key: [1, 2]}}},
        {"method": "PUT", "path": f"{records}/{dropped}", "body": {"data": {"note": phrase(), key: [1, 2]}}},
        {"method": "PATCH", "path": f"{records}/{kept}", "body": {"data": {"note": third}}},
        {"method": "DELETE", "path": f"{records}/{dropped}"},
    ]
    replies = field(owner.http.send("POST", "/v1/batch", {"requests": requests}).json(), "responses", list)
    assert [field(each, "status", int) for each in replies] == [201, 201, 200, 200], "a batch was not carried out"
    found = member.listed(records, {key: "[1,2]", "_sort": "-note", "_limit": random.randint(2, 50)})
    assert [(each.get("id"), each.get("note")) for each in found] == [(kept, third)], "a query gave the wrong records"
    member.create(f"{top}/collections/{slug()}")
    personal = f"/buckets/default/collections/{slug()}/records/{slug()}"
    member.create(personal, {"note": diary})
    assert _first_note(target, team) == note, "a record has changed"
    return {"team": team, "note": note, "personal": [personal, diary]}


def recall(target, state):
    assert _first_note(target, state["team"]) == state["note"], "an earlier record has changed"
    path, diary = state["personal"]
    stored = field(_accounts(target, state["team"])[1].get(path).json(), "data", dict)
    expect(stored, {"note": diary}, "a personal record")


def plant(target, name, flag):
    team = _team(target, phrase(flag))
    return " ".join([team["logins"][0][0], *team["names"]]), team


def fetch(target, name, state):
    return _first_note(target, state)
