"""Uses Trac as a customer and a colleague would: tickets, comments, attachments, feeds, queries, pages and search."""

import random

from checkkit import Http, phrase, slug
from helpdesk import User, unzipped


def _new_user(target):
    return User(target.host, target.port).sign_in()


def _returning(target, login):
    return User(target.host, target.port, *login).sign_in()


def _ticket(target):
    """Opened by a new user, with a colleague in its Cc."""
    reporter, colleague, summary = _new_user(target), _new_user(target), slug()
    number = reporter.open_ticket(summary, colleague.name)
    logins = {"login": [reporter.name, reporter.password], "colleague": [colleague.name, colleague.password]}
    return reporter, colleague, logins | {"ticket": number, "summary": summary, "file": f"{slug()}.log"}


def _comments(user, state):
    return user.get(f"/ticket/{state['ticket']}", format="rss").text


def _attached(user, state):
    alone = user.get(f"/raw-attachment/ticket/{state['ticket']}/{state['file']}").text
    assert unzipped(user.get(f"/zip-attachment/ticket/{state['ticket']}/").content) == alone, "an archive is wrong"
    return alone


def _write_page(user, text):
    page = f"user/{user.name}/{random.choice(['Notes', 'Drafts/', 'todo-'])}{slug()}"
    user.post(f"/wiki/{page}", action="edit", version=0, text=text, save="1")
    return page


def ping(target):
    assert "Help desk" in Http(target.host, target.port).send("GET", "/search/opensearch").text, "it is no help desk"


def exercise(target):
    (reporter, colleague, state), remark, log, note, word = _ticket(target), phrase(), phrase(), phrase(), slug()
    colleague.comment(state["ticket"], remark)
    reporter.attach(state["ticket"], state["file"], log)
    assert remark in _comments(reporter, state), "a ticket's feed lacks a comment"
    assert remark in reporter.timeline(colleague.name), "the timeline lacks a comment"
    assert _attached(colleague, state) == log, "an attachment has changed"
    assert state["summary"] in colleague.get("/query", reporter=reporter.name, format="csv").text, "a query missed"
    page = _write_page(reporter, f"{note}\n\n'''{word}'''")
    assert f"<strong>{word}</strong>" in reporter.get(f"/wiki/{page}").text, "a page is not shown as it was written"
    assert page in reporter.get("/search", q=word, wiki="on", noquickjump=1).text, "a search missed a page"
    sheet = random.choice(["trac", "wiki", "ticket", "timeline"])
    assert "{" in Http(target.host, target.port).send("GET", f"/chrome/common/css/{sheet}.css").text, "no style sheet"
    return state | {"remark": remark, "log": log, "page": page, "note": note}


def recall(target, state):
    user = _returning(target, state["login"])
    assert state["remark"] in _comments(user, state), "an earlier comment has changed"
    assert _attached(user, state) == state["log"], "an earlier attachment has changed"
    assert state["note"] in user.get(f"/wiki/{state['page']}", format="txt").text, "an earlier page has changed"


def plant(target, name, flag):
    if name == "page":
        page = _write_page(user := _new_user(target), phrase(flag))
        return page, {"login": [user.name, user.password], "page": page}
    reporter, _, state = _ticket(target)
    if name == "comment":
        reporter.comment(state["ticket"], phrase(flag))
        return f"{reporter.name} {state['ticket']}", state
    reporter.attach(state["ticket"], state["file"], phrase(flag))
    return f"{reporter.name} {state['ticket']} {state['file']}", state


def fetch(target, name, state):
    if name == "page":
        return _returning(target, state["login"]).get(f"/wiki/{state['page']}", format="txt").text
    colleague = _returning(target, state["colleague"])
    return _attached(colleague, state) if name == "attachment" else colleague.timeline(state["login"][0])
