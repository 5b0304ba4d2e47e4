"""Uses the broker as a site would: retained and live messages, a queued session, a will, a bridge and public topics."""

import random
import secrets
import string
from functools import partial

from checkkit import phrase, slug
from mqtt import Client


def _store(target, text):
    key, device = random.choice(string.ascii_lowercase) + secrets.token_hex(random.randint(12, 16)), slug()
    with Client(target.host, target.port, key, device) as client:
        client.publish(f"site/{key}/{device}/settings", text, retain=True)
        client.settle()
    return {"key": key, "device": device}


def _stored(target, state, *, as_device=False):
    key, device = state["key"], state["device"]
    pattern = random.choice([f"site/{key}/{device}/settings", f"site/{key}/#", f"site/+/{device}/settings"])
    with Client(target.host, target.port, key, device if as_device else None, bridge=random.random() < 0.5) as client:
        return dict(client.subscribe(pattern)).get(f"site/{key}/{device}/settings", "")


def _live(connect, key):
    """A bridge gets others' messages and wills, but never its own messages back."""
    topic, reading, own, farewell = f"site/{key}/{slug()}/reading", phrase(), phrase(), phrase()
    with connect(key, bridge=True) as bridge:
        bridge.subscribe(topic)
        bridge.publish(topic, own)
        with connect(key, will=(topic, farewell)) as device:
            device.publish(topic, reading)
        assert (topic, reading) in bridge.settle(), "a bridge did not get a message"
        assert (topic, own) not in bridge.received, "a bridge got its own message back"
        bridge.wait_for(topic, farewell)


def _queued(connect, key):
    name, topic, order = slug(), f"site/{key}/{slug()}/orders", phrase()
    with connect(key, name, resume=True) as device:
        device.subscribe(topic)
        device.leave()
    with connect(key) as office:
        office.publish(topic, order)
    with connect(key, name, resume=True) as device:
        assert (topic, order) in device.settle(), "a session did not get what was queued for it"
    with connect(key, name) as device:
        device.leave()


def _public(connect):
    topic, news = f"public/{slug()}", phrase()
    with connect() as visitor:
        visitor.subscribe(topic)
        visitor.publish(topic, news)
        assert (topic, news) in visitor.settle(), "a client with no key did not get a public message"


def ping(target):
    with Client(target.host, target.port, slug()) as client:
        client.settle()


def exercise(target):
    connect, text = partial(Client, target.host, target.port), phrase()
    state = _store(target, text)
    assert _stored(target, state, as_device=True) == text, "a device did not get its retained message"
    steps = [partial(_live, connect, slug()[: random.randint(1, 3)]), partial(_queued, connect, state["key"])]
    for step in random.sample([*steps, partial(_public, connect)], 3):
        step()
    return state | {"text": text}


def recall(target, state):
    assert _stored(target, state) == state["text"], "an earlier retained message has changed"


def plant(target, name, flag):
    state = _store(target, phrase(flag))
    return state["device"], state


def fetch(target, name, state):
    return _stored(target, state)
