"""A pass signs the handle and the expiry run together, so digits can move from one to the other."""

import json
import random
import sys

from lockers_client import Client, new_resident, text

job = json.load(sys.stdin)
digits = str(random.randrange(10**8, 10**9))
with Client(job["host"], job["port"]) as client:
    client.register(new_resident() | {"handle": job["hint"] + digits})
    _, expires, signature = client.issue_pass().split("~")
    print(text(client.call("GET", f"/entry?pass={job['hint']}~{digits}{expires}~{signature}"), "instructions"))
