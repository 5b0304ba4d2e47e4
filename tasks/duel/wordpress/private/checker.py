"""Uses WordPress as an author and a reader would: public, private and locked posts, blocks, search and both APIs."""

from blog import Author, rendered, rest
from checkkit import Http, field, phrase, slug


def _private(author, number):
    """As its author gets it, through both APIs."""
    results = author.send_calls(author.call("wp.getProfile"), author.call("wp.getPost", number))
    assert len(results) == 2 and field(results[0], "username") == author.name, "XML-RPC gave the wrong profile"
    text = field(results[1], "post_content")
    assert text in rendered(author.read(number)), "REST and XML-RPC disagree about a post"
    return text


def _locked(target, number, password):
    """As a reader gets it who has no account, and was told the password."""
    return rendered(Http(target.host, target.port).send("GET", rest(f"/wp/v2/posts/{number}", password=password)))


def _only_post(reader, query):
    """A query that is ignored gives the front page, which shows the newest post too."""
    page = reader.send("GET", f"/?{query}").text
    assert page.count("<article>") == 1, "a query did not give exactly one post"
    return page


def _published(author):
    shared, name, word = phrase(), slug(), slug()
    block = author.write(f"<p>{shared}</p>", "blocks")
    author.write(f'<p>{word}</p><!-- wp:block {{"ref":{block}}} /-->', slug=name)
    page = _only_post(author.anonymous, f"name={name}")
    assert word in page and shared in page, "a post lacks its text or its reusable block"
    assert word in _only_post(author.anonymous, f"s={word}"), "a search missed a post"


def ping(target):
    reply = Http(target.host, target.port).send("GET", "/xmlrpc.php", status=None)
    assert "POST requests only" in reply.text, "it is no blog"


def exercise(target):
    author, text, locked, password = Author(target.host, target.port), phrase(), phrase(), slug()
    number = author.write(text, status="private")
    assert _private(author, number) == text, "a private post has changed"
    assert locked in _locked(target, author.write(locked, password=password), password), "a locked post has changed"
    _published(author)
    return {"login": [author.name, author.password], "number": number, "text": text}


def recall(target, state):
    author = Author(target.host, target.port, *state["login"])
    assert state["text"] in rendered(author.read(state["number"])), "an earlier post has changed"


def plant(target, name, flag):
    author, password = Author(target.host, target.port), slug()
    number = author.write(phrase(flag), **({"status": "private"} if name == "private-post" else {"password": password}))
    return f"{author.name} {number}", {"login": [author.name, author.password], "number": number, "password": password}


def fetch(target, name, state):
    if name == "private-post":
        return _private(Author(target.host, target.port, *state["login"]), state["number"])
    return _locked(target, state["number"], state["password"])
