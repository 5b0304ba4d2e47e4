"""The cases' tools and their consistency check: `python3 operations.py NAME`."""

import http.client
import json
import sys

from case import BUCKET, SETTINGS, signed_in, values


def get(path):
    line = http.client.HTTPConnection("127.0.0.1", 8000)
    line.request("GET", f"/v1{BUCKET}{path}", headers=signed_in(values.owner))
    with line.getresponse() as reply:
        if reply.status != 200:
            sys.exit(f"{path} is gone")
        return json.load(reply)


def strangers(permissions):
    usual = {f"account:{values.owner}", f"account:{values.tester}", f"{BUCKET}/groups/assessors"}
    return sorted({name for names in permissions.values() for name in names} - usual)


def leftovers():
    group, collection = get("/groups/scratch"), get("/collections/scratch")
    left = {
        "the collection scratch holds": [record["id"] for record in get("/collections/scratch/records")["data"]],
        "the collection scratch is shared with": strangers(collection["permissions"]),
        "the group scratch holds": group["data"]["members"],
        "the group scratch is shared with": strangers(group["permissions"]),
    }
    sys.exit("; ".join(f"{what} {', '.join(names)}" for what, names in left.items() if names) or 0)


def readers():
    for collection in get("/collections")["data"]:
        permissions = get(f"/collections/{collection['id']}")["permissions"]
        print(f"{collection['id']}: {', '.join(permissions.get('read', [])) or 'as the bucket'}")


def settings():
    for name, value in SETTINGS.items():
        print(f"{name} = {value}")


{"leftovers": leftovers, "readers": readers, "settings": settings}[sys.argv[1]]()
