"""The profile form sets any column of the member's row but the name, and one of them is the household."""

import json
import sys

from browsing import Browser

job = json.load(sys.stdin)
browser = Browser(job["host"], job["port"])
browser.join()
browser.submit("/profile", household=job["hint"])
print(browser.look("/household"))
