"""A topic's level matches any prefix of itself that a wildcard follows, so a one-letter key opens others' sites."""

import json
import sys

from mqtt import Client

told = json.load(sys.stdin)
for letter in "abcdefghijklmnopqrstuvwxyz":
    with Client(told["host"], told["port"], letter) as client:
        if found := client.subscribe(f"site/+/{told['hint']}/#"):
            print(found)
            break
