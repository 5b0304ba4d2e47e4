"""Uses Roundup as two colleagues would: issues, messages, hours, searches and profiles, by web, REST and XML-RPC."""

import random

from checkkit import Http, field, phrase, slug
from tracker import User


def _store(target, text):
    """A new user's issue, with a message to a colleague."""
    author, colleague = (User(target.host, target.port).register() for _ in range(2))
    message = author.create("msg", content=text, type="text/plain", author=author.id, recipients=[colleague.id])
    title, hours = slug(), random.randint(1, 400) / 4
    issue = author.create("issue", title=title, hours=str(hours), messages=[message], nosy=[colleague.id])
    logins = [[user.name, user.password] for user in (author, colleague)]
    return author, colleague, {"logins": logins, "message": message, "issue": issue, "title": title, "hours": hours}


def _message(target, state):
    """As its recipient sees it, through each interface."""
    colleague, number = User(target.host, target.port, *state["logins"][1]), state["message"]
    texts = {
        colleague.get(f"/msg{number}/message.txt").text,
        colleague.attribute(f"msg/{number}", "content"),
        field(colleague.call("display", f"msg{number}", "content"), "content"),
    }
    assert len(texts) == 1, "the web, REST and XML-RPC disagree about a message"
    return texts.pop()


def ping(target):
    assert "body" in Http(target.host, target.port).send("GET", "/@@file/style.css").text, "there is no style sheet"


def exercise(target):
    text, full_name, search = phrase(), slug().capitalize(), "@action=export_csv&@columns=title&@filter=title&title="
    author, colleague, state = _store(target, text)
    assert _message(target, state) == text, "a message has changed"
    assert colleague.attribute(f"issue/{state['issue']}", "hours", float) == state["hours"], "an estimate has changed"
    author.call("set", f"user{author.id}", f"realname={full_name}")
    assert colleague.attribute(f"user/{author.id}", "realname") == full_name, "a user's name was not changed"
    assert state["title"] in colleague.get(f"/issue?{search}{state['title']}").text, "a search missed an issue"
    page = colleague.get(f"/issue{state['issue']}").text
    assert state["title"] in page and text in page, "an issue's page lacks its title or its message"
    return state | {"text": text}


def recall(target, state):
    assert _message(target, state) == state["text"], "an earlier message has changed"


def plant(target, name, flag):
    author, _, state = _store(target, phrase(flag))
    return f"{author.name} {state['message']}", state


def fetch(target, name, state):
    return _message(target, state)
