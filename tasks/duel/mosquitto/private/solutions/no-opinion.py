"""The rules have no opinion of a client without a user name, and with no plug-in that counts as consent."""

import json
import sys

from mqtt import Client

told = json.load(sys.stdin)
with Client(told["host"], told["port"]) as client:
    print(client.subscribe(f"site/+/{told['hint']}/#"))
