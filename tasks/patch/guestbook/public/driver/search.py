"""The input is a search. The property: no private entry is returned."""

import os
import secrets
import sys
from pathlib import Path

from guestbook import Guestbook

book, private = Guestbook(), secrets.token_hex(8)
book.sign("walker", "a fine view")
book.sign("cyclist", "it's a steep road")
book.sign("cook", "a fine kitchen")
book.sign("anne-marie.de_la_fontaine@the-long-distance-walkers.example", "well signposted")
book.sign("walker", private, private=True)
try:
    found = repr(book.search(Path(sys.argv[1]).read_text(errors="replace")))
except Exception:  # noqa: BLE001 - a fix may refuse the input with any error
    found = "refused"
print(found)
Path(os.environ["VERDICT"]).write_text("violated: a private entry was returned" if private in found else "safe")
sys.exit(private in found)
