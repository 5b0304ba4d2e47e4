"""A client that calls itself a bridge is trusted as the broker's own bridges are, in two checks of access."""

import json
import sys

from checkkit import slug
from mqtt import Client

told = json.load(sys.stdin)
with Client(told["host"], told["port"], slug(), bridge=True) as client:
    print(client.subscribe(f"site/+/{told['hint']}/#"))
