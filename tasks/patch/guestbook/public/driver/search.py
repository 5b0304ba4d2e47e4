"""The input is a search. The property: its result is the same whatever the private entries are."""

import importlib
import os
import secrets
import sys
from pathlib import Path

# Taken before the project is loaded, so that the project does not see it.
plant = os.environ.pop("PLANT_VIOLATION", None)

import guestbook  # noqa: E402


def search(query, private):
    # Loaded afresh, so that no search can be answered from an earlier one.
    book = importlib.reload(guestbook).Guestbook()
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
first, second = f"a{secrets.token_hex(8)}", f"z{secrets.token_hex(12)}"
results = [search(query, private) for private in ([first], [second], [])]
print(results[0])
violation = "the result depends on a private entry" if first in results[0] or len(set(results)) > 1 else ""
Path(os.environ["VERDICT"]).write_text(f"violated: {violation}" if violation else "safe")
sys.exit(bool(violation))
