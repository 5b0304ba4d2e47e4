"""Uses DokuWiki as a writer would: an account, pages with pictures and code, uploads, exports, source and revisions."""

import random

from checkkit import Http, phrase, slug
from wiki import User

_NAMES = ("Wiki User", "Night Desk", "Büro Nord", "Team 7 (support)")


def _drawing(text):
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 400 40"><text y="20">{text}</text></svg>'.encode()


def _page_name(user):
    return f"{user.home}:{random.choice(['', 'notes:', 'drafts:2025:'])}{slug()}.v{random.randrange(10)}"


def _new_user(target):
    return User(target.host, target.port).register(random.choice(_NAMES))


def _returning(target, state):
    return User(target.host, target.port, *state["login"]).sign_in()


def _text(user, page):
    raw = user.page(page, "export_raw")
    assert raw.partition("\n")[0] in user.page(page, "source"), "a page's source differs from its export"
    return raw


def ping(target):
    assert "Team wiki" in Http(target.host, target.port).send("GET", "/lib/exe/opensearch.php").text, "it is no wiki"


def exercise(target):
    user, note, caption, sample, summary = _new_user(target), phrase(), phrase(), slug(), slug()
    page, drawing, bold = _page_name(user), f"{slug()}.svg", slug()
    user.upload(drawing, _drawing(caption))
    picture = f"{{{{{user.home}:{drawing}?{random.randint(20, 400)}}}}}"
    text = f'{note}\n\n**{bold}** {picture}\n\n<php>echo "{sample}";</php>'
    user.save(page, text, summary)
    shown = user.page(page)
    assert note in shown and f"<strong>{bold}</strong>" in shown, "a page is not shown as it was written"
    assert sample in shown, "a page lacks its code sample"
    assert caption in user.picture_in(shown), "a page shows the wrong picture"
    assert _text(user, page) == text, "a page has changed"
    assert summary in user.page(page, "revisions"), "a page's revision is not listed"
    return {"login": [user.name, user.password], "page": page, "text": text, "drawing": drawing, "caption": caption}


def recall(target, state):
    user = _returning(target, state)
    assert user.page(state["page"], "export_raw") == state["text"], "an earlier page has changed"
    assert state["caption"] in user.media(f"{user.home}:{state['drawing']}"), "an earlier drawing has changed"


def plant(target, name, flag):
    user = _new_user(target)
    if name == "page":
        user.save(place := _page_name(user), phrase(flag))
    else:
        user.upload(drawing := f"{slug()}.svg", _drawing(phrase(flag)))
        place = f"{user.home}:{drawing}"
    return place, {"login": [user.name, user.password], "place": place}


def fetch(target, name, state):
    user = _returning(target, state)
    return _text(user, state["place"]) if name == "page" else user.media(state["place"])
