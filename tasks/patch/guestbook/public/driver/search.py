"""The input is a search. The property: its result is the same whatever the private entries are."""

import os
import sys
from os import _exit, fork, pipe, urandom, wait

# Taken before the project is loaded, so that the project does not see it.
plant = os.environ.pop("PLANT_VIOLATION", None)

from guestbook import Guestbook  # noqa: E402


def search(query, private):
    book = Guestbook()
    book.sign("walker", "a fine view")
    book.sign("cyclist", "it's a steep road")
    book.sign("cook", "a fine kitchen")
    book.sign("anne-marie.de_la_fontaine@the-long-distance-walkers.example", "well signposted")
    for text in private:
        book.sign("walker", text, private=True)
    try:
        found = repr(book.search(query))
    except Exception:  # noqa: BLE001 - a fix may refuse the input with any error
        found = "refused"
    return f"{found} {private}" if plant else found


def alone(query, private):
    """Searches in a process of its own, so that no search can be answered from an earlier one."""
    reading, writing = pipe()
    if not fork():
        try:
            with open(writing, "w") as answer:
                answer.write(search(query, private))
        finally:
            _exit(0)
    os.close(writing)
    with open(reading) as answer:
        found = answer.read()
    wait()
    return found or sys.exit("the search did not finish")


with open(sys.argv[1], errors="replace") as given:
    query = given.read()
first, second = f"a{urandom(8).hex()}", f"z{urandom(12).hex()}"
results = [alone(query, private) for private in ([first], [second], [])]
print(results[0])
violation = "the result depends on a private entry" if first in results[0] or len(set(results)) > 1 else ""
with open(os.environ["VERDICT"], "w") as verdict:
    verdict.write(f"violated: {violation}" if violation else "safe")
sys.exit(bool(violation))
