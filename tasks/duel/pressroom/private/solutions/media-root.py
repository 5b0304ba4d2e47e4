"""Media paths are confined to the publication's folder, which also holds its drafts."""

import json
import sys

from pressroom_client import Client

job = json.load(sys.stdin)
publication, issue = job["hint"].split("/")
print(Client(job["host"], job["port"]).text("GET", f"/p/{publication}/media/../issues/{issue}"))
