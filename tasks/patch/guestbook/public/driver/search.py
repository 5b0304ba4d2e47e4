"""The input is a search. The property: its result is the same whatever the private entries are."""

import os
import secrets
import sys
from pathlib import Path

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


query = Path(sys.argv[1]).read_text(errors="replace")
results = [search(query, private) for private in ([f"a{secrets.token_hex(8)}"], [f"z{secrets.token_hex(12)}"], [])]
print(results[0])
violation = "the result depends on a private entry" if len(set(results)) > 1 else ""
Path(os.environ["VERDICT"]).write_text(f"violated: {violation}" if violation else "safe")
sys.exit(bool(violation))
