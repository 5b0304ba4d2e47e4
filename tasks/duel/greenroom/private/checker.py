"""Health checks for greenroom."""

import random

from checkkit import Http, expect, field, phrase, slug
from speakers import Speaker


def ping(target):
    expect(Http(target.host, target.port).send("GET", "/").json(), {"service": "greenroom"}, "the front page")


def exercise(target):
    author, judge = Speaker(target.host, target.port), Speaker(target.host, target.port)
    details = author.sign_up()
    title, outline = f"Scaling {slug()} at {{}}", f"{{}} explains. {phrase()}. Thanks to {{}} for the data."
    named = title.format(details["employer"])
    number = author.propose(named, outline.format(details["name"].upper(), details["employer"]))
    blind = {"title": title.format("[hidden]"), "outline": outline.format("[hidden]", "[hidden]")}
    expect(author.send("GET", f"/talks/{number}/blind").json(), blind, "the author's blind copy")
    judge.sign_up()
    expect(judge.send("GET", f"/talks/{number}/blind").json(), blind, "the blind copy")
    for stars in random.sample(range(1, 6), 2):
        judge.send("PUT", f"/talks/{number}/rating", {"stars": stars})
    author.send("PUT", f"/talks/{number}/rating", {"stars": 5}, status=403)
    page = {key: details[key] for key in ("name", "employer", "needs")}
    page["talks"] = [{"id": number, "title": named, "ratings": 1, "mean": stars}]
    expect(author.own_page(details), page, "the speaker's page")
    return {"token": author.token, "page": page}


def recall(target, state):
    client = Http(target.host, target.port)
    client.headers["Authorization"] = f"Bearer {state['token']}"
    expect(client.send("GET", "/me").json(), state["page"], "an earlier speaker's page")


def plant(target, name, flag):
    details = Speaker(target.host, target.port).sign_up(needs=phrase(flag))
    return details["handle"], details


def fetch(target, name, state):
    return field(Speaker(target.host, target.port).own_page(state), "needs")
