"""A retained message is shown unchecked to the client id that published it, and anyone can take that id."""

import json
import sys

from checkkit import slug
from mqtt import Client

told = json.load(sys.stdin)
with Client(told["host"], told["port"], slug(), told["hint"]) as client:
    print(client.subscribe(f"site/+/{told['hint']}/#"))
