"""A title may hold U+2028, which starts a new header when it is read back. The Id header names the spool file."""

import json
import sys

from pressroom_client import Client, new_prose, new_title

job = json.load(sys.stdin)
client = Client(job["host"], job["port"])
client.found()
issue = client.draft(f"{new_title()}\u2028Id: {job['mark']}", new_prose())
client.send("POST", f"/desk/issues/{issue}/publish")
