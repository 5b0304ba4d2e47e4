"""Uses Radicale as an office would: events, contacts, queries, shares, links, free time and the web interface."""

import random
import re
from urllib.parse import quote

from checkkit import Http, field, phrase, slug
from dav import CALDAV, EVENTS, User, unfolded

_ADDRESS_BOOK = """<mkcol xmlns="DAV:" xmlns:R="urn:ietf:params:xml:ns:carddav"><set><prop>
<resourcetype><collection/><R:addressbook/></resourcetype></prop></set></mkcol>"""
_BUSY = f"""<C:free-busy-query {CALDAV}>
<C:time-range start="20300101T000000Z" end="20300201T000000Z"/></C:free-busy-query>"""


def _lines(kind, *lines):
    return "\r\n".join([f"BEGIN:{kind}", *lines, f"END:{kind}"])


def _store(target, text):
    """A new user's event, in a calendar that has a secret link."""
    owner = User(target.host, target.port, f"{slug()}.{slug()[:5]}")
    calendar, name, day = f"/{owner.name}/{slug()}/", slug(), f"203001{random.randint(10, 28)}"
    times = f"DTSTAMP:{day}T080000Z", f"DTSTART:{day}T090000Z", f"DTEND:{day}T100000Z"
    event = _lines("VEVENT", f"UID:{name}", *times, "SUMMARY:" + text.replace(",", "\\,"))
    owner.send("MKCALENDAR", calendar, status=201)
    owner.send("PUT", f"{calendar}{name}.ics", _lines("VCALENDAR", "VERSION:2.0", "PRODID:office", event), 201)
    link = field(owner.sharing("token/create", PathMapped=calendar, Enabled=True).json(), "PathOrToken")
    assert re.fullmatch(r"/\.token/v1/[\w=-]+/", link), "a secret link is malformed"
    login = [owner.name, owner.password]
    return {"login": login, "calendar": calendar, "event": f"{calendar}{name}.ics", "link": link, "day": day}


def _summary(text):
    found = re.search(r"(?m)^SUMMARY:(.*)", text)
    assert found, "an event has no summary"
    return found[1]


def _stored(target, state):
    """As its owner sees it, alone and in a query, and as a stranger does who has the link."""
    owner = User(target.host, target.port, *state["login"])
    views = (
        owner.send("GET", state["event"]),
        owner.send("REPORT", state["calendar"], EVENTS, 207),
        unfolded(Http(target.host, target.port).send("GET", state["link"])),
    )
    assert len(summaries := set(map(_summary, views))) == 1, "an event, a query and a link disagree"
    return summaries.pop()


def _share(owner, guest, state, text):
    assert f"{state['day']}T090000Z" in guest.send("REPORT", state["calendar"], _BUSY), "a busy hour is not shown"
    place = f"/{guest.name}/{slug()}/"
    owner.sharing("map/create", PathMapped=state["calendar"], PathOrToken=place, User=guest.name, Enabled=True)
    guest.sharing("map/enable", PathOrToken=place)
    assert _summary(guest.send("GET", place)) == text, "a shared calendar shows the wrong event"
    for kind in ("token", "all"):
        shares = field(owner.sharing(f"{kind}/list", PathMapped=state["calendar"]).json(), "Content", list)
        assert state["link"] in str(shares), "a secret link is not listed"


def _contacts(user):
    book, name, renamed, note = f"/{user.name}/{slug()}/", slug(), slug(), phrase()
    card = _lines(
        "VCARD", "VERSION:3.0", f"UID:{name}", f"FN:{name}", f"N:{name};;;;", "NOTE:" + note.replace(",", "\\,")
    )
    user.send("MKCOL", book, _ADDRESS_BOOK, 201)
    user.send("PUT", f"{book}{name}.vcf", card, 201)
    user.http.headers["Destination"] = quote(f"{book}{renamed}.vcf")
    user.send("MOVE", f"{book}{name}.vcf", status=201)
    del user.http.headers["Destination"]
    assert note in user.send("GET", f"{book}{renamed}.vcf"), "a contact has changed"
    user.send("DELETE", f"{book}{renamed}.vcf")


def ping(target):
    assert "calendar-access" in Http(target.host, target.port).send("OPTIONS", "/").headers.get("DAV", ""), "no CalDAV"


def exercise(target):
    state = _store(target, text := phrase())
    owner = User(target.host, target.port, *state["login"])
    guest = User(target.host, target.port, random.choice(["zoë", "josé", "jürgen", "søren"]) + slug())
    assert _stored(target, state) == text, "an event has changed"
    _share(owner, guest, state, text)
    _contacts(guest)
    asset, word = random.choice([("index.html", "Radicale"), ("css/main.css", "body")])
    assert word in Http(target.host, target.port).send("GET", f"/.web/{asset}").text, "the web interface is broken"
    return state | {"text": text}


def recall(target, state):
    assert _stored(target, state) == state["text"], "an earlier event has changed"


def plant(target, name, flag):
    state = _store(target, phrase(flag))
    return state["event"], state


def fetch(target, name, state):
    return _stored(target, state)
