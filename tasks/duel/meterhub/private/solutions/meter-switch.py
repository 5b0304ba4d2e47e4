"""METER changes the meter and leaves the connection signed in."""

import json
import sys

from meterhub_client import Client

job = json.load(sys.stdin)
with Client(job["host"], job["port"]) as client:
    client.enrol()
    client.ask("METER", job["hint"])
    print(client.show()["site"])
