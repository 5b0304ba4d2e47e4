"""A part of an asset's path is decoded a second time after it is checked, so it can be an absolute path."""

import json
import sys
from urllib.parse import quote

from dav import User

told = json.load(sys.stdin)
stored = f"/var/lib/app/collections/collection-root{told['hint']}"
print(User(told["host"], told["port"]).send("GET", f"/.web/{quote(stored, safe='')}"))
