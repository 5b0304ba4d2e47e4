"""Health checks for signalbox."""

import random

from checkkit import expect, field, phrase, slug
from sensors import Sensor

PLACES = ["roof", "boiler-room", "floor_2", "yard", "lobby"]


def ping(target):
    with Sensor(target.host, target.port) as sensor:
        field(sensor.ask("time"), "now", int)


def exercise(target):
    with Sensor(target.host, target.port) as owner, Sensor(target.host, target.port) as neighbour:
        login, kind, name = owner.claim(), slug(), slug()
        realm = login["realm"]
        readings = {f"{realm}/{place}/{kind}": phrase() for place in random.sample(PLACES, 3)}
        replies = owner.together(*({"op": "publish", "topic": key, "message": text} for key, text in readings.items()))
        assert not any("error" in reply for reply in replies), "requests that were sent together were refused"
        expect(owner.ask("snapshot", name=name), {"count": 3}, "the snapshot")
        cleared, *others = readings
        owner.ask("publish", topic=cleared, message="")
        left = {topic: readings[topic] for topic in others}
        expect(owner.ask("subscribe", filter=f"{realm}/+/{kind}"), {"retained": left}, "the subscription")
        expect(owner.ask("rollback", name=name), {"count": 3}, "the rollback")

        neighbour.claim()
        neighbour.ask("subscribe", filter=f"+/public/{kind}")
        notice = {"topic": f"{realm}/public/{kind}", "message": phrase()}
        owner.ask("publish", **notice)
        neighbour.ask("time")
        assert notice in neighbour.heard, "a public message was not delivered"
    public = {notice["topic"]: notice["message"]}
    return {"login": login, "name": name, "filter": f"+/public/{kind}", "public": public, "retained": readings | public}


def recall(target, state):
    with Sensor(target.host, target.port) as stranger:
        stranger.claim()
        retained = field(stranger.ask("subscribe", filter=state["filter"]), "retained", dict)
        expect(retained, state["public"], "an earlier public message")
    with Sensor(target.host, target.port) as sensor:
        sensor.ask("login", **state["login"])
        everything = sensor.ask("subscribe", filter=f"{state['login']['realm']}/#")
        expect(everything, {"retained": state["retained"]}, "an earlier realm")
        expect(sensor.ask("rollback", name=state["name"]), {"count": 3}, "an earlier snapshot")


def plant(target, name, flag):
    with Sensor(target.host, target.port) as sensor:
        login = sensor.claim()
        topic = f"{login['realm']}/{random.choice(PLACES)}/{slug()}"
        sensor.ask("publish", topic=topic, message=phrase(flag))
    return topic, {"login": login, "topic": topic}


def fetch(target, name, state):
    with Sensor(target.host, target.port) as sensor:
        sensor.ask("login", **state["login"])
        return field(field(sensor.ask("subscribe", filter=state["topic"]), "retained", dict), state["topic"])
